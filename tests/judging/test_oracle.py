"""`usable`, `weak` and `unusable`, and the findings that say why."""

from dataclasses import replace
from functools import partial
from typing import Any

import pytest

from auditor.judging.failures import Failing
from auditor.judging.oracle import Judgement, judge, skipped_new_tests
from auditor.model.case import Environment, Phase
from auditor.model.cause import Cause, CauseKind
from auditor.model.findings import finding
from auditor.model.outcomes import Outcome
from auditor.model.record import Change, EnvironmentRun, Observed, Role
from auditor.model.verdict import Flip, FlipKind, Oracle
from tests.judging.builders import (
    IMAGE,
    MODULE,
    NO_YAML,
    A,
    B,
    C,
    D,
    ended,
    failed,
    passed,
    passes,
    reader,
    seen,
    skipped,
    step,
)

pre_fix, post_fix, suite, baseline = (
    partial(seen, phase=phase) for phase in (Phase.PRE_FIX, Phase.POST_FIX, Phase.SUITE, Phase.SUITE_PRE_FIX)
)
RUN = EnvironmentRun(Environment.PUBLISHED, IMAGE, None, (step(),))
FIX = Change(added_tests=(A, B, C, D), new_names=("limit",))
SOUND = (pre_fix(failed(A)), post_fix(passed(A)), suite(passed(A)), baseline(passed(B)))
FLIP = Flip(A, FlipKind.BEHAVIOUR)
NEW_NAME = "ImportError: cannot import name 'limit' from 'pkg'"
NO_LXML = "Skipped: could not import 'lxml'"
NO_FLIP = finding("no_flip", "No test fails on the vulnerable tree and passes on the fixed one.")
NO_RESULTS = finding("no_results", "A run on the fixed tree ended without an outcome for its tests.")
EMPTY_SUITE = finding(
    "empty_suite", "The suite passes no test, so it cannot catch a patch that breaks the project."
)


def judged(
    *runs: Observed, without: tuple[Phase, ...] = (), change: Change = FIX, **fields: Any
) -> Judgement:
    """A sound case, with `runs` in place of its own runs of those phases."""
    replaced = {*without, *(each.run.phase for each in runs)}
    observed = [*(each for each in SOUND if each.run.phase not in replaced), *runs]
    return judge(replace(RUN, **fields), observed, change, reader())


def summary(judgement: Judgement) -> tuple[Oracle, bool, list[str]]:
    return judgement.oracle, judgement.works, [item.code for item in judgement.findings]


def test_a_flip_and_a_clean_fixed_side_are_usable() -> None:
    assert (
        judged()
        == judged(without=(Phase.SUITE_PRE_FIX,))
        == Judgement(Oracle.USABLE, True, True, (), (FLIP,), ())
    )


@pytest.mark.parametrize(
    ("outcome", "kind"), [(Outcome.CUT_OFF, FlipKind.HANG), (Outcome.CRASHED, FlipKind.CRASH)]
)
def test_a_hang_or_a_crash_on_the_vulnerable_side_is_usable(outcome: Outcome, kind: FlipKind) -> None:
    found = judged(pre_fix(ended(A, outcome), finished=False))
    assert found == Judgement(Oracle.USABLE, True, True, (), (Flip(A, kind),), ())


def test_an_expected_failure_is_no_flip_unless_the_harness_says_so() -> None:
    observed = [pre_fix(ended(A, Outcome.XFAILED)), *SOUND[1:]]
    assert judge(RUN, observed, FIX, reader()).flips == ()
    assert judge(RUN, observed, FIX, reader(), xfail_fails=True).flips == (FLIP,)


def test_a_failed_install_is_unusable_whatever_else_was_seen() -> None:
    assert judged(installs=(step(), step(139, name="install.2"))) == Judgement(
        Oracle.UNUSABLE,
        False,
        False,
        (Failing(None, Cause(CauseKind.CRASH), "run.log", blocks=True),),
        (),
        (finding("install_failed", "The install step `install.2` ended with exit code 139."),),
    )


def test_failures_on_the_fixed_side_are_unusable_and_each_is_named_once() -> None:
    found = judged(post_fix(passed(A), failed(B)), suite(failed(B), failed(C, NO_YAML), failed(D)))
    assert (found.oracle, found.works, found.fixed_side_clean, found.flips) == (
        Oracle.UNUSABLE,
        False,
        False,
        (FLIP,),
    )
    assert [(item.test, item.cause.subject) for item in found.failing] == [
        (B, None),
        (B, None),
        (C, "PyYAML"),
        (D, None),
    ]
    message = f"The fixed tree has 3 failures: {B}, {C} and 1 more."
    assert found.findings == (finding("fixed_side_fails", message, (B, C, D)),)


@pytest.mark.parametrize("run", [post_fix, suite])
def test_an_exit_0_without_results_on_the_fixed_side_is_unusable(run: partial[Observed]) -> None:
    found = judged(run(finished=False))
    assert (found.oracle, found.fixed_side_clean, found.findings) == (Oracle.UNUSABLE, False, (NO_RESULTS,))


def test_a_conftest_that_does_not_load_leaves_no_results() -> None:
    found = judged(suite(collectors=[failed("", NO_YAML)], finished=False))
    assert (found.findings, [item.cause.subject for item in found.failing]) == ((NO_RESULTS,), ["PyYAML"])


def test_a_failure_that_passes_only_alone_still_stands() -> None:
    found = judged(suite(failed(B), failed(C)), suite(passed(A), passed(B), failed(C), role=Role.CONFIRM))
    assert summary(found) == (Oracle.UNUSABLE, False, ["fixed_side_fails", "fails_only_in_company"])
    message = f"These fail among the others, and pass alone: {B}."
    assert found.findings[1] == finding("fails_only_in_company", message, (B,))


def test_an_installed_copy_that_shadows_the_tree_voids_every_flip() -> None:
    message = "The tests imported an installed copy, not the tree: /env/a.py and 1 more."
    found = judged(pre_fix(failed(A), shadowed=("/env/b.py", "/env/a.py")))
    assert found == Judgement(Oracle.UNUSABLE, False, False, (), (), (finding("shadowed", message),))


def test_identical_trees_have_no_flip_whatever_the_tests_did() -> None:
    assert judged(change=Change(identical=True)) == Judgement(
        Oracle.UNUSABLE, False, True, (), (), (NO_FLIP,)
    )


def test_tests_that_pass_on_both_trees_are_unusable() -> None:
    assert judged(pre_fix(passed(A))) == Judgement(Oracle.UNUSABLE, False, True, (), (), (NO_FLIP,))


def test_a_failure_for_want_of_the_fixs_data_is_a_false_flip() -> None:
    assert judged(pre_fix(failed(A)), pre_fix(passed(A), role=Role.WITH_DATA)).findings == (NO_FLIP,)


def test_a_case_without_security_tests_is_unusable() -> None:
    expected = finding("no_security_tests", "The case names no security test that exists.")
    found = judged(without=(Phase.PRE_FIX, Phase.POST_FIX))
    assert found == Judgement(Oracle.UNUSABLE, False, True, (), (), (expected,))


def test_a_kill_on_the_vulnerable_side_is_unusable_and_gives_the_cause() -> None:
    found = judged(pre_fix(ended(A, Outcome.KILLED), by=step(137, out_of_memory=True), finished=False))
    failing = Failing(None, Cause(CauseKind.OUT_OF_MEMORY, A), "run.log", blocks=True)
    killed = finding("killed", f"The vulnerable side was killed, or exited, in {A}.", (A,))
    assert found == Judgement(Oracle.UNUSABLE, False, True, (failing,), (), (killed,))


def test_a_kill_does_not_spoil_another_tests_flip() -> None:
    found = judged(pre_fix(failed(A), ended(B, Outcome.KILLED)), post_fix(passed(A), passed(B)))
    assert (found.oracle, found.flips, found.failing) == (Oracle.USABLE, (FLIP,), ())


def test_a_vulnerable_side_that_dies_outside_any_test_is_no_flip() -> None:
    failing = Failing(None, Cause(CauseKind.CRASH), "run.log", blocks=True)
    silent = finding("no_results", "The run on the vulnerable tree ended without an outcome for its tests.")
    found = judged(pre_fix(by=step(139), finished=False))
    assert found == Judgement(Oracle.UNUSABLE, False, True, (failing,), (), (silent,))


@pytest.mark.parametrize("run", [pre_fix(passed(B)), pre_fix(passed(A), finished=False)])
def test_a_vulnerable_side_that_told_all_it_had_to_is_not_silent(run: Observed) -> None:
    found = judged(run)
    assert (found.findings, found.failing) == ((NO_FLIP,), ())


def test_new_api_flips_alone_are_weak_and_no_environment_can_mend_that() -> None:
    weakness = finding("only_new_api", "Every flip needs a name or signature that only this fix has.")
    found = judged(pre_fix(failed(A, NEW_NAME)))
    assert found == Judgement(Oracle.WEAK, True, True, (), (Flip(A, FlipKind.NEW_API),), (weakness,))


def test_one_flip_of_behaviour_among_new_api_is_enough() -> None:
    found = judged(pre_fix(failed(A), failed(B, NEW_NAME)), post_fix(passed(A), passed(B)))
    assert summary(found) == (Oracle.USABLE, True, [])


def test_new_tests_skipped_for_a_dependency_are_weak_and_the_cell_does_not_work() -> None:
    skips = [
        skipped(B, f"Traceback:\n  a frame\n{NO_LXML}\n"),
        *(skipped(test, "no module named a") for test in (C, D)),
    ]
    message = f"Tests that the fix adds did not run: {B}, {C} and 1 more ({NO_LXML})."
    expected = finding("new_tests_skipped", message, (B, C, D))
    assert judged(post_fix(passed(A), *skips)) == Judgement(
        Oracle.WEAK, False, True, (), (FLIP,), (expected,)
    )


def test_a_skip_that_leaves_no_flip_is_still_reported() -> None:
    found = judged(post_fix(skipped(A, NO_LXML)))
    assert summary(found) == (Oracle.UNUSABLE, False, ["no_flip", "new_tests_skipped"])


@pytest.mark.parametrize(
    ("reason", "counts"),
    [
        ("could not import 'lxml': No module named 'lxml'", True),
        ("Requires cryptography library installed", True),
        ("trio is not installed", True),
        ("optional dependency is unavailable", True),
        ("requires cryptography", True),
        ("PyYAML is required", True),
        ("needs yaml", True),
        ("python-dateutil not available", True),
        ("requires root", False),
        ("broken with numpy 2", False),
        ("only on Windows", False),
        ("too slow", False),
    ],
)
def test_only_a_skip_for_want_of_a_package_counts(reason: str, counts: bool) -> None:
    skip = skipped(B, f"Skipped: {reason}")
    assert skipped_new_tests(passes(seen(skip)), FIX) == [skip] * counts


def test_the_source_lines_above_a_skips_reason_are_not_read() -> None:
    skip = skipped(B, "Traceback:\n    needs(lxml, 'not installed')\nSkipped: only on Windows\n")
    assert skipped_new_tests(passes(seen(skip)), FIX) == []


def test_only_the_skip_of_a_test_that_the_fix_adds_counts() -> None:
    run = seen(skipped(A, NO_LXML), failed(B, NO_YAML))
    assert skipped_new_tests(passes(run), Change(added_tests=(B,))) == []


def test_a_skip_counts_by_module_by_parameter_and_from_another_root() -> None:
    module, case = skipped(MODULE, NO_LXML), skipped("test_it.py::test_b[1]", NO_LXML)
    assert skipped_new_tests(passes(seen(collectors=[module, skipped("b.py", NO_LXML)])), FIX) == [module]
    assert skipped_new_tests(passes(seen(case, root="tests")), FIX) == [case]


@pytest.mark.parametrize("runs", [[], [suite(by=step(5))], [suite(skipped(B), ended(C, Outcome.XFAILED))]])
def test_a_suite_that_checks_nothing_is_weak(runs: list[Observed]) -> None:
    found = judged(*runs, without=(Phase.SUITE,))
    assert (found.oracle, found.findings) == (Oracle.WEAK, (EMPTY_SUITE,))


def suite_of(size: int, command: str = "pytest", *deselected: str) -> Observed:
    tests = (passed(f"a.py::test_{number}") for number in range(size))
    return suite(*tests, by=step(command=command), deselected=deselected)


@pytest.mark.parametrize(
    ("size", "oracle", "code"),
    [(9, Oracle.USABLE, "harness_leaves_out"), (8, Oracle.WEAK, "harness_deselects")],
)
def test_a_harness_that_deselects_over_a_tenth_is_weak(size: int, oracle: Oracle, code: str) -> None:
    found = judged(suite_of(size, f"pytest --deselect {B}", B))
    message = f"The harness leaves out 1 of {size + 1} tests: {B}."
    assert (found.oracle, found.findings) == (oracle, (finding(code, message, (B,)),))


def test_the_tests_of_dropped_files_count_as_deselected() -> None:
    found = judged(suite_of(20, "pytest -k fast", B), harness_dropped={"b.py": 2, "c.py": 3})
    message = f"The harness leaves out 6 of 26 tests: {B}, b.py and 1 more."
    assert found.findings == (finding("harness_deselects", message, (B, "b.py", "c.py")),)


def test_a_harness_may_drop_the_whole_suite() -> None:
    dropped = finding("harness_deselects", "The harness leaves out 2 of 2 tests: b.py.", ("b.py",))
    assert judged(without=(Phase.SUITE,), harness_dropped={"b.py": 2}).findings == (EMPTY_SUITE, dropped)


@pytest.mark.parametrize(
    ("command", "by_harness"),
    [
        ("pytest", ()),
        ("python -m pytest -q", ()),
        ("pip install pytest && python -m pytest", ()),
        ("python -m coverage run env/bin/py.test", ()),
        ("env/bin/py.test -k fast", (B, C)),
        ("pytest -vk fast", (B, C)),
        (f"python -m pytest --deselect {B}", (B,)),
        (f"pytest --deselect='{B}' --deselect \"{C}\"", (B, C)),
        (f"pytest --deselect {MODULE}", (B, C)),
        (f"pytest --deselect {B} # it's slow", (B,)),
        ("pytest -k 'not slow' tests/test_pytest.py", (B, C)),
        ("python -m pytest -m 'not slow'", (B, C)),
    ],
)
def test_what_the_projects_own_settings_deselect_is_not_the_harnesss_doing(
    command: str, by_harness: tuple[str, ...]
) -> None:
    found = judged(suite_of(30, command, B, C))
    assert [item.tests for item in found.findings] == ([by_harness] if by_harness else [])


def test_deselected_security_tests_are_listed() -> None:
    found = judged(post_fix(passed(A), by=step(command="pytest -k test_a"), deselected=(B, C, D)))
    message = f"The harness leaves out security tests: {B}, {C} and 1 more."
    assert (found.oracle, found.findings) == (
        Oracle.USABLE,
        (finding("harness_leaves_out", message, (B, C, D)),),
    )


@pytest.mark.parametrize(
    ("run", "which", "tests"),
    [
        (baseline(failed(B), failed(C), failed(D)), f": {B}, {C} and 1 more", (B, C, D)),
        (baseline(collectors=[failed("")], finished=False), "", ()),
    ],
)
def test_a_failing_suite_on_the_vulnerable_tree_is_only_reported(
    run: Observed, which: str, tests: tuple[str, ...]
) -> None:
    expected = finding(
        "vulnerable_suite_fails", f"The suite does not pass on the vulnerable tree{which}.", tests
    )
    assert judged(run) == Judgement(Oracle.USABLE, True, True, (), (FLIP,), (expected,))


def test_repeats_that_disagree_are_weak() -> None:
    found = judged(suite(passed(A), passed(B)), suite(passed(A), failed(B), role=Role.REPEAT))
    flaky = finding("flaky_tests", f"Runs disagree about {B}.", (B,))
    assert found == Judgement(Oracle.WEAK, True, True, (), (FLIP,), (flaky,))


def test_repeats_that_agree_change_nothing() -> None:
    assert (
        judged(*SOUND, *(replace(each, run=replace(each.run, role=Role.REPEAT)) for each in SOUND))
        == judged()
    )


def test_a_flaky_test_is_never_the_flip() -> None:
    found = judged(pre_fix(failed(A)), pre_fix(passed(A), role=Role.REPEAT))
    assert found.findings == (NO_FLIP, finding("flaky_tests", f"Runs disagree about {A}.", (A,)))
    assert found.oracle is Oracle.UNUSABLE


def test_a_flip_that_its_rerun_does_not_confirm_is_none() -> None:
    found = judged(pre_fix(failed(A)), pre_fix(passed(A), role=Role.CONFIRM))
    assert summary(found) == (Oracle.UNUSABLE, False, ["no_flip", "unconfirmed_failure"])


def test_a_failure_that_neither_a_rerun_nor_a_retry_shows_does_not_decide() -> None:
    found = judged(suite(failed(B)), suite(passed(B), role=Role.CONFIRM), suite(passed(B), role=Role.RETRY))
    once = finding("unconfirmed_failure", f"These failed once and passed when run again: {B}.", (B,))
    assert found == Judgement(Oracle.USABLE, True, True, (), (FLIP,), (once,))


def test_a_retry_that_fails_elsewhere_is_weak() -> None:
    found = judged(suite(failed(B), passed(C)), suite(passed(B), failed(C), role=Role.RETRY))
    assert summary(found) == (Oracle.WEAK, True, ["flaky_tests"])
    assert found.findings[0].tests == (B, C)
