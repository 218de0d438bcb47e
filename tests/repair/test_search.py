"""The search for a lock, against a scripted experiment."""

from dataclasses import replace

import pytest

from auditor.model.case import Side
from auditor.model.cause import CauseKind
from auditor.repair import repairs
from auditor.repair.locking import Relock, run_locked
from auditor.repair.repairs.interface import Occasion, RecipeChange, Repair
from auditor.repair.search import Search
from tests.support import projects
from tests.support.scripted import BASIC, OLD, raised_in, scripted

NO_NETWORK = raised_in("lib", "socket.gaierror: [Errno -3] Temporary failure in name resolution")
MANY = {"tests/test_many.py": "".join(f"def test_{number}():\n    pass\n" for number in range(20))}


def steps(found):
    return [(attempt.step, attempt.reached) for attempt in found.attempts]


def test_a_case_that_works_at_the_fix_date_takes_one_candidate_and_is_saved(tmp_path):
    releases = {"lib": {"1.0": "2024-01-01", "2.0": "2025-09-01"}}
    experiment = scripted(tmp_path, releases=releases, requires=["lib"])
    found = run_locked(experiment)
    assert steps(found) == [("the fix date", "all phases")]
    assert (found.lock.pins.packages["lib"], found.lock.pins.resolver) == ("1.0", "pip-compile")
    assert experiment.current_lock() == found.lock
    assert not run_locked(experiment, Relock.IF_BROKEN).attempts


@pytest.mark.parametrize("slow", [projects.FLIP, BASIC])
@pytest.mark.parametrize(("seconds", "works"), [(200, True), (10_000, False)])
def test_a_test_that_the_search_stops_gets_the_whole_limit_once(tmp_path, slow, seconds, works):
    found = Search(scripted(tmp_path, lambda run: run.side is Side.FIXED and {slow: seconds})).run()
    assert found.best.works is works
    assert [step for step, _ in steps(found)].count("once more, allowing a test up to 900 s") == 1


def test_the_package_that_a_failure_comes_out_of_is_held_back(tmp_path):
    releases = {"lib": {"1.0": "2020-01-01", "2.0": "2025-05-01", "2.0.1": "2025-05-20"}, "other": OLD}
    experiment = scripted(
        tmp_path,
        lambda run: run.has("lib", "2") and {BASIC: raised_in("lib")},
        releases,
        requires=["lib", "other"],
    )
    found = run_locked(experiment)
    assert steps(found) == [("the fix date", "suite"), ("lib held back from 2.0.1", "all phases")]
    assert (found.lock.pins.packages["lib"], found.lock.versions.held_back) == ("1.0", ("lib",))


def vulnerable_tree_breaks(run):
    error = raised_in("yaml", "TypeError: load() missing 1 required positional argument: 'Loader'")
    return run.side is Side.VULNERABLE and run.has("pyyaml", "2") and {BASIC: error, projects.FLIP: error}


def test_bug_fix_releases_of_a_suspect_count_as_one_release(tmp_path):
    releases = {
        "pyyaml": {"1.0": "2020-01-01", "2.0": "2021-01-01", "2.0.1": "2025-07-01", "2.0.2": "2025-10-01"}
    }
    experiment = scripted(
        tmp_path, vulnerable_tree_breaks, releases, requires=["pyyaml"], curated_at="2025-08-01"
    )
    best = Search(experiment).run().best
    assert (best.works, best.recipe.python, best.pins.packages["pyyaml"]) == (True, "3.11", "1.0")


def test_versions_are_varied_on_another_python_until_the_blamed_package_has_changed(tmp_path):
    releases = {
        "pyyaml": {"1.0": "2020-01-01", "2.0": "2021-01-01"},
        "other": {"1.0": "2020-01-01", "2.0": "2025-07-01"},
    }

    def failures(run):
        if run.python == "3.11" and not run.has("pyyaml", "2"):
            return {
                BASIC: raised_in("yaml", "AttributeError: module 'inspect' has no attribute 'getargspec'")
            }
        return vulnerable_tree_breaks(run)

    experiment = scripted(tmp_path, failures, releases, requires=["pyyaml", "other"], curated_at="2025-11-20")
    best = Search(experiment).run().best
    assert (best.works, best.recipe.python, best.pins.packages["pyyaml"]) == (True, "3.10", "1.0")


def test_a_release_from_after_the_fix_is_found_at_a_later_date(tmp_path):
    experiment = scripted(
        tmp_path, releases={"lib": {"1.0": "2020-01-01", "2.0": "2025-06-10"}}, requires=["lib>=2"]
    )
    assert steps(Search(experiment).run()) == [
        ("the fix date", "resolve"),
        ("a month after the fix", "all phases"),
    ]


def test_a_missing_package_is_added_only_if_it_is_well_known(tmp_path):
    def failures(module):
        error = f"ModuleNotFoundError: No module named '{module}'"
        return lambda run: not run.has("pyyaml") and {BASIC: f"E   {error}\n"}

    for module, works in (("yaml", True), ("nobody_declares_this", False)):
        (folder := tmp_path / module).mkdir()
        found = Search(scripted(folder, failures(module), {"pyyaml": OLD, "nobody-declares-this": OLD})).run()
        assert found.best.works is works
        assert ("pyyaml" in found.best.pins.packages) is works
        assert "nobody-declares-this" not in found.best.pins.packages


def test_an_old_test_that_needs_the_network_on_both_trees_is_excluded(tmp_path):
    found = run_locked(scripted(tmp_path, lambda _run: {BASIC: NO_NETWORK}, before=MANY))
    assert steps(found) == [("the fix date", "suite"), ("excluding 1 test", "all phases")]
    assert [(each.test, each.cause) for each in found.recipe.excluded] == [
        (BASIC, CauseKind.NETWORK_REQUIRED)
    ]


@pytest.mark.parametrize(
    ("failures", "before"),
    [
        (lambda _run: {BASIC: NO_NETWORK}, {}),
        (lambda run: run.side is Side.FIXED and {BASIC: NO_NETWORK}, MANY),
        (lambda _run: {projects.FLIP: NO_NETWORK}, MANY),
    ],
    ids=["too much of the suite", "only with the fix", "the fix's own test"],
)
def test_what_may_not_be_excluded_ends_the_search_at_once(tmp_path, failures, before):
    found = run_locked(scripted(tmp_path, failures, before=before))
    assert (found.lock, found.recipe.excluded, len(found.attempts)) == (None, (), 1)
    assert [item.code for item in found.findings] == ["no_lock"]


def test_a_failure_that_is_seen_again_spares_the_rest_of_the_suite(tmp_path):
    releases = {"lib": {"1.0": "2020-01-01", "1.1": "2025-01-01", "1.2": "2025-05-20"}}
    experiment = scripted(tmp_path, lambda _run: {BASIC: "AssertionError"}, releases, requires=["lib"])
    found = Search(experiment).run()
    assert steps(found)[:2] == [("the fix date", "suite"), ("six months before the fix", "earlier failures")]
    assert sum(run.label == "attempt-2" for run in experiment.runs) == 1


def test_equal_pins_are_not_installed_again(tmp_path):
    experiment = scripted(tmp_path, lambda _run: {BASIC: "AssertionError"}, requires_python="==3.11.*")
    assert all("the fix" in step for step, _ in steps(Search(experiment).run())[:4])
    assert not {"attempt-2", "attempt-3", "attempt-4"} & set(experiment.installs)


def test_the_search_keeps_to_its_budget(tmp_path):
    releases = {"lib": {"1.0": "2020-01-01", "1.1": "2024-06-01", "1.2": "2025-01-01", "1.3": "2025-05-20"}}
    experiment = scripted(
        tmp_path, lambda _run: {BASIC: "AssertionError"}, releases, requires=["lib"], options={"attempts": 2}
    )
    Search(experiment).run()
    assert sum(label.startswith("attempt") for label in experiment.installs) == 2


def test_an_older_python_is_tried_when_no_versions_work(tmp_path):
    found = Search(scripted(tmp_path, lambda run: run.python == "3.11" and {BASIC: "AssertionError"})).run()
    assert steps(found)[-1] == ("Python 3.10, the fix date", "all phases")
    assert found.best.recipe.python == "3.10"


def test_a_test_requirement_that_does_not_resolve_is_unpinned_but_never_the_projects_own(tmp_path):
    asked = {"install": ["pip install -e . helper==9"], "releases": {"helper": OLD}}
    found = run_locked(scripted(tmp_path, **asked))
    assert (len(found.attempts), found.lock.pin_changes) == (1, "helper==9 (now 1.0)")
    (other := tmp_path / "own").mkdir()
    assert not Search(scripted(other, requires=["helper==9"], **asked)).run().best.works


def test_an_earlier_date_keeps_the_pins_of_the_harness(tmp_path):
    releases = {
        "helper": {"1.0": "2020-01-01", "2.0": "2025-05-20"},
        "lib": {"1.0": "2020-01-01", "2.0": "2025-03-01"},
    }
    experiment = scripted(
        tmp_path,
        lambda run: run.has("lib", "2") and {BASIC: "AssertionError"},
        releases,
        requires=["lib"],
        install=["pip install -e . helper==2.0"],
    )
    found = run_locked(experiment)
    assert steps(found)[-1] == ("six months before the fix", "all phases")
    assert (found.lock.pins.packages["helper"], found.lock.pins.packages["lib"]) == ("2.0", "1.0")


def test_a_later_date_from_before_the_pins_of_the_harness_is_not_tried(tmp_path):
    releases = {"helper": {"1.0": "2020-01-01", "2.0": "2025-10-01"}}
    install = ["pip install -e . helper==2.0"]
    found = Search(scripted(tmp_path, releases=releases, requires=["absent"], install=install)).run()
    tried = {step for step, _ in steps(found)}
    assert "the day of the harness's newest pin" in tried
    assert not tried & {"a month after the fix", "unpinning helper"}


def test_a_test_requirement_that_the_index_lacks_is_left_out(tmp_path):
    found = Search(scripted(tmp_path, install=["pip install -e . helper"])).run()
    assert steps(found)[-1] == ("doing without helper", "all phases")


def test_a_failure_that_has_passed_with_the_same_versions_gets_one_more_try(tmp_path):
    def failures(run):
        if "CI" not in run.variables:
            return {BASIC: "hypothesis.errors.DeadlineExceeded: Test took 300ms"}
        return run.label == "attempt-2" and {"tests/test_many.py::test_1": "AssertionError"}

    found = Search(scripted(tmp_path, failures, before=MANY)).run()
    assert [step.split(",")[0] for step, _ in steps(found)] == [
        "the fix date",
        "setting CI=true",
        "once more",
    ]
    assert found.best.works
    assert "unconfirmed_failure" in [item.code for item in found.best.cell.run.findings]


@pytest.mark.parametrize(("version", "variables"), [("6.116.0", {"CI": "true"}), ("6.99.13", {})])
def test_a_deadline_is_lifted_before_it_strikes_if_that_hypothesis_can(tmp_path, version, variables):
    experiment = scripted(tmp_path, releases={"hypothesis": {version: "2024-01-01"}}, requires=["hypothesis"])
    assert Search(experiment).run().best.recipe.test_variables == variables


@pytest.mark.parametrize(
    ("limit", "helps", "kept"),
    [
        ("os.environ.get('CI')", True, True),
        ("os.getenv('CI')", False, False),
        ("os.getenv('CITY')", True, False),
    ],
)
def test_a_project_that_allows_more_time_in_ci_is_told_so_if_that_helps(tmp_path, limit, helps, kept):
    error = raised_in("lib", "lib.ReadTimeoutError: Read timed out. (read timeout=0.01)")
    files = {"tests/limits.py": f"import os\nLONG = 0.5 if {limit} else 0.01\n"}
    found = Search(
        scripted(tmp_path, lambda run: not (helps and "CI" in run.variables) and {BASIC: error}, before=files)
    ).run()
    assert ("CI" in found.best.recipe.test_variables) == kept
    assert [(repair.subject, repair.tests) for repair in found.repairs] == [("CI", (BASIC,))] * kept


def test_a_module_of_the_tree_that_cannot_be_imported_puts_the_tree_on_the_path(tmp_path):
    error = "E   ModuleNotFoundError: No module named 'tests'\n"
    found = Search(scripted(tmp_path, lambda run: "PYTHONPATH" not in run.variables and {BASIC: error})).run()
    assert (found.best.works, found.best.recipe.test_variables) == (True, {"PYTHONPATH": "."})


def test_tests_that_the_harness_leaves_out_are_won_back_where_they_pass(tmp_path):
    passing, failing = "tests/test_many.py::test_1", "tests/test_many.py::test_2"
    tests = {"command": f"pytest --deselect {passing} --deselect {failing}"}
    best = (
        Search(scripted(tmp_path, lambda _run: {failing: "AssertionError"}, before=MANY, tests=tests))
        .run()
        .best
    )
    assert (best.works, best.recipe.suite_command) == (True, f"pytest --deselect {failing}")


def test_a_new_repair_is_one_function_and_one_row(tmp_path, monkeypatch):
    def set_time_zone(candidate, _context):
        if "TZ" not in candidate.recipe.test_variables:
            yield RecipeChange("setting TZ", replace(candidate.recipe, test_variables={"TZ": "UTC"}))

    def failures(run):
        return ("TZ" not in run.variables or run.python == "3.11") and {BASIC: "AssertionError"}

    row = Repair(Occasion.TESTS_FAIL, set_time_zone, lasting=("test_variables",))
    monkeypatch.setattr(repairs, "REPAIRS", (row, *repairs.REPAIRS))
    found = run_locked(scripted(tmp_path, failures))
    assert [step for step, _ in steps(found)].count("setting TZ") == 1
    assert (found.lock.recipe.python, found.lock.recipe.test_variables) == ("3.10", {"TZ": "UTC"})
