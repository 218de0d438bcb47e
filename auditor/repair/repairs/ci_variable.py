"""Repair: set CI=true, which relaxes checks and time limits that are meant for a developer's own machine."""

import re
from collections.abc import Iterator
from dataclasses import replace

from packaging.version import Version

from auditor.ecosystem.variable_reads import variables_read
from auditor.model.case import Side
from auditor.model.lock import Recipe
from auditor.repair.candidate import Candidate
from auditor.repair.repairs.interface import RecipeChange, RepairContext

_NOT_IN_CI = re.compile(
    r"hypothesis\.errors\.(DeadlineExceeded|FailedHealthCheck)|inline_snapshot\.\w+\.UsageError"
)
_TIMED_OUT = re.compile(r"(?i)time(d.?|)out")
# From this release on, Hypothesis turns its deadlines and its randomness off in CI.
_HYPOTHESIS_HEEDS_CI = Version("6.116")


def after_failure(candidate: Candidate, _context: RepairContext) -> Iterator[RecipeChange]:
    """Propose it where such a check has failed."""
    if any(map(_NOT_IN_CI.search, candidate.tracebacks)):
        yield from _with_ci(candidate.recipe)


def after_timeout(candidate: Candidate, context: RepairContext) -> Iterator[RecipeChange]:
    """Propose it where a test timed out and the project reads the variable, as many do to allow more time."""
    tree = context.fetched.trees[Side.FIXED]
    sources = (tree.read(path) or b"" for path in tree.paths if path.endswith(".py"))
    timed_out = any(_TIMED_OUT.search(failure.last_line) for failure in candidate.failures)
    if timed_out and any("CI" in variables_read(source) for source in sources):
        yield from (replace(change, tentative=True) for change in _with_ci(candidate.recipe))


def as_precaution(candidate: Candidate, context: RepairContext) -> Iterator[RecipeChange]:
    """Propose it for a candidate that works, since a deadline that was met here can be missed elsewhere."""
    hypothesis = candidate.pins.packages.get("hypothesis") if candidate.pins else None
    if hypothesis and Version(hypothesis) >= _HYPOTHESIS_HEEDS_CI:
        return _with_ci(candidate.recipe)
    return after_failure(candidate, context)


def _with_ci(recipe: Recipe) -> Iterator[RecipeChange]:
    if "CI" not in recipe.test_variables:
        changed = replace(recipe, test_variables={**recipe.test_variables, "CI": "true"})
        yield RecipeChange("setting CI=true, as the project's own CI does", changed)
