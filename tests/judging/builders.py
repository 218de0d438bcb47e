"""Small, valid values for the judging tests. Each builder's defaults are the uneventful case."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from auditor.judging.causes import Context
from auditor.judging.failures import Reader
from auditor.judging.passes import Passes, passes_of
from auditor.model.case import Phase
from auditor.model.cause import Cause, CauseKind
from auditor.model.findings import finding
from auditor.model.outcomes import Outcome, Outcomes, TestRun
from auditor.model.record import Image, Observed, PhaseRun, Role, Step
from auditor.model.verdict import Oracle, Status, Verdict

A, B, C, D = (f"tests/test_it.py::test_{letter}" for letter in "abcd")
MODULE = "tests/test_it.py"
EVENTS = "events.jsonl"
STAMP = "2026-01-01T10:00:00.123Z"
IMAGE = Image("local", "image", "3.11.7", "linux/amd64")
NO_YAML = "ModuleNotFoundError: No module named 'yaml'"


def step(exit_code: int = 0, **fields: Any) -> Step:
    return replace(
        Step("step", "pytest", exit_code, datetime(2026, 1, 1, tzinfo=UTC), 1.0, "run.log"), **fields
    )


def traceback(error: str, *paths: str) -> str:
    """As Python prints it, with the innermost of `paths` last."""
    frames = (f'  File "{path}", line 1, in function\n    call()\n' for path in paths or [MODULE])
    return f"Traceback (most recent call last):\n{''.join(frames)}{error}\n"


def chained(earlier: str, later: str) -> str:
    return f"{earlier}\nThe above exception was the direct cause of the following exception:\n\n{later}"


def ended(test: str, outcome: Outcome, **fields: Any) -> TestRun:
    return replace(TestRun(test, outcome, file=EVENTS, line=7), **fields)


def passed(test: str, seconds: float = 0.0) -> TestRun:
    return ended(test, Outcome.PASSED, seconds=seconds)


def failed(test: str, error: str = "AssertionError: assert 1 == 2", **fields: Any) -> TestRun:
    return replace(ended(test, Outcome.FAILED, detail=traceback(error)), **fields)


def skipped(test: str, reason: str = "Skipped: not today") -> TestRun:
    return ended(test, Outcome.SKIPPED, detail=reason)


def outcomes(*tests: TestRun, collectors: Iterable[TestRun] = (), **fields: Any) -> Outcomes:
    """Of a session that finished, and collected just these tests."""
    by_id = {run.id: run for run in tests}
    whole = Outcomes(by_id, {run.id: run for run in collectors}, collected=tuple(by_id), finished=True)
    return replace(whole, **fields)


def seen(
    *tests: TestRun,
    phase: Phase = Phase.POST_FIX,
    role: Role = Role.FIRST,
    by: Step | None = None,
    **fields: Any,
) -> Observed:
    """One run of a phase. `fields` are those of its outcomes."""
    found = outcomes(*tests, **fields)
    return Observed(PhaseRun(phase, role, by or step(1 if found.failures else 0)), found)


def passes(*runs: Observed) -> Passes:
    return passes_of(runs, Phase.POST_FIX)


def reader(logs: Mapping[str, list[str]] | None = None, **fields: Any) -> Reader:
    """Asking it for a log that it was not given is an error."""
    stored = {"run.log": [], **(logs or {})}
    return replace(Reader(stored.__getitem__, Context()), **fields)


def verdict(*codes: str, works: bool = False, causes: Iterable[Cause] = (), **fields: Any) -> Verdict:
    """With a finding for each of `codes`."""
    causes = tuple(causes) or (Cause(CauseKind.NONE if works else CauseKind.UNKNOWN),)
    plain = Verdict(
        status=Status.OK if works else Status.UNEXPECTED,
        oracle=Oracle.USABLE if works else Oracle.UNUSABLE,
        works=works,
        fixed_side_clean=works,
        cause=causes[0],
        causes=causes,
        flips=(),
        failing=(),
        excluded=(),
        findings=tuple(finding(code, "A message.") for code in codes),
        packages={},
        phases={},
        installs=(),
        image=IMAGE,
        cutoff=None,
    )
    return replace(plain, **fields)


@dataclass(frozen=True)
class Tree:
    """A file's text stands in for its hash."""

    paths: Mapping[str, str]

    def read(self, path: str) -> bytes | None:
        return self.paths[path].encode() if path in self.paths else None
