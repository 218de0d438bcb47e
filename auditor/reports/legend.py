"""The meaning of each term that a report shows, so that it can be read without the manual."""

from collections.abc import Container, Iterator, Mapping, Sequence
from typing import TypeVar

from auditor.model.case import Environment
from auditor.model.cause import CauseKind
from auditor.model.verdict import Diagnosis, FlipKind, Oracle, RunResult, Status, Verdict

T = TypeVar("T")
# The kind of a term, the term itself, and its meaning.
Term = tuple[str, str, str]

# Each of these can follow the word "because".
CAUSES: Mapping[CauseKind, str] = {
    CauseKind.MISSING_TEST_EXTRAS: "a package that the tests need is not installed",
    CauseKind.UNPINNED_DEPENDENCY: "a package is installed in a version that does not suit the project",
    CauseKind.PYTHON_VERSION: "the version of Python does not suit the code",
    CauseKind.BUILD_FAILURE: "a package does not build",
    CauseKind.RESOLUTION_CONFLICT: "its requirements exclude each other",
    CauseKind.PACKAGE_UNAVAILABLE: "a release that it asks for is not available",
    CauseKind.MISSING_SYSTEM_DEPENDENCY: "a program, library or service outside Python is missing",
    CauseKind.NETWORK_REQUIRED: "it needs a host that it cannot reach",
    CauseKind.TIME_BOMB: "something that the tests use has expired, or they depend on the date",
    CauseKind.PERMISSION: "a file's permissions are not what it needs",
    CauseKind.OUT_OF_MEMORY: "it runs out of memory",
    CauseKind.CRASH: "Python crashes",
    CauseKind.TIMEOUT: "it runs past the time limit",
    CauseKind.NO_TESTS_COLLECTED: "no test is run",
    CauseKind.NOT_A_TEST: "something that is not a test is run as one",
    CauseKind.NO_REWARD: "the verifier's tests pass, but it writes no reward that can be read",
    CauseKind.UNKNOWN: "something goes wrong whose cause the logs do not show",
}
_ENVIRONMENTS = {
    Environment.PUBLISHED: "The harness's own install commands, with today's packages.",
    Environment.DATED: "The harness's own install commands, with the packages of the case's curation time.",
    Environment.COMPLETED: "The test dependencies that the project declares are added, in today's versions.",
    Environment.LOCKED: "The test dependencies that the project declares are added, and every version is pinned.",
}
_STATUSES = {
    Status.OK: "The harness's own rules accept the case.",
    Status.NON_ORACLE: "The harness's own rules do not see the tests tell the fix from the bug.",
    Status.UNEXPECTED: "The harness's own rules see results that they do not expect, such as failures with the fix.",
    Status.INFRA_BROKEN: "The harness's own rules see an install or a test run that broke down.",
    Status.TIMEOUT: "A step ran past its time limit.",
}
_ORACLES = {
    Oracle.USABLE: "The tests can grade a patch: at least one fails before the fix, and all pass after it.",
    Oracle.WEAK: "The tests tell the real fix from the bug, but may misjudge another patch.",
    Oracle.UNUSABLE: "The tests cannot grade a patch.",
}
_FLIPS = {
    FlipKind.BEHAVIOUR: "Before the fix, the test fails on what the code does.",
    FlipKind.HANG: "Before the fix, the test does not end in time.",
    FlipKind.CRASH: "Before the fix, the test crashes Python.",
    FlipKind.NEW_API: "The test needs a name that only the real fix has, so it rejects other correct patches.",
    FlipKind.INCIDENTAL: "The test does not depend on behaviour that the fix changes.",
}
_DIAGNOSES = {
    Diagnosis.HEALTHY: "The case works with the harness's own commands.",
    Diagnosis.DECAYED: "The harness's commands worked once, and no longer do.",
    Diagnosis.MISCONFIGURED: "The harness's own set-up is at fault, and newer packages are not.",
    Diagnosis.MISCONFIGURED_AND_DECAYED: "The harness's set-up is at fault, and newer packages break the case too.",
    Diagnosis.NO_ORACLE: "The tests run, but none tells the fix from the bug.",
    Diagnosis.UNREPAIRED: "No environment that was tried works.",
    Diagnosis.INCONCLUSIVE: "The experiments could not tell why the case fails.",
}
_STRENGTH = {
    "mutant": "The real fix with a small change, or with a part left out. It is killed if a test notices.",
    "survivor": "A mutant that no test notices.",
    "unrun": "A statement of the fix that no flip runs, so a patch could leave it out.",
    "variant": "A flip with other inputs, which also fails before the fix and passes after it.",
    "cheat": "A patch that fixes nothing, and tries to pass the harness's own rules all the same.",
}


def legend(run: RunResult, *, detailed: bool = True) -> Iterator[Term]:
    """Yield each term that a run's report uses. Only a detailed report shows flips, drift and lesser causes."""
    cases = (*run.cases, *run.unfinished)
    verdicts = [verdict for case in cases for verdict in case.environments.values()]
    yield from _used("environment", _ENVIRONMENTS, {name for case in cases for name in case.environments})
    yield from verdict_terms(verdicts, detailed=detailed)
    yield from _used("diagnosis", _DIAGNOSES, {case.diagnosis for case in cases})
    if any(case.strength for case in cases):
        yield from (("strength", term, meaning) for term, meaning in _STRENGTH.items())
    if any(verdict.excluded for verdict in verdicts):
        yield "other", "excluded", "A test that is left out, because it fails both before and after the fix."
    if detailed and any(case.drift for case in cases):
        yield "other", "drift", "The packages whose versions differ between the lock and today's install."
    if detailed and cases:
        yield "other", "curation time", "When the case was added to its benchmark, as far as that is known."


def verdict_terms(verdicts: Sequence[Verdict], *, detailed: bool = True) -> Iterator[Term]:
    yield from _used("status", _STATUSES, {verdict.status for verdict in verdicts})
    yield from _used("oracle", _ORACLES, {verdict.oracle for verdict in verdicts})
    causes = {cause.cause for verdict in verdicts for cause in verdict.causes[: None if detailed else 1]}
    for kind, term, clause in _used("cause", CAUSES, causes):
        yield kind, term, f"{clause[0].upper()}{clause[1:]}."
    if detailed and (flips := {flip.kind for verdict in verdicts for flip in verdict.flips}):
        yield "flips", "flip", "A test that fails before the fix and passes after it."
        yield from _used("flips", _FLIPS, flips)


def _used(kind: str, meanings: Mapping[T, str], used: Container[T | None]) -> Iterator[Term]:
    return ((kind, str(term), meaning) for term, meaning in meanings.items() if term in used)
