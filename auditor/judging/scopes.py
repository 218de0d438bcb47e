"""One run of all a case's tests, divided into its phases."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from auditor.model.case import Phase, Scope
from auditor.model.findings import Finding, finding
from auditor.model.outcomes import Outcome, Outcomes, TestRun, file_name, holds
from auditor.model.text import count, some

# Lists that were made from pytest's output can hold its progress figure.
_NOT_A_TEST = re.compile(r"\[\s*\d+%\]")
ABSENT = "The harness lists this test, and the run gave no result for it."
OTHER_NAME = "The log gives this test under its description."


def matches(listed: Iterable[str], tests: Iterable[str]) -> dict[str, list[str]]:
    """The tests that each listed id stands for.

    Such ids were read from logs, so they can end at a space or inside their brackets, and a path among
    their parameters can have lost its folders.
    """
    known = list(dict.fromkeys(tests))
    by_spelling: dict[str, list[str]] = {}
    for test in known:
        word = (*test.split(maxsplit=1), "")[0] if "::" in test else test
        short = re.sub(r"\[/[^/*][^*]*(/[^/*]*\])$", r"[\1", word)
        for spelling in {test, " ".join(test.split()), word, short}:
            by_spelling.setdefault(spelling, []).append(test)
    found = {}
    for name in listed:
        cut_off = name not in by_spelling and name.count("[") > name.count("]")
        found[name] = (
            [test for test in known if test.startswith(name)] if cut_off else by_spelling.get(name, [])
        )
    return found


def within(
    outcomes: Outcomes, scope: Scope, phase: Phase, *, whole: bool, excluded: Collection[str]
) -> Outcomes:
    """The phase's part of a run. `whole` if the run was meant to reach every test."""
    everything = (*outcomes.collected, *outcomes.tests, *outcomes.deselected)
    if scope.security_file:
        mine = {test for test in everything if (file_name(test) == scope.security_file) is phase.is_security}
        tests = {test: run for test, run in outcomes.tests.items() if test in mine}
        modules = [
            test
            for test in outcomes.collectors
            if (file_name(test) == scope.security_file) is phase.is_security
        ]
    else:
        listed = matches(scope.security if phase.is_security else scope.suite, (*everything, *excluded))
        mine = {test for found in listed.values() for test in found}
        modules = [module for module in outcomes.collectors if any(holds(module, name) for name in listed)]
        tests = _as_listed(listed, outcomes, phase)
        if whole and _came_to_its_end(outcomes):
            tests |= _absent(listed, outcomes, phase, excluded)
    # Another phase's module that does not load is this one's trouble too, if it stopped the run.
    return replace(
        outcomes,
        tests=tests,
        collectors={
            module: run
            for module, run in outcomes.collectors.items()
            if module in modules or (run.outcome.failed and not outcomes.tests)
        },
        collected=tuple(test for test in outcomes.collected if test in mine),
        deselected=tuple(test for test in outcomes.deselected if test in mine),
    )


def _came_to_its_end(outcomes: Outcomes) -> bool:
    stopped = outcomes.failures and not outcomes.tests
    return outcomes.finished and not stopped and set(outcomes.collected) <= outcomes.tests.keys()


def _as_listed(listed: dict[str, list[str]], outcomes: Outcomes, phase: Phase) -> dict[str, TestRun]:
    """An expected failure is a pass, and a security test has to run."""
    tests = {}
    for found in listed.values():
        runs = [outcomes.tests[test] for test in found if test in outcomes.tests]
        skipped = phase.is_security and all(run.outcome is Outcome.SKIPPED for run in runs)
        for run in runs:
            counted = Outcome.PASSED if run.outcome is Outcome.XFAILED else run.outcome
            tests[run.id] = replace(run, outcome=Outcome.FAILED if skipped else counted)
    return tests


def _absent(
    listed: dict[str, list[str]], outcomes: Outcomes, phase: Phase, excluded: Collection[str]
) -> dict[str, TestRun]:
    # Where nothing ran at all, the log has the reason.
    file, detail = next(((run.file, ABSENT) for run in outcomes.tests.values()), ("", ""))
    absent = {}
    for name, found in listed.items():
        left_out = any(holds(item, test) for item in excluded for test in (name, *found))
        if left_out or _NOT_A_TEST.fullmatch(name) or any(test in outcomes.tests for test in found):
            continue
        module = outcomes.get(name)
        if not module:
            absent[name] = TestRun(name, Outcome.FAILED, detail=detail, file=file)
        elif module.outcome is Outcome.SKIPPED:
            absent[name] = replace(module, id=name, outcome=Outcome.FAILED)
    return absent


def passing_before(scope: Scope, before: Outcomes) -> Iterator[Finding]:
    found = matches(scope.security, before.tests)
    names = tuple(
        name
        for name, tests in found.items()
        if tests and all(before.tests[test].outcome.passed for test in tests)
    )
    if names:
        message = (
            f"Of {count(len(found), 'test')} that should fail before the fix, these pass: {some(names)}."
        )
        yield finding("passes_before_fix", message, names)


def named_otherwise(*phases: Outcomes) -> Iterator[Finding]:
    if names := tuple(
        run.id for outcomes in phases for run in outcomes.tests.values() if run.detail == OTHER_NAME
    ):
        message = f"This Python logs {count(len(names), 'listed test')} under another name: {some(names, 2)}."
        yield finding("listed_otherwise", message, names)
