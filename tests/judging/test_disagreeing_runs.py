import json

from auditor.judging.events import read_outcomes
from auditor.judging.oracle import _deselected
from auditor.model.record import Role
from tests.judging.builders import MODULE, A, failed, passed, passes, reader, seen, step


def test_a_failure_points_at_the_log_of_the_run_that_had_it():
    killed = seen(finished=False, by=step(137, log="first.log"))
    repeat = seen(failed(A), role=Role.REPEAT, by=step(1, log="repeat.log"))
    assert [item.log for item in reader().of_phase(passes(killed, repeat))] == ["repeat.log"]


def test_a_module_that_collects_only_sometimes_is_unsteady():
    broken = seen(collectors=[failed(MODULE)], by=step(2))
    assert passes(broken, seen(passed(A), role=Role.REPEAT)).unsteady == [MODULE]
    assert passes(broken, seen(passed("tests/test_other.py::test_b"), role=Role.REPEAT)).unsteady == []


def test_an_argument_named_pytest_does_not_hide_the_options_before_it():
    run = seen(deselected=(A,), by=step(command="pytest -k fast --basetemp /tmp/pytest"))
    assert _deselected(passes(run)) == (A,)


def test_a_tests_time_includes_its_fixtures():
    stages = {"setup": 40.0, "call": 0.5, "teardown": 1.0}
    events = [
        {"event": "report", "id": A, "pid": 1, "when": when, "outcome": "passed", "seconds": seconds}
        for when, seconds in stages.items()
    ]
    outcomes = read_outcomes("\n".join(map(json.dumps, events)).encode(), "events", step(0))
    assert outcomes.tests[A].seconds == 41.5
