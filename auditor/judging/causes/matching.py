"""Holds one failure against the table of rules."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from auditor.judging.causes.failure import INSTALLER, Failure, Link, Raised
from auditor.judging.causes.lines import Line
from auditor.judging.causes.origins import raising_package
from auditor.judging.causes.rule import Hit, Rule
from auditor.judging.causes.rules import RULES
from auditor.model.cause import Cause, CauseKind, Evidence

LONGEST_EVIDENCE = 1000
MOST_MATCHES = 50

_ACCIDENTAL = re.compile(r"(?:Assertion|Attribute|FileNotFound|Index|Key|Name|Syntax|Type|UnboundLocal)Error")
_EXPLAINS = re.compile(r"install|require|missing|not available|could ?n.t|cannot|unable|failed", re.I)
_ERROR_LINE = re.compile(r"\s*(?:error|ERROR)\b")


def cause_of(failure: Failure, log: str) -> Cause:
    """The first rule that fits decides; `unknown` if none does."""
    for raised, rule in _candidates(failure):
        for match in islice(rule.regex.finditer(raised.message), MOST_MATCHES):
            hit = Hit(failure, raised, match)
            if rule.when(hit):
                subject = rule.subject(hit) if callable(rule.subject) else rule.subject
                row = raised.message.count("\n", 0, match.start())
                return Cause(rule.cause, subject, evidence(log, raised.lines[row]) if raised.lines else None)
    lines = failure.chain[0].lines if failure.chain else ()
    if lines and failure.chain[0].type == INSTALLER:
        lines = tuple(line for line in lines if _ERROR_LINE.match(line.text)) or lines
    return Cause(CauseKind.UNKNOWN, evidence=evidence(log, lines[0]) if lines else None)


def evidence(log: str, line: Line) -> Evidence:
    return Evidence(log, line.number, line.time, line.text.strip()[:LONGEST_EVIDENCE])


def _candidates(failure: Failure) -> Iterator[tuple[Raised, Rule]]:
    for raised in failure.chain:
        yield from ((raised, rule) for rule in _rules_for(raised.name) if rule.anywhere)
    later = None
    for raised in failure.chain:
        if later and raised.link is Link.CONTEXT and not _restates(failure, later, raised):
            return
        yield from ((raised, rule) for rule in _rules_for(raised.name) if not rule.anywhere)
        later = raised


def _restates(failure: Failure, later: Raised, handled: Raised) -> bool:
    """Whether a handler passed an exception on in other words, rather than failing on its own."""
    if _ACCIDENTAL.fullmatch(later.name):
        return False
    quotes = bool(handled.message) and handled.message in later.message
    return quotes or bool(_EXPLAINS.search(later.message) or raising_package(failure, later))


@lru_cache(maxsize=256)
def _rules_for(name: str) -> tuple[Rule, ...]:
    return tuple(rule for rule in RULES if re.fullmatch(rule.types, name))
