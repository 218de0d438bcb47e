"""The shape of a row in the table of rules."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from auditor.judging.causes.failure import Failure, Raised
from auditor.model.cause import CauseKind


@dataclass(frozen=True)
class Hit:
    """A rule's pattern, found in one exception of a failure."""

    failure: Failure
    raised: Raised
    match: re.Match[str]

    @property
    def named(self) -> str:
        """The first group that took part in the match."""
        return next((group for group in self.match.groups() if group), "")


# A subject serves as a condition too: it holds when there is one.
Condition = Callable[[Hit], object]


def named(hit: Hit) -> str | None:
    return hit.named or None


def always(_: Hit) -> bool:
    return True


@dataclass(frozen=True)
class Rule:
    """`types` must match an exception's whole name, and `pattern` a part of its message.

    A rule marked `anywhere` is tried first, on every exception of the chain.
    """

    cause: CauseKind
    types: str
    pattern: str
    subject: Callable[[Hit], str | None] | str | None = named
    when: Condition = always
    anywhere: bool = False

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.MULTILINE)
