"""How the runs of one phase add up."""

import pytest

from auditor.judging.passes import Pass, Passes, merged, passes_of
from auditor.model.case import Phase
from auditor.model.outcomes import Outcome
from auditor.model.record import Role
from tests.judging.builders import (
    MODULE,
    A,
    B,
    C,
    ended,
    failed,
    outcomes,
    passed,
    passes,
    seen,
    skipped,
    step,
)


def test_a_phase_with_nothing_to_run_is_clean() -> None:
    nothing = passes()
    assert nothing == Passes((), None)
    assert (nothing.clean, nothing.standing, nothing.unsteady, nothing.repeated) == (True, [], [], False)


def test_only_the_runs_of_the_phase_count() -> None:
    suite = seen(passed(B), phase=Phase.SUITE)
    found = passes_of([seen(failed(A)), suite, seen(failed(A), phase=Phase.PRE_FIX)], Phase.SUITE)
    assert found == Passes((Pass(suite, suite.outcomes),))
    assert (found.whole[0].role, found.whole[0].step) == (Role.FIRST, suite.run.step)


def test_passes_skips_and_expected_failures_are_clean() -> None:
    phase = passes(seen(passed(A), skipped(B), ended(C, Outcome.XFAILED)))
    assert (phase.clean, phase.whole[0].clean) == (True, True)


def test_a_run_with_a_failure_is_complete_and_not_clean() -> None:
    phase = passes(seen(passed(A), failed(B)))
    assert (phase.whole[0].complete, phase.whole[0].clean, phase.clean) == (True, False, False)
    assert phase.standing == [failed(B)]


def test_a_module_that_cannot_be_collected_is_a_failure() -> None:
    assert passes(seen(passed(A), collectors=[failed("b.py")])).standing == [failed("b.py")]


def test_an_exit_0_without_results_is_not_a_pass() -> None:
    phase = passes(seen(finished=False))
    assert (phase.whole[0].complete, phase.whole[0].clean, phase.clean) == (False, False, False)


def test_a_run_that_left_a_collected_test_out_is_not_complete() -> None:
    assert not passes(seen(passed(A), collected=(A, B))).clean


@pytest.mark.parametrize(
    ("exit_code", "complete"), [(0, True), (2, False), (3, False), (4, False), (5, True)]
)
def test_a_run_that_pytest_aborted_is_not_complete(exit_code: int, complete: bool) -> None:
    assert passes(seen(by=step(exit_code))).whole[0].complete is complete


@pytest.mark.parametrize("role", [Role.REPEAT, Role.RETRY])
def test_only_a_failure_of_every_whole_pass_stands(role: Role) -> None:
    phase = passes(seen(failed(A), failed(B), passed(C)), seen(failed(A), passed(B), failed(C), role=role))
    assert (phase.standing, phase.unsteady, phase.repeated) == ([failed(A)], [B, C], role is Role.REPEAT)


def test_a_phase_whose_failures_all_pass_another_time_is_clean() -> None:
    assert passes(seen(failed(A)), seen(passed(A), role=Role.RETRY)).clean


def test_a_repeat_that_broke_off_clears_no_failure() -> None:
    assert passes(seen(failed(A)), seen(role=Role.REPEAT, finished=False)).standing == [failed(A)]


def test_a_first_pass_that_broke_off_hides_no_failure() -> None:
    phase = passes(seen(finished=False), seen(failed(A), passed(B), role=Role.REPEAT))
    assert (phase.standing, phase.clean) == ([failed(A)], False)


def test_where_no_pass_is_complete_the_failures_of_the_first_stand() -> None:
    phase = passes(seen(failed(A), finished=False), seen(failed(B), role=Role.REPEAT, finished=False))
    assert phase.standing == [failed(A)]


def test_passing_alone_clears_no_failure() -> None:
    phase = passes(seen(failed(A)), seen(passed(A), role=Role.CONFIRM))
    assert (len(phase.whole), phase.confirming) == (1, outcomes(passed(A)))
    assert (phase.standing, phase.unsteady) == ([failed(A)], [])


def test_the_rest_joins_the_pass_before_it_without_making_it_complete() -> None:
    crash = ended(A, Outcome.CRASHED)
    first, repeat = seen(passed(A)), seen(crash, role=Role.REPEAT, finished=False, collected=(A, B, C))
    phase = passes(first, first, repeat, seen(passed(B), role=Role.REST), seen(failed(C), role=Role.REST))
    assert [each.first for each in phase.whole] == [first, first, repeat]
    assert phase.whole[2].outcomes.tests == {A: crash, B: passed(B), C: failed(C)}
    assert not phase.whole[2].complete


def test_the_rest_of_a_confirming_run_confirms_too() -> None:
    phase = passes(
        seen(failed(A), failed(B)), seen(failed(A), role=Role.CONFIRM), seen(passed(B), role=Role.REST)
    )
    assert phase.confirming and phase.confirming.tests == {A: failed(A), B: passed(B)}
    assert phase.standing == [failed(A), failed(B)]


def test_the_run_with_the_fixs_data_replaces_the_one_without() -> None:
    with_data = seen(passed(A), role=Role.WITH_DATA)
    assert passes(seen(failed(A)), with_data) == Passes((Pass(with_data, with_data.outcomes),))


def test_merging_adds_to_the_first_run_and_overrules_nothing() -> None:
    first = outcomes(failed(A), collectors=[failed(MODULE)], shadowed=("a",), finished=False, root="sub")
    rest = outcomes(passed(A), passed(B), collectors=[skipped(MODULE), skipped("b.py")], shadowed=("b", "a"))
    assert merged(first, rest) == outcomes(
        failed(A),
        passed(B),
        collectors=[failed(MODULE), skipped("b.py")],
        collected=(A,),
        shadowed=("a", "b"),
        finished=False,
        root="sub",
    )
