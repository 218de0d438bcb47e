"""From a log, or one failure's text, to the cause that it shows. The rules are in `rules/`."""

from collections.abc import Iterable
from dataclasses import replace

from auditor.judging.causes.failure import Context, Failure, Frame, Link, Raised
from auditor.judging.causes.lines import numbered, read_lines
from auditor.judging.causes.matching import cause_of
from auditor.judging.causes.runs import LastRun
from auditor.judging.causes.tracebacks import read_chain
from auditor.model.cause import Cause

__all__ = ["Context", "Frame", "Link", "Raised", "chain_of", "classify", "explain", "read_lines"]

_NOTHING_KNOWN = Context()


def classify(
    lines: Iterable[str], *, log: str, exit_code: int | None = None, context: Context = _NOTHING_KNOWN
) -> tuple[Cause, ...]:
    """The causes that a log's last run shows, the deciding one first. Never empty."""
    run = LastRun(log, context)
    for line in numbered(lines):
        run.feed(line)
    return run.causes(exit_code)


def chain_of(traceback: str) -> tuple[Raised, ...]:
    """One failure's exceptions, the one that ended it first. Groups are unwrapped to their leaves."""
    return read_chain(numbered(traceback.split("\n")))


def explain(traceback: str, *, log: str, test: str | None = None, context: Context = _NOTHING_KNOWN) -> Cause:
    """The cause of one test's failure. The evidence's line counts within `traceback`."""
    return replace(cause_of(Failure(chain_of(traceback), context, test), log), tests=1)
