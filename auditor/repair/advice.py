"""What to tell a person when the search has found no lock."""

from dataclasses import replace

from auditor.experiment.cell import Cell
from auditor.model.cause import CauseKind
from auditor.model.findings import Finding, finding
from auditor.model.text import count, some

_TO_TRY = {
    CauseKind.NETWORK_REQUIRED: "Try --allow-network, or have the tests use a local copy of what they download.",
    CauseKind.MISSING_SYSTEM_DEPENDENCY: "Provide {subject} in the harness's Dockerfile, and lock in Docker.",
    CauseKind.MISSING_TEST_EXTRAS: "Add the package that provides {subject} to the install commands.",
    CauseKind.UNPINNED_DEPENDENCY: "Pin {subject} in the install commands, to a version that the project worked with.",
    CauseKind.PACKAGE_UNAVAILABLE: "Name an index that has {subject}, or give a later date with --as-of.",
    CauseKind.RESOLUTION_CONFLICT: "Loosen the requirement on {subject} in the install commands.",
    CauseKind.BUILD_FAILURE: "Pin a release of {subject} that has a wheel for this Python.",
    CauseKind.PYTHON_VERSION: "State another Python in the case.",
    CauseKind.TIME_BOMB: "Renew what has expired. It had expired by the fix date too, or the clock could not be set.",
    CauseKind.NO_REWARD: "Have the verifier write its reward before it exits.",
    CauseKind.OUT_OF_MEMORY: "Raise --memory.",
    CauseKind.TIMEOUT: "Raise --timeout, or leave the slow tests out of the case.",
}
_OTHERWISE = "If these tests have nothing to do with the fix, leave them out of the case."


def no_lock(closest: Cell, candidates: int) -> Finding:
    """Name the tests that are in the way of the closest candidate, and what a person could try."""
    tests = tuple(dict.fromkeys(item.test for item in closest.judgement.failing if item.test))
    message = f"None of {count(candidates, 'candidate')} works; `locked` shows the closest."
    found = finding("no_lock", message + (f" These fail there: {some(tests)}." if tests else ""), tests)
    hints = [
        _TO_TRY[cause.cause].format(subject=cause.subject or "what the log names")
        for cause in closest.causes[:3]
        if cause.cause in _TO_TRY
    ]
    return replace(
        found, remedy=" ".join(dict.fromkeys((*(hints or [_OTHERWISE] * bool(tests)), found.remedy)))
    )
