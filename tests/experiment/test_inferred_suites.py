"""A test that never ends costs an inferred suite that test alone."""

from dataclasses import replace

from auditor.model.case import Phase
from tests.support.scripted import scripted

NAMES = [f"test_{number}" for number in range(40)]
MANY = {"tests/test_many.py": "".join(f"def {name}(): pass\n" for name in NAMES)}
TESTS = [f"tests/test_many.py::{name}" for name in NAMES]


def judged(folder, slow, *, inferred=True):
    experiment = scripted(folder, lambda _run: dict.fromkeys(slow, 10_000), before=MANY)
    suite = replace(experiment.case.suite, inferred=inferred)
    case = replace(experiment.case, suite=suite, suite_pre_fix=False)
    experiment = replace(experiment, fetched=replace(experiment.fetched, case=case))
    return experiment.run(experiment.harness_spec())


def suite_runs(cell):
    return [seen.run for seen in cell.observed if seen.run.phase is Phase.SUITE]


def test_the_tests_after_a_stopped_one_still_run(tmp_path):
    slow = (TESTS[1], TESTS[7])
    judgement = judged(tmp_path, slow).judgement
    assert judgement.oracle == "usable"
    assert {item.code: set(item.tests) for item in judgement.findings} == {"suite_tests_left_out": set(slow)}


def test_no_further_run_begins_once_the_time_of_the_phase_is_used(tmp_path):
    cell = judged(tmp_path, TESTS)
    seconds = [run.step.seconds for run in suite_runs(cell)]
    assert sum(seconds[:-1]) < 900 <= sum(seconds)
    assert "thin_suite" in {item.code for item in cell.judgement.findings}


def test_a_suite_that_the_harness_lists_is_not_taken_up(tmp_path):
    cell = judged(tmp_path, [TESTS[1]], inferred=False)
    assert cell.judgement.oracle == "unusable"
    assert "rest" not in {run.role for run in suite_runs(cell)}
