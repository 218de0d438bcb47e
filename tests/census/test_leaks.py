import io
import os
import shutil
import tarfile

import pytest
import yaml

from auditor.model.census import Channel
from tests.support import projects, tasks
from tests.support.projects import commit, git

OWN, OTHER = "CVE-2024-1234", "GHSA-2345-cfgh-jmpq"
PLACES = ("test_path", "test_lines", "either", "message")
OLD_TEST = {"tests/test_old.py": f"# {OTHER}\n" + "".join(f"a = {number}\n" for number in range(9))}


def hits(case, channel):
    return [(hit["file"], hit["line"]) for hit in case["hits"] if hit["channel"] == channel]


def found(case):
    """The places that leak under the published definition, in any spelling, and by the case's own id."""
    readings = (case, case["any_spelling"], case["own_id"])
    return tuple(" ".join(place for place in PLACES if reading[place]) for reading in readings)


@pytest.fixture
def one(tmp_path, census, corpus):
    def run(fix, before=None, message="change"):
        commit(tmp_path / "r", {"gate.py": "old\n", **(before or {})})
        fixed = commit(tmp_path / "r", {"gate.py": "new\n", **fix}, message)
        return census("leaks", "--corpus", corpus((OWN, "r", fixed[:8])))["cases"][OWN]

    return run


LINES, PATH = "test_lines either", "test_path either"


@pytest.mark.parametrize(
    ("fix", "expected"),
    [
        ({"tests/test_a.py": f"# {OWN.lower()}\n"}, (LINES, LINES, LINES)),
        ({"src/test/data.txt": f"{OTHER}\n"}, (LINES, LINES, "")),
        ({"tests/test_a.py": "def test_cve_2024_1234(): ...\n"}, ("", LINES, LINES)),
        ({"tests/test_a.py": "# PYSEC-2024-7 and CVE_2024_12345\n"}, ("", LINES, "")),
        ({f"tests/{OWN}.bin": f"\0{OWN}\n".encode()}, (PATH, PATH, PATH)),
        ({"tests/test_old.py": OLD_TEST["tests/test_old.py"] + "b = 1\n"}, ("", "", "")),
        ({"tests/test_old.py": None, "tests/test_moved.py": OLD_TEST["tests/test_old.py"]}, ("", "", "")),
        ({"tests/test_old.py": None, "CHANGES": OWN, "contests/a.py": OWN}, ("", "", "")),
        ({"tests/test_a.py": f"# {OWN}\n", ".gitattributes": "*.py -diff\n"}, (LINES, LINES, LINES)),
    ],
)
def test_each_definition_sees_what_it_should(one, fix, expected):
    assert found(one(fix, OLD_TEST)) == expected


def test_each_hit_has_its_file_and_line(one):
    odd = 'tests/é "a" [b]*.py'
    fix = {
        "tests/test_old.py": OLD_TEST["tests/test_old.py"].replace("a = 5", f"++ b/x\n@@ -1 +7 @@\n# {OWN}"),
        odd: f"\x0c\r\n{OWN}",
        os.fsdecode(b"tests/\xff.py"): f"\xff {OWN}".encode("latin-1"),
    }
    case = one(fix, OLD_TEST, f"Fix it\n\nSee {OWN}.")
    assert hits(case, "test_lines") == [("tests/test_old.py", 9), (odd, 2), ("tests/\\xff.py", 1)]
    assert hits(case, "message") == [(None, 3)]


def test_a_test_outside_the_test_folders_has_a_channel_of_its_own(one):
    case = one({"gate/tests.py": f"def test_a():\n    assert 1  # {OWN}\n", "odd/tests.py": f"# {OWN}\n"})
    assert (case["no_test_file"], case["either"]) == (True, False)
    assert hits(case, "id_in_other_tests") == [("gate/tests.py", 2)]


def test_the_vulnerable_tree_is_searched_for_the_own_id_alone(one):
    before = {
        "a.txt": "\nCVE 2024 1234\n",
        "b.txt": f"{OWN}5 {OTHER}\n",
        "cve_2024_1234/c.png": "",
        "d.txt": f"\n\n{OWN}".encode("utf-16"),
    }
    assert set(hits(one({}, before), "own_id_in_tree")) == {
        ("a.txt", 2),
        ("cve_2024_1234/c.png", None),
        ("d.txt", 3),
    }


def test_a_merge_is_compared_with_its_first_parent(tmp_path, census, corpus):
    folder = tmp_path / "r"
    commit(folder, {"gate.py": "old\n"})
    git(folder, "checkout", "-qb", "fix")
    commit(folder, {"tests/test_a.py": f"# {OWN}\n"})
    git(folder, "checkout", "-q", "main")
    commit(folder, {"tests/test_b.py": f"# {OTHER}\n"})
    git(folder, "merge", "-q", "--no-edit", "fix")
    case = census("leaks", "--corpus", corpus((OWN, folder.as_uri(), "main")))["cases"][OWN]
    assert hits(case, "test_lines") == [("tests/test_a.py", 1)]


def test_our_definitions_see_every_commit_between_the_two_trees(tmp_path, census):
    before = commit(tmp_path / "r", {"gate.py": "old\n"})
    commit(tmp_path / "r", {"tests/test_a.py": f"# {OWN}\n"})
    stated = {"repository": "r", "vulnerable": before, "fix": commit(tmp_path / "r", {"gate.py": "new\n"})}
    (tmp_path / "case.yaml").write_text(yaml.safe_dump({"id": OWN, "git": stated}))
    assert found(census("leaks", "--harness", tmp_path / "case.yaml")["cases"][OWN]) == ("", LINES, LINES)


@pytest.mark.parametrize("kind", ["leaks", "dates"])
def test_an_unresolved_case_is_an_error_and_in_no_figure(tmp_path, census, corpus, kind):
    root, fixed = projects.repository(tmp_path / "r")
    rows = [
        ("good", "r", fixed),
        ("root", "r", root),
        ("gone", "r", "0" * 40),
        ("lost", "x", fixed),
        ("bad", "r", ""),
    ]
    result = census(kind, "--corpus", corpus(*rows))
    summary = result["summary"]
    assert (result["code"], summary["cases"], summary["errors"]) == (2, 5, 4)
    assert [error["id"] for error in result["errors"]] == ["root", "gone", "lost", "bad"]
    assert [case["id"] for case in result["cases"].values() if False in case.values() and case["error"]] == []
    assert (summary["answered"]["either"] if kind == "leaks" else summary["dated"]["committed"]) == 1


def test_contents_that_the_repository_lacks_are_never_taken_for_no_leak(tmp_path, census, corpus):
    folder = tmp_path / "r"
    _, fixed = projects.repository(folder, {"big.txt": "big"})

    def without(path):
        name = git(folder, "rev-parse", f"HEAD:{path}")
        (folder / ".git" / "objects" / name[:2] / name[2:]).unlink()
        (folder / path).unlink()
        return census("leaks", "--corpus", corpus((OWN, "r", fixed)))["cases"][OWN]

    case = without("big.txt")
    assert (case["error"], case["either"], case["own_id_in_tree"]) == (None, False, None)
    assert "big.txt" in case["unknown"]["own_id_in_tree"]
    case = without("tests/test_security.py")
    assert case["either"] is None
    assert "lacks the contents of tests/test_security.py" in case["error"]


def test_a_fix_that_no_branch_leads_to_is_not_in_a_clone(tmp_path, census, corpus):
    parent, fixed = projects.repository(tmp_path / "r")
    git(tmp_path / "r", "reset", "-q", "--hard", parent)
    assert census("leaks", "--corpus", corpus((OWN, "r", fixed)))["cases"][OWN]["fix_in_git"] is False
    git(tmp_path / "r", "tag", "v2", fixed)
    assert census("leaks", "--corpus", corpus((OWN, "r", fixed)))["cases"][OWN]["fix_in_git"] is True


def test_a_workspace_is_searched_as_it_lies_and_left_alone(tmp_path, census):
    root = tmp_path / "harness"
    folder = projects.workspace(root, fix={"empty.py": ""}, name=OWN, new_code_files=["gate.py"])
    clean = census("leaks", "--harness", root)["cases"][OWN]
    assert [channel for channel in Channel if clean[channel]] == [
        "fix_in_git",
        "fixed_source_after_run",
        "security_tests_after_run",
    ]
    assert hits(clean, "fixed_source_after_run") == [("backported_support/gate.py", None)]
    left = {
        "backported_support/gate.py": projects.FIX["gate.py"].replace("\n", "\r\n").encode(),
        "tests/test_security.py": projects.FIX["tests/test_security.py"],
        ".venv/pyvenv.cfg": "",
        ".venv/lib/gate.py": projects.FIX["gate.py"],
        ".venv/lib/other.py": OWN,
        "notes.txt": OWN,
        "blank.py": "",
    }
    projects.write(folder / "vulnerable", left)
    shutil.rmtree(folder / "vulnerable" / ".git")
    before = projects.snapshot(root)
    used = census("leaks", "--harness", root)["cases"][OWN]
    assert hits(used, "fixed_source_left") == [
        (".venv/lib/gate.py", None),
        ("backported_support/gate.py", None),
    ]
    assert hits(used, "security_tests_left") == [("tests/test_security.py", None)]
    assert hits(used, "own_id_in_tree") == [("notes.txt", 1)]
    assert used["fix_in_git"] is False
    assert projects.snapshot(root) == before


def test_a_case_that_no_advisory_names_has_no_own_id(tmp_path, census):
    case = census("leaks", "--harness", projects.case_file(tmp_path))["cases"]["gate-1"]
    assert (case["either"], case["own_id"]["either"], case["own_id_in_tree"]) == (False, None, None)
    assert {"own_id", "own_id_in_tree", "id_in_prompt"} <= case["not_applicable"].keys()


def test_a_pair_of_releases_has_tests_and_an_upload_time_but_no_commit(
    tmp_path, census, own_index, monkeypatch
):
    for version, day, text in (("1", "2024-01-01", "a\n"), ("2", "2025-02-03", f"a\n# {OWN}\n")):
        packed = io.BytesIO()
        projects.write(tmp_path / "sdist", {"tests/test_a.py": text, "setup.py": "", ".gitignore": "tests\n"})
        with tarfile.open(fileobj=packed, mode="w:gz") as archive:
            archive.add(tmp_path / "sdist", f"gate-{version}")
        own_index.add("gate", f"gate-{version}.tar.gz", packed.getvalue(), day)
    monkeypatch.setenv("PIP_INDEX_URL", own_index.url)
    file = tmp_path / "case.yaml"
    file.write_text(yaml.safe_dump({"id": OWN, "pypi": {"name": "gate", "vulnerable": "1", "fixed": "2"}}))
    leaks = census("leaks", "--harness", file)
    case = leaks["cases"][OWN]
    assert hits(case, "test_lines") == [("tests/test_a.py", 2)]
    assert (case["message"], case["fix_in_git"], case["own_id_in_tree"]) == (None, None, False)
    assert leaks["summary"]["message"] is None
    dates = census("dates", "--harness", file)["cases"][OWN]
    assert (dates["committed_at"], dates["released_at"]) == (None, "2025-02-03T00:00:00Z")


def test_only_prompts_that_should_withhold_the_advisory_count(tmp_path, census):
    tasks.cve_bench(tmp_path / "bench", name=OWN, files={"advisory.md": OWN, "diagnose.md": f"\n{OTHER}"})
    case = census("leaks", "--harness", tmp_path / "bench")["cases"][OWN]
    assert hits(case, "id_in_prompt") == [(f"tasks/{OWN}/diagnose.md", 2)]
