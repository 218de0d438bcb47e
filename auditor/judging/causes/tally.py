"""Failures grouped by cause and subject."""

from dataclasses import replace

from auditor.judging.causes.failure import Failure
from auditor.judging.causes.matching import cause_of
from auditor.model.cause import Cause, CauseKind

MOST_GROUPS = 200


class Tally:
    def __init__(self, log: str) -> None:
        self._log = log
        self._groups: dict[tuple[CauseKind, str | None], Cause] = {}

    def add(self, failure: Failure) -> None:
        cause = cause_of(failure, self._log)
        if len(self._groups) >= MOST_GROUPS and (cause.cause, cause.subject) not in self._groups:
            cause = replace(cause, subject=None)
        first = self._groups.get((cause.cause, cause.subject), cause)
        self._groups[cause.cause, cause.subject] = replace(first, tests=first.tests + 1)

    def causes(self) -> tuple[Cause, ...]:
        """Named causes before `unknown`, then by their number of tests, then as they came."""
        groups = self._groups.values()
        return tuple(sorted(groups, key=lambda cause: (cause.cause is CauseKind.UNKNOWN, -cause.tests)))
