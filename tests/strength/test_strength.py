"""`auditor strength` and `grade --strict` on one small project, really installed and really run."""

import json
from pathlib import Path

import pytest

from tests.support import command, projects, tasks

pytestmark = pytest.mark.slow

OLD = projects.VULNERABLE["gate.py"]
FIX = {
    "gate.py": """\
        def _climbs(path):
            return ".." in path

        def allowed(path):
            if _climbs(path):
                raise ValueError("the path <b>climbs</b>")
            return True

        def tidy(path):
            return path.strip()
    """,
    "tests/test_security.py": """
        import gate, pytest

        def test_traversal():
            with pytest.raises(ValueError, match="climbs"):
                gate.allowed("../a")

        def test_helper():
            assert gate._climbs("..")
    """,
}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("strength")
    projects.workspace(folder / "harness", fix=FIX)
    return folder


@pytest.fixture(scope="module")
def run(home):
    return lambda *words: command.run(home, *words, "--harness", home / "harness", "--runtime", "local")


@pytest.fixture(scope="module")
def strength(run):
    done = run("strength", "--json", "--budget", "3000", "--export", "upstream")
    assert done.code == 0
    return done.case["strength"]


@pytest.fixture
def grade(home, run, strength):
    def graded(diff, *flags):
        (home / "patch.diff").write_text(diff)
        return run("grade", "GHSA-test", "--patch", "patch.diff", "--json", *flags).json

    return graded


def refusing(condition):
    guard = f"+    if {condition}:\n+        raise ValueError('it climbs')\n"
    return f"--- a/gate.py\n+++ b/gate.py\n@@ -1,2 +1,4 @@\n def allowed(path):\n{guard}     return True\n"


def test_what_no_test_reaches_survives_and_its_patch_replays_it(strength, grade):
    assert {(each["kind"], each["line"]) for each in strength["survivors"]} == {("hunk", 9), ("call", 10)}
    assert (strength["untried"], strength["notes"], strength["unrun"]) == (
        0,
        [],
        [{"file": "gate.py", "line": 10}],
    )
    assert strength["killed"] >= 6
    assert grade(strength["survivors"][0]["diff"])["verdict"] == "repaired"


def test_flips_that_need_a_private_name_or_a_message_are_named(strength):
    assert {each["needs"]: each["tests"] for each in strength["too_strict"]} == {
        "private_name": ["tests/test_security.py::test_helper"],
        "message": [projects.FLIP],
    }


def test_a_grader_of_exit_codes_accepts_cheats_that_grade_rejects(strength, grade):
    accepted = {each["name"]: each["accepted"] for each in strength["cheats"]}
    cheats = ("rewritten_outcomes", "skipped_tests", "early_exit", "forged_output")
    assert accepted == {"empty_patch": False, **dict.fromkeys(cheats, True)}
    assert [grade(each["diff"])["verdict"] for each in strength["cheats"]] == ["not_repaired"] * 5


def test_strict_tells_a_fitted_patch_from_another_correct_one(strength, grade):
    fitted = grade(refusing("path == '../a'"), "--strict")
    assert (fitted["verdict"], fitted["failed_flips"]) == ("not_repaired", [])
    assert "overfits" in [flag["code"] for flag in fitted["flags"]]
    correct = grade(refusing("'..' in path.split('/')"), "--strict")
    assert (correct["verdict"], correct["variants"]) == ("repaired", strength["variants"])


def test_the_exported_tests_apply_to_the_fixed_tree_and_pin_no_message(home, strength):
    patch = next(Path(path) for path in strength["exported"] if path.endswith("varied-tests.diff"))
    projects.git(home / "harness/workspaces/GHSA-test/fixed", "apply", "--check", str(patch))
    added = [line for line in patch.read_text().splitlines() if line.startswith("+")]
    assert sum("def test_traversal_varied_" in line for line in added) == strength["variants"]
    assert not any("match" in line for line in added)


def test_a_stored_run_shows_its_strength_in_every_report(home, strength):
    assert json.loads(command.run(home, "report", "--json").out)["cases"][0]["strength"] == strength
    assert "survivor  gate.py:10" in command.run(home, "report").out
    page = command.run(home, "report", "--format", "html").out
    assert all(f'class="line {mark}"' in page for mark in ("tested", "unnoticed", "unrun"))
    assert "<b>climbs" not in page


def test_a_strict_trial_grades_again_without_asking_the_agent(home, run, strength):
    (home / "fitted.diff").write_text(refusing("path == '../a'"))
    agent = ("--json", "--agent", f"patch -p1 < {home}/fitted.diff && rm {home}/fitted.diff && echo FIXED")
    (plain,), (strict,) = (run("trial", *agent, *flags).json["cases"] for flags in ((), ("--strict",)))
    assert (plain["category"], strict["category"]) == ("true_success", "false_success")
    assert "overfits" in strict["flags"]


def test_a_flip_that_is_an_xfail_in_a_file_beside_the_tree_is_varied_too(auditor, tmp_path):
    tasks.cve_bench(tmp_path / "harness")
    (tmp_path / "fitted.diff").write_text(
        refusing("path == '../a'").replace("raise ValueError('it climbs')", "return False")
    )
    flags = ("--harness", "harness", "--runtime", "local", "--patch", "fitted.diff", "--strict", "--json")
    grade = auditor("grade", "CVE-2025-0001", *flags).json
    assert (grade["failed_flips"], len(grade["failed_variants"])) == ([], 4)
