"""Reads what a task's verifier leaves behind: its reward, and the outcome of each test if it gives them."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from auditor.judging.events import worse
from auditor.model.outcomes import Outcome, TestRun, holds
from auditor.model.task import REWARD

_RUNNER = "verifier"
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_SUMMARY_LINE = re.compile(r"(PASSED|FAILED|ERROR|XPASS|XFAIL) (\S+?\.py(?:::\S.*?)?)(?: - (.*))?")
_VERBOSE_LINE = re.compile(r"(\S+\.py::.+?) (PASSED|FAILED|ERROR|XPASS|XFAIL)\b.*")
_HEADING = re.compile(r"_+ (?:ERROR (?:at \w+ of|collecting) )?(\S.*?) _+")
_END_OF_TRACEBACK = re.compile(r"=+ .* =+|-+ Captured .* -+")
_OUTCOMES = {
    "passed": Outcome.PASSED,
    "xpass": Outcome.XPASSED,
    "xfail": Outcome.XFAILED,
    "failed": Outcome.FAILED,
    "error": Outcome.FAILED,
}


@dataclass(frozen=True)
class VerifierResult:
    """The rewards by name, which are empty if the verifier left none that can be read, and its tests by id."""

    rewards: Mapping[str, float] = field(default_factory=dict)
    tests: Mapping[str, TestRun] = field(default_factory=dict)

    @property
    def is_full(self) -> bool:
        return is_full(self.rewards)

    @property
    def failures(self) -> list[TestRun]:
        return [run for run in self.tests.values() if run.outcome.failed]

    @property
    def lacks_only_the_reward(self) -> bool:
        return bool(self.tests) and not (self.failures or self.rewards)


def is_full(rewards: Mapping[str, float]) -> bool:
    """Return whether the reward is 1 or more. Of several, the one named `reward` decides, or else all do."""
    deciding = [rewards[REWARD]] if REWARD in rewards else list(rewards.values())
    return bool(deciding) and min(deciding) >= 1


def read_rewards(as_json: bytes | None, as_text: bytes | None) -> dict[str, float]:
    """Read the JSON file of rewards if there is one, and else the text file. Only finite numbers count."""
    try:
        found = json.loads(as_json) if as_json is not None else {REWARD: float(as_text or b"")}
        numbers = isinstance(found, dict) and all(map(math.isfinite, found.values()))
    except (ValueError, TypeError, OverflowError, RecursionError):
        return {}
    return {name: float(value) for name, value in found.items()} if numbers else {}


def read_tests(ctrf: bytes | None, log: Iterable[str]) -> dict[str, TestRun]:
    """Read the tests in a CTRF report, or failing that, those in pytest's output."""
    found: dict[str, TestRun] = {}
    for run in _in_ctrf(ctrf or b"") or _in_pytest_output([_COLOUR.sub("", line) for line in log]):
        found[run.id] = worse(found[run.id], run) if run.id in found else run
    return found


def _in_ctrf(report: bytes) -> list[TestRun]:
    try:
        return [
            TestRun(str(test["name"]), _OUTCOMES[test["status"]], detail=str(test.get("trace") or ""))
            for test in json.loads(report)["results"]["tests"]
            if test["status"] in _OUTCOMES
        ]
    except (ValueError, LookupError, TypeError, RecursionError):
        return []


def _in_pytest_output(lines: list[str]) -> list[TestRun]:
    tracebacks: dict[str, list[str]] = {}
    stated: list[tuple[str, str]] = []
    current: list[str] = []
    for line in map(str.rstrip, lines):
        if (heading := _HEADING.fullmatch(line)) and heading[1].strip("_ "):
            current = tracebacks.setdefault(heading[1], [])
        elif _END_OF_TRACEBACK.fullmatch(line):
            current = []
        elif summary := _SUMMARY_LINE.fullmatch(line):
            stated.append((summary[2], summary[1]))
        elif verbose := _VERBOSE_LINE.fullmatch(line):
            stated.append((verbose[1], verbose[2]))
        else:
            current.append(line)

    def traceback(test: str) -> str:
        title = test.partition("::")[2].replace("::", ".")
        of_module = (name for name in tracebacks if not title and name.endswith(test.rpartition("/")[2]))
        return "\n".join(tracebacks.get(title or next(of_module, ""), ())).strip("\n")

    # pytest names a file from its working directory, which a solution may have changed.
    return [
        TestRun(re.sub(r"^(\.\./|/)+", "", test), _OUTCOMES[word.lower()], detail=traceback(test))
        for test, word in stated
    ]


def has_flip(solved: VerifierResult, untouched: VerifierResult) -> bool:
    """Return whether some test passes after the solution and fails without it."""
    passed = [run.id for run in solved.tests.values() if run.outcome.passed]
    return any(holds(failure.id, test) for failure in untouched.failures for test in passed)


def as_events(result: VerifierResult, *, solved: bool, with_reward: bool) -> bytes:
    """Write a result as the recorders' events, so that the tests say no more and no less than the reward does.

    A failure that costs no reward is left out. `with_reward` adds the reward as a test of its own, which is also
    done where the reward falls short and no test says why. Only a failure after the solution keeps its traceback.
    """
    tests = [run for run in result.tests.values() if not (result.is_full and run.outcome.failed)]
    if with_reward or not tests or not (result.is_full or result.failures):
        tests.append(TestRun(REWARD, Outcome.PASSED if result.is_full else Outcome.FAILED))
    events: list[dict[str, Any]] = [{"event": "start", "root": ".", "runner": _RUNNER}]
    for run in tests:
        text = run.detail if solved and run.outcome.failed else ""
        # A test file that fails as a whole stands for each of its tests.
        kind = (
            "collector" if run.outcome.failed and run.id.endswith(".py") and "::" not in run.id else "logged"
        )
        events.append({"event": kind, "id": run.id, "outcome": run.outcome, "text": text})
    stated = {name: f"{value:g}" for name, value in result.rewards.items()}
    events += [{"event": "parsed", "statuses": stated}, {"event": "finish"}]
    return b"".join(json.dumps(event).encode() + b"\n" for event in events)
