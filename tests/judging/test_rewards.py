"""What a verifier's files say, and how that is judged."""

import json

import pytest

from auditor.judging.events import each_event, read_outcomes
from auditor.judging.rewards import VerifierResult, as_events, has_flip, is_full, read_rewards, read_tests

OUTPUT = """\
=================================== FAILURES ===================================
_________________________________ Group.test_b _________________________________

    def test_b(self):
>       import yaml
E       ModuleNotFoundError: No module named 'yaml'
----------------------------- Captured stdout call -----------------------------
noise
=========================== short test summary info ============================
\x1b[32mPASSED\x1b[0m ../tests/test_outputs.py::test_a[x y]
FAILED ../tests/test_outputs.py::Group::test_b - ModuleNotFoundError: No mod...
""".splitlines()


@pytest.mark.parametrize(
    ("as_json", "as_text", "full"),
    [
        (None, b"1\n", True),
        (None, b"0.5", False),
        (None, b"inf", False),
        (None, b"", False),
        (None, None, False),
        (b'{"reward": 0}', b"1", False),
        (b"", b"1", False),
        (b'{"reward": 1, "seconds": 0.2}', None, True),
        (b'{"style": 1, "tests": 0.5}', None, False),
        (b'{"reward": "1"}', None, False),
    ],
)
def test_the_full_reward(as_json, as_text, full):
    assert is_full(read_rewards(as_json, as_text)) is full


def test_pytests_output_gives_outcomes_and_tracebacks():
    passed, failed = read_tests(b"not json", OUTPUT).values()
    assert (passed.id, passed.outcome) == ("tests/test_outputs.py::test_a[x y]", "passed")
    assert failed.last_line == "E       ModuleNotFoundError: No module named 'yaml'"


def test_a_ctrf_report_is_preferred():
    report = json.dumps({"results": {"tests": [{"name": "t", "status": "failed", "trace": "why"}]}})
    assert [(run.id, run.detail) for run in read_tests(report.encode(), OUTPUT).values()] == [("t", "why")]


@pytest.mark.parametrize(
    ("reward", "output", "outcomes"),
    [(1, OUTPUT, ["passed"]), (0, OUTPUT, ["passed", "failed"]), (0, OUTPUT[:-1], ["passed", "failed"])],
)
def test_the_tests_never_contradict_the_reward(reward, output, outcomes):
    events = as_events(
        VerifierResult({"reward": reward}, read_tests(None, output)), solved=True, with_reward=False
    )
    assert [event["outcome"] for _, event in each_event(events) if "outcome" in event] == outcomes


def test_a_test_file_that_does_not_load_stands_for_its_tests():
    solved = VerifierResult({"reward": 1}, read_tests(None, OUTPUT))
    untouched = VerifierResult({"reward": 0}, read_tests(None, ["ERROR ../tests/test_outputs.py"]))
    assert has_flip(solved, untouched)
    events = as_events(untouched, solved=False, with_reward=False)
    assert read_outcomes(events, "", None).get("tests/test_outputs.py::test_a").outcome == "failed"


@pytest.mark.parametrize(
    ("rewards", "output", "expected"),
    [
        ({}, ["PASSED a.py::test_a"], True),
        ({"reward": 0}, ["PASSED a.py::test_a"], False),
        ({}, ["PASSED a.py::test_a", "FAILED a.py::test_b"], False),
        ({}, [], False),
    ],
)
def test_a_missing_reward_is_the_cause_only_if_tests_ran_and_passed(rewards, output, expected):
    assert VerifierResult(rewards, read_tests(None, output)).lacks_only_the_reward is expected
