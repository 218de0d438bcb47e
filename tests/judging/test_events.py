"""The recorder's lines, read as outcomes."""

import json
from typing import Any

import pytest

from auditor.judging.events import has_finished, read_outcomes, running, worse
from auditor.model.outcomes import Outcome, Outcomes, TestRun
from tests.judging.builders import EVENTS, MODULE, A, B, C, ended, failed, step

Event = dict[str, Any]


def event(kind: str, pid: int = 1, **fields: Any) -> Event:
    return {"event": kind, "pid": pid, **fields}


def begin(test: str, pid: int = 1) -> Event:
    return event("begin", pid, id=test)


def report(test: str, when: str, outcome: str = "passed", **fields: Any) -> Event:
    return event("report", id=test, when=when, outcome=outcome, **fields)


def whole(test: str, outcome: str = "passed", **fields: Any) -> list[Event]:
    return [
        begin(test),
        report(test, "setup"),
        report(test, "call", outcome, **fields),
        report(test, "teardown"),
    ]


def died(worker: int, code: int) -> Event:
    return event("worker_died", worker=worker, code=code)


START, FINISH = event("start", root=".", worker=False), event("finish")


def lines(*events: Event) -> bytes:
    return b"".join(json.dumps(each).encode() + b"\n" for each in events)


def read(*events: Event, **ending: Any) -> Outcomes:
    return read_outcomes(lines(*events), EVENTS, step(**ending))


def by_test(*events: Event, **ending: Any) -> dict[str, Outcome]:
    return {test: run.outcome for test, run in read(*events, **ending).tests.items()}


def test_a_run_that_exits_0_without_events_has_not_finished() -> None:
    assert read() == Outcomes(finished=False, root=".")


def test_an_outcome_keeps_its_time_text_hosts_and_place() -> None:
    found = read(
        event("start", root="sub", worker=False),
        event("collected", ids=[A, B]),
        *whole(A, seconds=1.5),
        *whole(B, "failed", seconds=2.5, text="boom", hosts=["a.example"]),
        FINISH,
    )
    assert found == Outcomes(
        {
            A: TestRun(A, Outcome.PASSED, 1.5, "", EVENTS, 5),
            B: TestRun(B, Outcome.FAILED, 2.5, "boom", EVENTS, 9, ("a.example",)),
        },
        collected=(A, B),
        finished=True,
        root="sub",
    )


def test_a_report_without_a_time_took_none() -> None:
    assert read(*whole(A)).tests[A].seconds == 0


@pytest.mark.parametrize(
    ("outcome", "xfail", "expected"),
    [
        ("passed", False, Outcome.PASSED),
        ("passed", True, Outcome.XPASSED),
        ("skipped", False, Outcome.SKIPPED),
        ("skipped", True, Outcome.XFAILED),
        ("failed", False, Outcome.FAILED),
        ("failed", True, Outcome.FAILED),
    ],
)
def test_xfail_and_xpass_are_told_from_skips_and_passes(outcome: str, xfail: bool, expected: Outcome) -> None:
    assert by_test(*whole(A, outcome, xfail=xfail)) == {A: expected}


def test_a_setup_and_teardown_without_a_call_are_no_pass() -> None:
    assert by_test(begin(A), report(A, "setup"), report(A, "teardown")) == {}


@pytest.mark.parametrize("outcome", [Outcome.FAILED, Outcome.SKIPPED])
def test_a_setup_can_fail_or_skip_the_test(outcome: Outcome) -> None:
    assert by_test(begin(A), report(A, "setup", outcome), report(A, "teardown")) == {A: outcome}


def test_a_failed_teardown_fails_a_test_that_passed() -> None:
    assert by_test(*whole(A)[:-1], report(A, "teardown", "failed")) == {A: Outcome.FAILED}


def test_a_failed_subtest_outlasts_its_parents_pass() -> None:
    events = [begin(A), report(A, "call", "failed"), report(A, "call"), report(A, "teardown")]
    assert by_test(*events) == {A: Outcome.FAILED}


@pytest.mark.parametrize("order", [("passed", "failed"), ("failed", "passed")])
def test_an_id_that_runs_twice_has_its_worse_outcome(order: tuple[str, str]) -> None:
    assert by_test(*whole(A, order[0]), *whole(A, order[1])) == {A: Outcome.FAILED}


def test_of_two_failures_the_first_is_kept() -> None:
    first, second = failed(A, "KeyError: 1"), failed(A, "OSError: 2")
    assert worse(first, second) is first


def test_a_death_is_worse_than_a_failure() -> None:
    assert worse(failed(A), ended(A, Outcome.CRASHED)).outcome is Outcome.CRASHED


def test_an_attempt_that_a_plugin_reruns_is_no_outcome() -> None:
    attempt = [begin(A), report(A, "call", "rerun")]
    assert by_test(*attempt, exit_code=139) == {}
    assert by_test(*attempt, *whole(A)) == {A: Outcome.PASSED}


def test_a_subtest_that_fails_only_in_an_attempt_that_is_rerun_does_not_count() -> None:
    """The events are in the order in which pytest-rerunfailures has them reported."""
    subtest = report(A, "call", "failed")
    attempt = [begin(A), subtest, report(A, "setup"), report(A, "call", "rerun"), report(A, "teardown")]
    assert by_test(*attempt, *whole(A)) == {A: Outcome.PASSED}
    assert by_test(*attempt, begin(A), subtest, *whole(A)[1:]) == {A: Outcome.FAILED}
    # Where its file is listed twice, the first time still counts.
    assert by_test(*whole(A, "failed"), *attempt, *whole(A)) == {A: Outcome.FAILED}


def test_modules_that_fail_or_skip_whole_are_kept_apart_from_tests() -> None:
    found = read(
        event("collector", id=MODULE, outcome="failed", text="boom"),
        event("collector", id="b.py", outcome="skipped", text="no lxml"),
    )
    assert found.tests == {}
    assert found.collectors == {
        MODULE: TestRun(MODULE, Outcome.FAILED, 0.0, "boom", EVENTS, 1),
        "b.py": TestRun("b.py", Outcome.SKIPPED, 0.0, "no lxml", EVENTS, 2),
    }


def test_lists_that_each_worker_reports_are_joined_in_order() -> None:
    found = read(
        event("collected", ids=[B, A]),
        event("collected", 2, ids=[B, A]),
        event("collected", 3, ids=[]),
        event("deselected", ids=[C]),
        event("shadowed", files=["/env/a.py"]),
        event("shadowed", files=["/env/a.py", "/env/b.py"]),
    )
    assert (found.collected, found.deselected, found.shadowed) == ((B, A), (C,), ("/env/a.py", "/env/b.py"))


@pytest.mark.parametrize(
    ("events", "finished"),
    [
        ([START], False),
        ([FINISH], False),
        ([START, FINISH], True),
        ([START, FINISH, START], False),
        ([START, FINISH, START, FINISH], True),
        ([START, event("start", 2, root=".", worker=True), FINISH], True),
    ],
)
def test_a_run_has_finished_when_every_session_but_a_workers_has(events: list[Event], finished: bool) -> None:
    assert read(*events).finished is finished


def test_a_hang_is_pinned_to_its_test_and_the_others_keep_their_outcomes() -> None:
    assert read(*whole(A), begin(B), report(B, "setup"), exit_code=137, timed_out=True).tests == {
        A: TestRun(A, Outcome.PASSED, file=EVENTS, line=3),
        B: TestRun(B, Outcome.CUT_OFF, file=EVENTS, line=5),
    }


@pytest.mark.parametrize("signal", [4, 6, 7, 8, 11], ids=["ILL", "ABRT", "BUS", "FPE", "SEGV"])
def test_a_fatal_signal_is_a_crash(signal: int) -> None:
    assert by_test(begin(A), exit_code=128 + signal) == {A: Outcome.CRASHED}
    assert by_test(begin(A, 2), died(2, -signal)) == {A: Outcome.CRASHED}


@pytest.mark.parametrize("exit_code", [0, 1, 11, 137, 143])
def test_any_other_exit_inside_a_test_is_a_kill(exit_code: int) -> None:
    assert by_test(begin(A), exit_code=exit_code) == {A: Outcome.KILLED}


def test_the_memory_limit_is_a_kill_even_if_time_ran_out_too() -> None:
    assert by_test(begin(A), exit_code=137, timed_out=True, out_of_memory=True) == {A: Outcome.KILLED}


def test_an_abort_at_the_memory_limit_is_a_kill_and_no_crash() -> None:
    assert by_test(begin(A), exit_code=134, out_of_memory=True) == {A: Outcome.KILLED}
    assert by_test(begin(A, 2), died(2, -11), out_of_memory=True) == {A: Outcome.KILLED}


def test_a_crash_in_teardown_belongs_to_the_test() -> None:
    assert by_test(*whole(A)[:-1], exit_code=139) == {A: Outcome.CRASHED}


def test_a_death_between_tests_belongs_to_none() -> None:
    assert by_test(*whole(A), died(1, -11), exit_code=139) == {A: Outcome.PASSED}


@pytest.mark.parametrize("code", [-9, 1, 11])
def test_a_dead_worker_takes_only_its_own_test_with_it(code: int) -> None:
    events = [begin(B, 2), begin(A), died(2, code), *whole(A)[1:]]
    assert by_test(*events, timed_out=True) == {A: Outcome.PASSED, B: Outcome.KILLED}


def test_a_report_of_a_test_that_never_began_still_counts() -> None:
    assert by_test(*whole(A)[1:]) == {A: Outcome.PASSED}


def test_lines_that_are_no_events_are_passed_over_and_still_counted() -> None:
    data = b'\xff\xfe{\n[1]\n{"event": "new"}\n' + lines(*whole(A)) + b'{"event": "beg'
    assert read_outcomes(data, EVENTS, step()).tests == {A: TestRun(A, Outcome.PASSED, file=EVENTS, line=6)}


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([], []),
        (whole(A), []),
        (whole(A)[:-1], [A]),
        ([begin(A), begin(B)], [B]),
        ([begin(A), begin(B, 2)], [A, B]),
        ([begin(B, 2), *whole(A)], [B]),
        ([begin(A), begin(B, 2), died(2, -9)], [A]),
        ([died(2, -9)], []),
    ],
)
def test_a_test_is_running_until_its_teardown_or_its_workers_death(
    events: list[Event], expected: list[str]
) -> None:
    assert running(lines(*events)) == expected


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([], False),
        ([START, *whole(A), *whole(B)], False),
        ([START, *whole(A), *whole(B, "failed"), FINISH], True),
        ([START, *whole(A), FINISH], False),
        ([START, *whole(A), FINISH, START, *whole(B), FINISH], True),
        ([START, *whole(A), *whole(B), FINISH, START], False),
    ],
)
def test_a_run_has_finished_once_every_wanted_test_is_reported(events, expected):
    assert has_finished(lines(*events), [A, B]) is expected


@pytest.mark.parametrize(
    ("events", "doubled"),
    [
        ([event("collected", ids=[A, B, A])], True),
        ([event("collected", ids=[A, A]), event("collected", ids=[B])], True),
        ([event("collected", ids=[A, B]), event("collected", 2, ids=[A, B])], False),
        ([event("deselected", ids=[A, A])], False),
    ],
)
def test_a_test_is_doubled_only_within_one_collection(events: list[Event], doubled: bool) -> None:
    data = "".join(json.dumps(each) + "\n" for each in events).encode()
    assert read_outcomes(data, EVENTS, step()).doubled is doubled


@pytest.mark.parametrize(
    "fields", [{"text": "", "described": True}, {"text": "The log gives this test under its description."}]
)
def test_a_test_that_the_log_names_by_its_docstring_is_marked_in_either_format(fields: Event) -> None:
    assert read(event("logged", id=A, outcome="passed", **fields)).tests[A].described


def test_an_import_that_has_not_ended_is_running_and_gives_no_outcome() -> None:
    events = [event("loading", id="a.py"), event("loaded"), event("loading", id="b.py")]
    data = "\n".join(map(json.dumps, events)).encode()
    outcomes = read_outcomes(data, EVENTS, step())
    assert running(data) == ["b.py"]
    assert (outcomes.loading, outcomes.tests, outcomes.collectors) == (("b.py",), {}, {})
