import json
import shutil

import pytest

from auditor.harnesses import read_harness
from auditor.harnesses.selecting import select
from auditor.model.errors import InputError
from auditor.model.times import stamp
from tests.support import projects

OVERRIDE = "dataset/meta_overrides/GHSA-test.json"


@pytest.fixture
def root(tmp_path):
    projects.workspace(tmp_path / "harness")
    projects.write(tmp_path / "harness", {"Dockerfile": "FROM python:3.11\n", ".gitignore": "workspaces\n"})
    return tmp_path / "harness"


@pytest.mark.parametrize("inside", ["", "workspaces", "workspaces/GHSA-test"])
def test_root_workspaces_and_one_workspace_give_the_same_case(root, inside):
    (entry,) = read_harness(root / inside)
    case = entry.load()
    assert (case.id, case.project, case.dockerfile) == ("GHSA-test", "gate", root / "Dockerfile")
    assert (case.security.command, case.suite.command) == ("python -m pytest -q", "pytest -q")


def test_a_workspace_that_was_copied_out_needs_nothing_else(root, tmp_path):
    shutil.copytree(root / "workspaces" / "GHSA-test", tmp_path / "copy")
    case = read_harness(tmp_path / "copy")[0].load()
    assert (case.root, case.curation, case.dockerfile.parent.name) == (None, None, "images")


def test_an_override_is_a_finding_until_it_is_applied(root):
    edits = {
        "set": {"install_cmds": ["make"]},
        "drop_prefix": {"baseline_test_files": ["tests/"]},
        "add_to_lists": {"baseline_test_files": ["a.py", "b.py"]},
        "remove_from_lists": {"baseline_test_files": ["b.py"]},
    }
    projects.write(root, {OVERRIDE: json.dumps(edits)})
    plain, applied = (read_harness(root, apply_overrides=flag)[0].load() for flag in (False, True))
    assert (plain.install, [item.code for item in plain.findings]) == (
        ("pip install -e .",),
        ["overrides_not_applied"],
    )
    assert (applied.install, applied.suite.files, applied.suite.trimmed, applied.findings) == (
        ("make",),
        ("a.py",),
        True,
        (),
    )


def test_curation_time_is_the_commit_that_added_the_case(root):
    header = "vuln_id,repo_url,fix_commit\nGHSA-test-2,x,abc\n"
    projects.commit(root, {"dataset/vul4py.csv": header}, date="2025-07-01T00:00:00Z")
    projects.commit(root, {"dataset/vul4py.csv": header + "GHSA-test,x,abc\n"}, date="2025-08-01T00:00:00Z")
    projects.commit(root, {"dataset/vul4py.csv": header + "GHSA-test,y,abc\n"}, date="2025-09-01T00:00:00Z")
    curation = read_harness(root)[0].load().curation
    assert (stamp(curation.time), curation.source) == ("2025-08-01T00:00:00Z", "harness_commit")


def test_a_row_without_a_workspace_is_prepared_in_the_cache(root, tmp_path):
    _, fix = projects.repository(tmp_path / "other")
    projects.write(
        root, {"dataset/vul4py.csv": f"vuln_id,repo_url,fix_commit\nGHSA-row,{tmp_path}/other,{fix[:8]}\n"}
    )
    before = projects.snapshot(root)
    assert [entry.id for entry in select(read_harness(root), [])] == ["GHSA-test"]
    case = select(read_harness(root), ["other"])[0].load()
    assert (case.security.files, case.suite.files) == (("tests/test_security.py",), ("tests/test_basics.py",))
    assert len(select(read_harness(root), [])) == 2
    assert projects.snapshot(root) == before


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"python_version": ', r"meta\.json, line 1, column 20"),
        ("{}", "`python_version` is missing"),
        ('{"python_version": "3.11", "install_cmds": "pip"}', "`install_cmds` is wrong"),
        ('{"python_version": "3.11", "fixed_ref": "--upload-pack=x"}', "`fixed_ref` is wrong"),
    ],
)
def test_a_broken_meta_names_file_and_field(root, text, problem):
    (root / "workspaces" / "GHSA-test" / "meta.json").write_text(text)
    with pytest.raises(InputError, match=problem):
        read_harness(root)[0].load()


def test_a_python_written_as_a_number_keeps_its_zero(root):
    (root / "workspaces" / "GHSA-test" / "meta.json").write_bytes(b'\xef\xbb\xbf{"python_version": 3.10}')
    assert read_harness(root)[0].load().python == "3.10"


def test_an_override_that_links_out_of_the_harness_is_refused(root, tmp_path):
    projects.write(tmp_path, {"token": "hunter2", "harness/dataset/test_overrides/GHSA-test/a.py": ""})
    (root / "dataset/test_overrides/GHSA-test/b.py").symlink_to(tmp_path / "token")
    with pytest.raises(InputError, match="leads out of the harness"):
        read_harness(root)[0].load()


def test_a_prepared_list_has_a_folder_s_own_files_before_its_folders(tmp_path):
    _, fix = projects.repository(tmp_path / "gate", {"tests/a/test_deep.py": "", "tests/test_z.py": ""})
    projects.write(
        tmp_path, {"root/dataset/vul4py.csv": f"vuln_id,repo_url,fix_commit\nA,../../gate,{fix}\n"}
    )
    files = read_harness(tmp_path / "root")[0].load().suite.files
    assert files == ("tests/test_basics.py", "tests/test_z.py", "tests/a/test_deep.py")
