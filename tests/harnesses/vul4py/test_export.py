import json
import subprocess
import sys

import pytest

from auditor.harnesses import format_named, read_harness
from auditor.harnesses.locked_commands import install_commands
from tests.support import projects
from tests.support.locks import LOCK

OVERRIDE = "dataset/meta_overrides/GHSA-test.json"
WALKED = ["tests/b/test_x.py", "tests/test_z.py", "tests/a/test_y.py"]
SORTED = ["tests/test_z.py", "tests/a/test_y.py", "tests/b/test_x.py"]


def test_an_existing_override_keeps_its_other_steps_and_its_note(tmp_path):
    root = tmp_path / "harness"
    projects.workspace(root, {"examples/test_app.py": ""})
    existing = {
        "_note": "Needs its data.",
        "set": {"install_cmds": ["make data && pip install old", "pip install -e ."], "notes": "kept"},
        "drop": {"baseline_test_files": ["other.py"]},
    }
    projects.write(root, {OVERRIDE: json.dumps(existing)})
    (proposal,) = format_named("vul4py").propose(
        read_harness(root)[0].load(), LOCK, {"tests/data.bin": b"\0"}
    )
    override = json.loads(proposal.files[OVERRIDE])
    commands = "\n".join(override["set"]["install_cmds"])
    assert "make data" in commands
    assert "pip install old" not in commands
    assert override["_note"].startswith("Needs its data. ")
    assert (override["set"]["notes"], override["set"]["python_version"]) == ("kept", "3.10")
    assert (
        override["set"]["functional_test_cmd_base"]
        == "pytest -q --deselect 'tests/test_basics.py::test_get[a b]'"
    )
    assert override["drop"] == {"baseline_test_files": ["other.py", "examples/test_app.py"]}

    projects.write(root, proposal.files)
    merged = read_harness(root, apply_overrides=True)[0].load()
    for field in ("python", "install", "security", "suite", "overrides", "support"):
        assert getattr(merged, field) == getattr(proposal.case, field)


@pytest.mark.parametrize(
    ("existing", "expected"), [({}, SORTED), ({"set": {"baseline_test_files": WALKED}}, WALKED)]
)
def test_the_order_of_the_suite_is_written_down(tmp_path, existing, expected):
    root = tmp_path / "harness"
    projects.workspace(root, baseline_test_files=WALKED)
    projects.write(root, {OVERRIDE: json.dumps(existing)})
    (proposal,) = format_named("vul4py").propose(read_harness(root)[0].load(), LOCK, {})
    assert json.loads(proposal.files[OVERRIDE])["set"]["baseline_test_files"] == expected
    assert list(proposal.case.suite.files) == expected


def test_the_tests_variables_reach_python_as_text(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    show = "python -c \"import os, sys; print(os.environ['SETTINGS'], sys.path[-1], sep='|')\""
    (tmp_path / "src").mkdir()
    shell = f". env/bin/activate; {list(install_commands(LOCK, 'lock.txt'))[-1]}; {show}"
    said = subprocess.run(
        ["sh", "-c", shell], cwd=tmp_path, check=True, capture_output=True, text=True
    ).stdout
    assert said == f"it's $HOME|{tmp_path}/src\n"


def test_data_that_the_harness_would_take_for_a_patch_is_proven_as_one(tmp_path):
    case = read_harness(projects.workspace(tmp_path / "harness"))[0].load()
    (override,) = format_named("vul4py").propose(case, LOCK, {"tests/evil.patch": b"x"})[0].case.overrides
    assert override.is_patch
