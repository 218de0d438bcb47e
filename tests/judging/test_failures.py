"""Causes for failed steps and tests, their order, and their evidence."""

import pytest

from auditor.judging.causes import Context
from auditor.judging.failures import Failing
from auditor.model.cause import Cause, CauseKind, Evidence
from auditor.model.outcomes import Outcome, TestRun
from auditor.model.record import Role
from tests.judging.builders import (
    EVENTS,
    MODULE,
    NO_YAML,
    STAMP,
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
    step,
)

LOG = "run.log"
EXTRAS, UNKNOWN = CauseKind.MISSING_TEST_EXTRAS, CauseKind.UNKNOWN
FATAL = ["Traceback (most recent call last):", '  File "run.py", line 1, in <module>', NO_YAML]
STOPPED = reader({LOG: ["[auditor] $ pytest", f"{STAMP} [auditor] exit 137", "late output"]})
LAST_LINE = Evidence(LOG, 2, STAMP, "[auditor] exit 137")
YAML = Cause(EXTRAS, "PyYAML", Evidence(EVENTS, 7, None, NO_YAML), 1)
REACHING = failed(A, hosts=("a.example", "b.example"), file="confirm.jsonl", line=3)


def test_a_step_has_the_cause_that_its_own_log_shows() -> None:
    found = reader({LOG: FATAL, "earlier.log": ["MemoryError"]}).of_step(step(1))
    assert found == (Cause(EXTRAS, "PyYAML", Evidence(LOG, 3, None, NO_YAML)),)


def test_a_steps_exit_code_is_read_with_its_log() -> None:
    assert reader().of_step(step(139)) == (Cause(CauseKind.CRASH),)


def test_the_projects_own_module_is_not_a_missing_dependency() -> None:
    own = reader({LOG: FATAL}, context=Context(frozenset({"yaml"})))
    assert [cause.cause for cause in own.of_step(step(1))] == [UNKNOWN]
    assert own.of_test(failed(A, NO_YAML), step(1)).cause is UNKNOWN


@pytest.mark.parametrize(
    ("limits", "kind"),
    [
        ({"timed_out": True}, CauseKind.TIMEOUT),
        ({"out_of_memory": True}, CauseKind.OUT_OF_MEMORY),
        ({"timed_out": True, "out_of_memory": True}, CauseKind.OUT_OF_MEMORY),
    ],
)
def test_a_limit_is_read_from_the_runtime(limits: dict[str, bool], kind: CauseKind) -> None:
    assert STOPPED.of_step(step(137, **limits)) == (Cause(kind, None, LAST_LINE),)


def test_exit_137_alone_is_not_a_lack_of_memory() -> None:
    assert [cause.cause for cause in STOPPED.of_step(step(137))] == [UNKNOWN]


def test_a_time_limit_blames_the_file_that_was_running() -> None:
    limit = "[auditor] time limit of 9 s reached"
    found = reader({LOG: [f"{MODULE} ..", limit]}).of_step(step(137, timed_out=True))
    assert found == (Cause(CauseKind.TIMEOUT, MODULE, Evidence(LOG, 2, None, limit)),)


def test_a_step_that_went_wrong_with_a_clean_log_is_unknown() -> None:
    found = reader({LOG: ["[auditor] exit 0"]}).of_step(step())
    assert found == (Cause(UNKNOWN, None, Evidence(LOG, 1, None, "[auditor] exit 0")),)
    assert reader().of_step(step()) == (Cause(UNKNOWN),)


def test_a_tests_cause_points_at_its_report() -> None:
    assert reader().of_test(failed(A, NO_YAML), step(1)) == YAML


def test_a_failure_without_a_text_has_no_evidence() -> None:
    assert reader().of_test(failed(A, detail=""), step(1)) == Cause(UNKNOWN, tests=1)


def test_the_tests_id_names_the_file_to_blame() -> None:
    assert reader().of_test(failed("other.py::test", "MemoryError"), step(1)).subject == "other.py"


@pytest.mark.parametrize(
    ("outcome", "kind"),
    [(Outcome.CUT_OFF, CauseKind.TIMEOUT), (Outcome.CRASHED, CauseKind.CRASH), (Outcome.KILLED, UNKNOWN)],
)
def test_a_death_is_blamed_on_the_test_that_it_happened_in(outcome: Outcome, kind: CauseKind) -> None:
    assert STOPPED.of_test(ended(A, outcome), step(137)) == Cause(kind, A, LAST_LINE)


def test_a_kill_at_the_memory_limit_is_a_lack_of_memory() -> None:
    found = STOPPED.of_test(ended(A, Outcome.KILLED), step(137, out_of_memory=True))
    assert found == Cause(CauseKind.OUT_OF_MEMORY, A, LAST_LINE)


@pytest.mark.parametrize("host", ["169.254.169.254", "fd00:ec2::254", "metadata.google.internal"])
def test_a_recorded_probe_for_a_cloud_is_no_need_of_the_network(host):
    assert reader().of_test(failed(A), step(1), failed(A, hosts=(host,))).cause is UNKNOWN
    cause = reader().of_test(failed(A), step(1), failed(A, hosts=(host, "z.example")))
    assert (cause.cause, "z.example" in cause.evidence.text) == (CauseKind.NETWORK_REQUIRED, True)


def test_an_unexplained_failure_that_reaches_for_a_host_needs_the_network() -> None:
    evidence = Evidence("confirm.jsonl", 3, None, "the test tried to reach a.example, with the network cut")
    expected = Cause(CauseKind.NETWORK_REQUIRED, None, evidence, 1)
    assert reader().of_test(failed(A), step(1), REACHING) == expected
    phase = passes(seen(failed(A)), seen(REACHING, role=Role.CONFIRM))
    assert reader().of_phase(phase) == [Failing(A, expected, LOG)]


@pytest.mark.parametrize("again", [None, failed(A), ended(A, Outcome.SKIPPED, hosts=("a.example",))])
def test_the_network_is_not_guessed_at(again: TestRun | None) -> None:
    assert reader().of_test(failed(A), step(1), again).cause is UNKNOWN


def test_a_host_explains_nothing_if_the_network_was_open_or_the_cause_is_known() -> None:
    assert reader(network=True).of_test(failed(A), step(1), REACHING).cause is UNKNOWN
    assert reader().of_test(failed(A, NO_YAML), step(1), REACHING) == YAML


def test_a_clean_phase_has_no_failures() -> None:
    assert reader().of_phase(passes(seen(passed(A)))) == reader().of_phase(passes()) == []


def test_a_failed_module_or_a_death_blocks_other_tests_and_a_plain_failure_does_not() -> None:
    run = seen(passed(A), failed(B, NO_YAML), ended(C, Outcome.CRASHED), collectors=[failed("b.py", NO_YAML)])
    assert STOPPED.of_phase(passes(run)) == [
        Failing("b.py", YAML, LOG, blocks=True),
        Failing(B, YAML, LOG, blocks=False),
        Failing(C, Cause(CauseKind.CRASH, C, LAST_LINE), LOG, blocks=True),
    ]


def test_a_phase_without_outcomes_fails_whole_for_the_cause_in_its_log() -> None:
    found = reader({LOG: FATAL}).of_phase(passes(seen(by=step(1), finished=False)))
    assert found == [
        Failing(None, Cause(EXTRAS, "PyYAML", Evidence(LOG, 3, None, NO_YAML)), LOG, blocks=True)
    ]


def failing(kind: CauseKind, subject: str | None, *tests: str | None, blocks: bool = False) -> list[Failing]:
    return [Failing(test, Cause(kind, subject), LOG, blocks) for test in tests]


def order(*items: Failing) -> list[tuple[CauseKind, str | None, int]]:
    return [(cause.cause, cause.subject, cause.tests) for cause in reader().grouped(items)]


def test_no_failures_have_no_causes() -> None:
    assert order() == []


def test_a_test_that_fails_in_two_phases_counts_once_and_a_whole_run_not_at_all() -> None:
    assert order(*failing(EXTRAS, "six", A, A, B, None)) == [(EXTRAS, "six", 2)]


def test_what_kept_tests_from_running_decides_however_few_it_failed() -> None:
    items = [
        *failing(EXTRAS, "six", A, B, C),
        *failing(UNKNOWN, None, D),
        *failing(UNKNOWN, None, MODULE, blocks=True),
    ]
    assert order(*items) == [(UNKNOWN, None, 2), (EXTRAS, "six", 3)]


def test_else_the_commonest_kind_decides_and_within_it_the_commonest_subject() -> None:
    items = [
        *failing(CauseKind.PERMISSION, "f", "x", "y"),
        *failing(EXTRAS, "six", A),
        *failing(EXTRAS, "mock", B, C),
    ]
    assert order(*items) == [(EXTRAS, "mock", 2), (EXTRAS, "six", 1), (CauseKind.PERMISSION, "f", 2)]


def test_unknown_gives_way_in_a_tie() -> None:
    assert order(*failing(UNKNOWN, None, A), *failing(EXTRAS, "six", B)) == [
        (EXTRAS, "six", 1),
        (UNKNOWN, None, 1),
    ]


def reported(text: str, log: str = LOG, subject: str | None = None) -> Failing:
    return Failing(A, Cause(UNKNOWN, subject, Evidence(EVENTS, 7, None, text)), log)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (NO_YAML, f"E   {NO_YAML}"),
        (NO_YAML, NO_YAML),
        (NO_YAML, f"    | {NO_YAML}"),
        (NO_YAML, f"  E       | {NO_YAML}"),
        ("AssertionError: assert 1 == 2", "E       assert 1 == 2"),
    ],
)
def test_evidence_moves_to_the_first_line_of_the_log_that_shows_it(text: str, shown: str) -> None:
    log = [f"    raise {text}", f"{STAMP} {shown}", shown]
    found = reader({LOG: log}).grouped([reported(text)])
    assert found == (Cause(UNKNOWN, None, Evidence(LOG, 2, STAMP, shown.strip()), 1),)


def test_evidence_stays_in_the_report_if_the_log_does_not_show_it() -> None:
    (cause,) = reader({LOG: ["E   XError: a"]}).grouped([reported("Error: a")])
    assert cause.evidence == Evidence(EVENTS, 7, None, "Error: a")


def test_each_cause_is_looked_for_in_its_own_log_only() -> None:
    logs = {"a.log": ["E   Error"], "b.log": ["", "E   Error"]}
    items = [
        reported("Error", "a.log", "a"),
        reported("Error", "b.log", "b"),
        reported("Error", "b.log", "c"),
    ]
    places = [(c.evidence.log, c.evidence.line) for c in reader(logs).grouped(items) if c.evidence]
    assert places == [("a.log", 1), ("b.log", 2), ("b.log", 2)]


def test_a_log_is_not_read_again_for_evidence_that_came_from_it() -> None:
    cause = Cause(UNKNOWN, None, Evidence("gone.log", 9, None, "Error"), 1)
    assert reader().grouped([Failing(A, cause, "gone.log")]) == (cause,)


def test_a_failure_without_a_text_takes_the_one_cause_of_its_log() -> None:
    found = reader(
        {LOG: ["Traceback (most recent call last):", '  File "t.py", line 1, in <module>', NO_YAML]}
    ).of_test(failed(A, detail=""), step(1))
    assert (found.cause, found.subject, found.evidence.log) == (YAML.cause, YAML.subject, LOG)


def test_a_listed_test_without_a_result_is_named_as_not_collected() -> None:
    cause = reader().of_test(failed(A, absent=True), step(1))
    assert (cause.cause, cause.subject) == (CauseKind.NO_TESTS_COLLECTED, A)
