"""Reads the event lines of the recorders into each test's outcome."""

import json
import signal
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from auditor.model.outcomes import PYTEST, Outcome, Outcomes, TestRun
from auditor.model.record import Step

# Linux's numbers, whatever the host: the tests ran there.
_FATAL_SIGNALS = {signal.SIGILL, signal.SIGABRT, 7, signal.SIGFPE, signal.SIGSEGV}
# The runner of a command that no recorder saw.
BY_EXIT_CODE = "exit code"
_SEVERITY = list(Outcome)
# Runs of format 1 stored this text where later ones set `described`.
_DESCRIBED_IN_FORMAT_1 = "The log gives this test under its description."


def each_event(data: bytes) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(data.split(b"\n"), start=1):
        try:
            event = json.loads(line)
        except ValueError:  # a kill can cut the last line short
            continue
        if isinstance(event, dict):
            yield number, event


def running(data: bytes) -> list[str]:
    """Return the tests, and the imports of files, that have begun and not ended, at most one for each process."""
    open_tests: dict[object, str] = {}
    for _, event in each_event(data):
        match event:
            case {"event": "begin" | "loading", "id": str(test), "pid": pid}:
                open_tests[pid] = test
            case {"event": "report", "when": "teardown", "pid": pid} | {"event": "loaded", "pid": pid}:
                open_tests.pop(pid, None)
            case {"event": "worker_died", "worker": pid}:
                open_tests.pop(pid, None)
            # A command is a test itself until a recorder speaks for it.
            case {"event": "command", "id": str(test)}:
                open_tests[BY_EXIT_CODE] = test
            case {"event": "start" | "exit"}:
                open_tests.pop(BY_EXIT_CODE, None)
    return list(open_tests.values())


def has_finished(data: bytes, tests: Iterable[str]) -> bool:
    """Whether the last event ends a runner's session, and each of these tests has a report."""
    events = [event for _, event in each_event(data)]
    reported = {event.get("id") for event in events if event.get("event") == "report"}
    return bool(events) and events[-1].get("event") == "finish" and reported >= set(tests)


def read_outcomes(data: bytes, file: str, step: Step) -> Outcomes:
    """Return the outcomes in an events file. `step` says how the run ended, for tests that never did."""
    tests: dict[str, TestRun] = {}
    collectors: dict[str, TestRun] = {}
    lists: dict[str, dict[str, None]] = {"collected": {}, "deselected": {}, "shadowed": {}}
    open_tests: dict[object, TestRun] = {}
    before_attempt: dict[str, TestRun | None] = {}
    # Of all its stages: a hang is timed from the start of its fixtures.
    seconds: dict[str, float] = {}
    places: dict[str, str] = {}
    runners: dict[str, None] = {}
    loading: dict[object, str] = {}
    sessions, root, doubled, parsed = 0, None, False, None

    def add(run: TestRun) -> None:
        tests[run.id] = worse(tests[run.id], run) if run.id in tests else run

    for line, event in each_event(data):
        match event:
            case {"event": "start", "root": str(folder)} if not event.get("worker"):
                runners[event.get("runner", PYTEST)] = None
                sessions, root = sessions + 1, folder if folder != "." else root or folder
            case {"event": "finish"}:
                sessions -= 1
            case {"event": "collected" | "deselected" | "shadowed" as kind}:
                items = list(map(str, event.get("ids") or event.get("files") or ()))
                lists[kind].update(dict.fromkeys(items))
                doubled |= kind == "collected" and len(set(items)) < len(items)
                places |= {test: place for test, place in event.get("places", {}).items() if place}
            case {"event": "collector", "id": str(test), "outcome": outcome, "text": str(text)}:
                found = Outcome.SKIPPED if outcome == "skipped" else Outcome.FAILED
                collectors[test] = TestRun(test, found, 0.0, text, file, line)
                places |= {test: event["place"]} if event.get("place") else {}
            case {"event": "loading", "id": str(path), "pid": pid}:
                loading[pid] = path
            case {"event": "loaded", "pid": pid}:
                loading.pop(pid, None)
            case {"event": "begin", "id": str(test), "pid": pid}:
                open_tests[pid] = TestRun(test, Outcome.KILLED, file=file, line=line)
                before_attempt[test] = tests.get(test)
            case {"event": "report", "id": str(test), "pid": pid, "outcome": "rerun"}:
                # A plugin runs the test again, so what this attempt's subtests reported does not count.
                seconds[test] = seconds.get(test, 0.0) + event.get("seconds", 0.0)
                open_tests.pop(pid, None)
                tests.pop(test, None)
                if earlier := before_attempt.get(test):
                    add(earlier)
            case {"event": "report", "id": str(test), "pid": pid}:
                seconds[test] = seconds.get(test, 0.0) + event.get("seconds", 0.0)
                if outcome := _outcome(event):
                    hosts, mixin = tuple(event.get("hosts", ())), bool(event.get("mixin"))
                    add(TestRun(test, outcome, 0.0, event.get("text", ""), file, line, hosts, mixin))
                if event.get("when") == "teardown":
                    open_tests.pop(pid, None)
            case {"event": "logged", "id": str(test), "outcome": str(word), "text": str(text)}:
                described = event.get("described", text == _DESCRIBED_IN_FORMAT_1)
                add(TestRun(test, Outcome(word), 0.0, text, file, line, described=described))
            case {"event": "parsed", "statuses": dict(statuses)}:
                parsed = statuses
            case {"event": "worker_died", "worker": pid, "code": int(code)} if pid in open_tests:
                add(replace(open_tests.pop(pid), outcome=_death(-code, step)))
    for run in open_tests.values():
        cut = step.timed_out and not step.out_of_memory
        add(replace(run, outcome=Outcome.CUT_OFF if cut else _death(step.exit_code - 128, step)))
    return Outcomes(
        {test: replace(run, seconds=seconds.get(test, 0.0)) for test, run in tests.items()},
        collectors,
        collected=tuple(lists["collected"]),
        deselected=tuple(lists["deselected"]),
        shadowed=tuple(lists["shadowed"]),
        finished=root is not None and sessions == 0,
        root=root or ".",
        doubled=doubled,
        parsed=parsed,
        places=places,
        runners=tuple(runners) or (PYTEST,),
        loading=tuple(dict.fromkeys(loading.values())),
    )


def as_events(logged: Iterable[TestRun], *, whole_run: bool = False) -> bytes:
    """Write outcomes that were read from a log as event lines. With `whole_run`, they make a finished session."""
    events: list[dict[str, object]] = [
        {
            "event": "logged",
            "id": run.id,
            "outcome": run.outcome,
            "text": run.detail,
            "described": run.described,
        }
        for run in logged
    ]
    if whole_run and events:
        events = [{"event": "start", "root": "."}, *events, {"event": "finish"}]
    return b"".join(json.dumps(event).encode() + b"\n" for event in events)


def parsed_event(statuses: Mapping[str, str]) -> bytes:
    """Write the statuses that a harness's own parser read in a log as an event line."""
    return json.dumps({"event": "parsed", "statuses": statuses}).encode() + b"\n"


def worse(first: TestRun, second: TestRun) -> TestRun:
    """Return the worse of two reports of one id: of its stages, its subtests, or its file listed twice."""
    return max(first, second, key=lambda run: _SEVERITY.index(run.outcome))


def _outcome(report: dict[str, Any]) -> Outcome | None:
    expected_to_fail = report.get("xfail")
    match report.get("outcome"):
        case "failed":
            return Outcome.FAILED
        case "skipped":
            return Outcome.XFAILED if expected_to_fail else Outcome.SKIPPED
        case "passed" if report.get("when") == "call":
            return Outcome.XPASSED if expected_to_fail else Outcome.PASSED
    return None


def _death(signal_number: int, step: Step) -> Outcome:
    """Return the outcome of a test whose process died. One starved of memory may abort or fault as it goes."""
    return Outcome.CRASHED if signal_number in _FATAL_SIGNALS and not step.out_of_memory else Outcome.KILLED
