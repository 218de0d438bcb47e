"""Repair of last resort: leave out a few old tests that fail alike on both trees, for no known cause."""

from collections.abc import Iterator
from dataclasses import replace

from auditor.experiment.symptoms import FIXED_SIDE, exception_of
from auditor.model.case import Phase
from auditor.model.cause import CauseKind
from auditor.model.lock import Exclusion
from auditor.model.text import count
from auditor.repair.candidate import Candidate
from auditor.repair.repairs.exclusions import is_old, reason_of
from auditor.repair.repairs.interface import RecipeChange, RepairContext

_MOST_TESTS = 3
_LARGEST_SHARE = 0.02


def propose(candidate: Candidate, context: RepairContext) -> Iterator[RecipeChange]:
    """Propose it only if such tests are all that is in the way, and none has passed on the candidate's Python."""
    recipe, cell = candidate.recipe, candidate.cell
    causes = {item.test: item.cause for item in candidate.failing}
    failed = {
        test: run
        for outcomes in map(cell.outcomes, FIXED_SIDE)
        for test, run in outcomes.tests.items()
        if test in causes and run.outcome.failed and is_old(context.fetched, test, outcomes)
    }
    alike = (old for old in context.tried if old.recipe.python == recipe.python)
    runs = [old.cell.outcomes(phase) for old in alike for phase in FIXED_SIDE]
    size = max(len(outcomes.tests) for outcomes in runs)
    number = len(failed) + sum(each.is_quarantined for each in recipe.excluded)
    if (
        not failed
        or failed.keys() != causes.keys()
        or any(cause.cause is not CauseKind.UNKNOWN for cause in causes.values())
        or any(failed.keys() & outcomes.passed for outcomes in runs)
        or number > max(_MOST_TESTS, _LARGEST_SHARE * size)
    ):
        return
    with context.reopen(candidate, "quarantine") as phases:
        seen = phases.installed.ready and phases.sample(Phase.SUITE_PRE_FIX, list(failed))
    before = {run.id: exception_of(run.detail) for run in seen.outcomes.failures} if seen else {}
    if before == {test: exception_of(run.detail) for test, run in failed.items()}:
        added = (Exclusion(test, CauseKind.UNKNOWN, reason_of(causes[test])) for test in failed)
        excluded = tuple(sorted((*recipe.excluded, *added), key=lambda each: each.test))
        label = f"quarantining {count(len(failed), 'test')}, failing alike on both trees"
        yield RecipeChange(label, replace(recipe, excluded=excluded))
