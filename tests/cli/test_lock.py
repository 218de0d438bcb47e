"""The search for a lock and its export, against an index of our own beside the real one."""

import json
import subprocess
import tomllib

import pytest
import yaml
from packaging.pylock import Pylock

from tests.support import projects
from tests.support.command import codes
from tests.support.index import source_archive, unbuildable, wheel

pytestmark = pytest.mark.slow

USES_LIB = """
    import socket, pytest, ownlibrary

    @pytest.mark.parametrize("number", range(12))
    def test_lib(number):
        from ownlibrary import old_name

    def test_download():
        socket.getaddrinfo("files.invalid", 443)
"""
BEFORE = {
    "pyproject.toml": projects.PACKAGING + '    [dependency-groups]\n    test = ["ownlibrary", "ruff"]\n',
    "tests/test_lib.py": USES_LIB,
    "tests/runner.py": "import unittest\n\ndef test_runner_factory(stream):\n    pass\n",
    "src/tests.py": "def test_app(environ):\n    pass\n",
    "examples/test_app.py": "import a_framework_that_nobody_declares\n",
    "plugin/tests/test_plugin.py": "import another_project\n\ndef test_it():\n    assert another_project\n",
}
FIX = {
    "tests/data/path.txt": "../a",
    "tests/test_security.py": projects.FIX["tests/test_security.py"].replace(
        "'../a'", "open('tests/data/path.txt').read()"
    ),
}


@pytest.fixture
def with_index(auditor, own_index):
    own_index.release("ownlibrary", "1.0", "2025-01-01", "old_name = 1")
    own_index.release("ownlibrary", "2.0", "2025-05-20", "")
    own_index.credentials = "me:hunter2"
    address = own_index.url.replace("//", "//me:hunter2@")
    return lambda *arguments: auditor(*arguments, "--json", PIP_EXTRA_INDEX_URL=address)


@pytest.mark.long
def test_a_case_is_repaired_proven_and_handed_upstream(with_index, tmp_path):
    root = tmp_path / "harness"
    projects.workspace(root, BEFORE, FIX)
    projects.commit(
        root, {".gitignore": "workspaces\n", "dataset/meta_overrides/GHSA-test.json": '{"_note": "Old."}'}
    )
    common = ("--harness", root, "--runtime", "local")
    done = with_index("lock", *common, "--export", "out")
    case, locked = done.case, done.case["environments"]["locked"]
    assert (done.code, locked["status"], locked["oracle"]) == (0, "OK", "usable")
    assert [attempt["step"].split()[0] for attempt in case["attempts"]] == [
        "the",
        "dropping",
        "dropping",
        "excluding",
        "ownlibrary",
    ]
    assert (locked["packages"]["ownlibrary"], locked["dropped_files"]) == (
        "1.0",
        ["examples/test_app.py", "plugin/tests/test_plugin.py", "src/tests.py", "tests/runner.py"],
    )
    assert "ruff" not in locked["packages"]
    assert [(item["test"], item["cause"]) for item in locked["excluded"]] == [
        ("tests/test_lib.py::test_download", "network_required")
    ]
    assert case["export"]["proof"]["packages"] == locked["packages"]

    folder = tmp_path / ".auditor" / "lockfiles" / "GHSA-test"
    pins, stated = (
        (folder / "requirements.txt").read_text(),
        yaml.safe_load((folder / "lock.yaml").read_text()),
    )
    assert (stated["pins"]["resolver"], stated["versions"]["held_back"]) == ("pip-compile", ["ownlibrary"])
    assert all(f"\n{name}==" in pins for name in ("pytest", "flit-core", "pip"))
    assert "/" not in pins
    for path in (*tmp_path.glob(".auditor/**/*"), *tmp_path.glob("out/**/*")):
        assert path.is_dir() or b"hunter2" not in path.read_bytes()

    exported = tmp_path / "out" / "GHSA-test"
    pylock = Pylock.from_dict(tomllib.loads((exported / "pylock.toml").read_text()))
    assert {package.name: str(package.version) for package in pylock.packages} == locked["packages"]
    text = (exported / "PULL_REQUEST.md").read_text()
    assert "\npytest -q\npytest -q --deselect tests/test_lib.py::test_download\n" in text
    subprocess.run(["git", "apply", exported / "upstream.patch"], cwd=root, check=True)
    assert (root / "dataset/locks/GHSA-test.txt").read_text() == pins
    assert (root / "dataset/test_overrides/GHSA-test/tests/data/path.txt").read_text() == "../a"
    assert json.loads((root / "dataset/meta_overrides/GHSA-test.json").read_text())["_note"].startswith(
        "Old. "
    )


def test_a_lock_does_not_depend_on_the_order_in_which_a_file_system_listed_the_suite(with_index, tmp_path):
    files = {
        "tests/test_a.py": "import gate\n\ndef test_untouched():\n    assert not hasattr(gate, 'litter')\n",
        "tests/test_b.py": "import gate\n\ndef test_litters():\n    gate.litter = True\n",
    }
    root = projects.workspace(tmp_path / "harness", files, baseline_test_files=sorted(files, reverse=True))
    common = ("--harness", root, "--runtime", "local")
    published = with_index("audit", *common, "--env", "published").case["environments"]["published"]
    locked = with_index("lock", *common, "--resolver", "uv").case["environments"]["locked"]
    assert (published["status"], locked["status"]) == ("UNEXPECTED", "OK")


LENIENT_BACKEND = """
    import os, zipfile

    def build_editable(folder, *_, **__):
        name = "gate-1.0-py3-none-any.whl"
        with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
            wheel.writestr("gate.pth", os.getcwd())
            wheel.writestr("gate-1.0.dist-info/METADATA", "Metadata-Version: 2.1\\nName: gate\\nVersion: 1.0\\n")
            wheel.writestr("gate-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
            wheel.writestr("gate-1.0.dist-info/RECORD", "")
        return name

    build_wheel = build_editable
"""


def test_a_project_table_that_uv_refuses_is_installed_with_pip(with_index, tmp_path):
    packaging = """
        [build-system]
        requires = []
        build-backend = "backend"
        backend-path = ["."]
        [project]
        name = "gate"
    """
    file = projects.case_file(tmp_path, {"pyproject.toml": packaging, "backend.py": LENIENT_BACKEND})
    case = with_index("lock", "--harness", file, "--runtime", "local", "--resolver", "uv").case
    assert [attempt["works"] for attempt in case["attempts"]] == [False, True]
    assert "pip of its time" in case["attempts"][1]["step"]


def test_an_old_project_that_the_import_hook_of_setuptools_breaks_is_installed_without_it(
    with_index, tmp_path
):
    files = {
        "pyproject.toml": '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n',
        "setup.py": "from setuptools import setup\nsetup(name='gate', py_modules=['gate'], packages=['plugins'])\n",
        "plugins/__init__.py": "",
        "tests/test_plugins.py": """
            import importlib

            def load(name):
                try:
                    module = importlib.import_module("plugins." + name)
                except ImportError:
                    return None
                return module.Plugin

            def test_no_plugin_has_an_empty_name():
                assert load("") is None
        """,
    }
    file = projects.case_file(tmp_path, files, python="3.8", curated_at="2020-06-01")
    case = with_index("lock", "--harness", file, "--runtime", "local", "--resolver", "uv").case
    assert [(each["step"], each["works"]) for each in case["attempts"]] == [
        ("curation time", False),
        ("installing the project without setuptools' import hook", True),
    ]
    assert [repair["kind"] for repair in case["lock"]["repairs"]] == ["installer"]


@pytest.mark.parametrize("python", ["3.6", "3.7", "3.8", "3.9"])
def test_pip_compile_locks_on_a_python_that_today_s_tools_have_left_behind(with_index, tmp_path, python):
    files = {
        "pyproject.toml": None,
        "setup.py": "import setuptools\nsetuptools.setup(name='gate', py_modules=['gate'])\n",
    }
    file = projects.case_file(tmp_path, files, python=python)
    case = with_index("lock", "--harness", file, "--runtime", "local").case
    assert (case["lock"]["python"], case["lock"]["resolver"]) == (python, "pip-compile")
    assert case["environments"]["locked"]["oracle"] == "usable"


def test_a_listed_script_that_never_ends_its_import_is_named_and_dropped(with_index, tmp_path):
    files = {"tests/test_server.py": "import time\n\ntime.sleep(600)\n"}
    root = projects.workspace(tmp_path / "harness", files)
    flags = ("--runtime", "local", "--resolver", "uv", "--timeout", "20")
    case = with_index("lock", "--harness", root, *flags).case
    cause = case["attempts"][0]["cause"]
    assert (cause["cause"], cause["subject"]) == ("timeout", "tests/test_server.py")
    assert case["environments"]["locked"]["dropped_files"] == ["tests/test_server.py"]


def test_a_listed_package_that_makes_its_tests_run_twice_is_dropped(with_index, tmp_path):
    files = {
        "tests/__init__.py": "",
        "tests/test_a.py": "LEFT = [1]\n\ndef test_once():\n    LEFT.pop()\n",
    }
    root = projects.workspace(tmp_path / "harness", files, install_cmds=["pip install -e . pytest==7.4.4"])
    case = with_index("lock", "--harness", root, "--runtime", "local", "--resolver", "uv").case
    assert [attempt["works"] for attempt in case["attempts"]] == [False, True]
    assert case["environments"]["locked"]["dropped_files"] == ["tests/__init__.py"]


@pytest.mark.parametrize(
    ("install", "step"),
    [
        ("pip install -e .", "what the harness's commands install at curation time"),
        ("pip install -e . ownbindings", "doing without ownbindings"),
    ],
)
def test_a_test_requirement_that_needs_a_system_library_is_left_out(
    with_index, own_index, tmp_path, install, step
):
    own_index.add("ownbindings", "ownbindings-1.0.tar.gz", unbuildable("ownbindings", "1.0"), "2025-01-01")
    group = '    [dependency-groups]\n    test = ["ownbindings"]\n'
    file = projects.case_file(tmp_path, {"pyproject.toml": projects.PACKAGING + group}, install=[install])
    attempts = with_index("lock", "--harness", file, "--runtime", "local", "--resolver", "uv").case[
        "attempts"
    ]
    assert attempts[0]["cause"]["cause"] == "missing_system_dependency"
    assert (attempts[-1]["step"], attempts[-1]["works"]) == (step, True)


@pytest.mark.parametrize("resolver", ["uv", "pip-compile"])
def test_a_pin_that_needs_an_unavailable_package_is_given_up(with_index, own_index, tmp_path, resolver):
    own_index.release("ownwrapper", "1.0", "2025-01-01", requires=["ownabsent>=1"])
    own_index.release("ownkept", "1.0", "2025-01-01")
    own_index.release("ownkept", "2.0", "2025-02-01")
    own_index.add(
        "ownabsent", "ownabsent-1.0-py3-none-win_amd64.whl", wheel("ownabsent", "1.0"), "2025-01-01"
    )
    frozen = "ownabsent==1.0 ownwrapper==1.0 ownkept==1.0"
    file = projects.case_file(tmp_path, install=[f"pip install -e . {frozen}"])
    case = with_index("lock", "--harness", file, "--runtime", "local", "--resolver", resolver).case
    assert [(each["step"], each["works"]) for each in case["attempts"][1:]] == [
        ("unpinning ownwrapper", False),
        ("doing without ownwrapper", True),
    ]


def test_a_package_whose_metadata_an_older_pip_cannot_build_is_named(with_index, own_index, tmp_path):
    # uv refuses this kind of archive, so the search turns to pip-compile.
    archive = source_archive("ownforeign", "1.0", {"setup.py": "raise SystemExit('Windows only')\n"}, "bz2")
    own_index.add("ownforeign", "ownforeign-1.0.tar.bz2", archive, "2025-01-01")
    setup = "from setuptools import setup\nsetup(name='ownancient', version='1.0', py_modules=[])\n"
    archive = source_archive("ownancient", "1.0", {"setup.py": setup}, "bz2")
    own_index.add("ownancient", "ownancient-1.0.tar.bz2", archive, "2025-01-01")
    install = ["pip install -e . ownancient==1.0 ownforeign==1.0"]
    file = projects.case_file(tmp_path, install=install, python="3.8")
    case = with_index("lock", "--harness", file, "--runtime", "local", "--resolver", "uv").case
    assert [(each["step"], each["works"]) for each in case["attempts"][1:4]] == [
        ("installing the packages with pip", False),
        ("unpinning ownforeign", False),
        ("doing without ownforeign", True),
    ]


@pytest.mark.parametrize(("compression", "data"), [("bz2", "notes"), ("gz", "example.org:443")])
def test_a_pin_whose_archive_uv_refuses_is_kept(with_index, own_index, tmp_path, compression, data):
    setup = "from setuptools import setup\nsetup(name='ownancient', version='1.0', py_modules=[])\n"
    archive = source_archive("ownancient", "1.0", {"setup.py": setup, data: ""}, compression)
    own_index.add("ownancient", f"ownancient-1.0.tar.{compression}", archive, "2025-01-01")
    own_index.release("ownancient", "2.0", "2025-02-01")
    file = projects.case_file(tmp_path, install=["pip install -e . ownancient==1.0"])
    case = with_index("lock", "--harness", file, "--runtime", "local", "--resolver", "uv").case
    assert [(each["step"], each["works"]) for each in case["attempts"][1:]] == [
        ("installing the packages with pip", True)
    ]
    assert "pins_changed" not in str(case)


@pytest.mark.parametrize(
    ("ignored", "dropped"), [("old", ["tests/old/test_also.py", "tests/old/test_two.py"]), ("other", [])]
)
def test_a_file_that_does_not_load_is_dropped_only_if_the_project_ignores_it(
    with_index, tmp_path, ignored, dropped
):
    files = {
        "tests/conftest.py": f"collect_ignore = ['{ignored}']\n",
        "tests/old/test_also.py": "def test_it():\n    assert 1 / 2 == 0\n",
        "tests/old/test_two.py": "import httplib\n\ndef test_it():\n    assert httplib\n",
    }
    root = projects.workspace(tmp_path / "harness", files)
    flags = ("--runtime", "local", "--resolver", "uv", "--attempts", "2")
    done = with_index("lock", "--harness", root, *flags)
    assert (done.code == 0, done.case["environments"]["locked"]["dropped_files"]) == (bool(dropped), dropped)


def test_a_package_that_was_uploaded_anew_is_taken_from_its_first_days(with_index, own_index, tmp_path):
    for version, day in (("1.0", "2025-08-01"), ("2.0", "2025-10-01")):
        own_index.release("restored", version, day)
    file = projects.case_file(
        tmp_path, {"pyproject.toml": projects.PACKAGING + '    dependencies = ["restored"]\n'}
    )
    case = with_index("lock", "--harness", file, "--runtime", "local", "--resolver", "uv").case
    assert [attempt["works"] for attempt in case["attempts"]] == [False, True]
    assert case["environments"]["locked"]["packages"]["restored"] == "1.0"


def test_the_search_ends_where_a_new_test_needs_the_network_whatever_else_fails(with_index, tmp_path):
    new = """
        import socket

        def test_download():
            socket.getaddrinfo("files.invalid", 443)

        def test_unexplained():
            assert 0
    """
    file = projects.case_file(tmp_path, fix={"tests/test_security.py": new})
    done = with_index("lock", "--harness", file, "--runtime", "local", "--resolver", "uv")
    assert (done.code, [attempt["works"] for attempt in done.case["attempts"]]) == (1, [False, False])
    assert "network_required" in {cause["cause"] for cause in done.case["environments"]["locked"]["causes"]}


def test_a_stale_lock_is_named_and_only_a_proven_one_replaces_it(with_index, tmp_path):
    file = projects.case_file(tmp_path)
    common = ("--harness", file, "--runtime", "local")
    assert with_index("lock", *common, "--resolver", "uv").case["lock"]["resolver"] == "uv"
    before = projects.snapshot(tmp_path / ".auditor" / "lockfiles")

    broken = projects.commit(
        tmp_path / "gate-1-repository", {"tests/test_basics.py": "def test_no():\n    assert 0\n"}
    )
    stated = yaml.safe_load(file.read_text())
    file.write_text(yaml.safe_dump(stated | {"git": stated["git"] | {"fix": broken}}))
    done = with_index("lock", *common, "--attempts", "1")
    assert (done.code, done.case["lock"]["path"]) == (1, None)
    assert {"stale_lock", "no_lock"} <= codes(done.case)
    assert done.case["environments"]["locked"]["excluded"] == []
    assert projects.snapshot(tmp_path / ".auditor" / "lockfiles") == before


def test_pytest_itself_says_which_listed_files_are_the_project_s_tests(auditor, tmp_path):
    before = {
        "tests/pytest.ini": "[pytest]\nnorecursedirs = template\n",
        "tests/conftest.py": "'Test fixtures.'\n",
        "tests/deep/conftest.py": "",
        "tests/template/test_generated.py": "def test_it():\n    assert '{{ name }}' == 'gate'\n",
    }
    projects.workspace(tmp_path / "harness", before)
    case = auditor("lock", "--harness", "harness", "--runtime", "local", "--resolver", "uv", "--json").case
    assert [attempt["step"].split()[0] for attempt in case["attempts"]] == ["the", "dropping", "dropping"]
    assert case["environments"]["locked"]["dropped_files"] == sorted(
        path for path in before if path.endswith(".py")
    )
    assert "may depend on programs" in (tmp_path / ".auditor/lockfiles/GHSA-test/lock.yaml").read_text()
