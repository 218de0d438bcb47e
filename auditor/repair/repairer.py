"""Trying repairs on one Python's recipe, and keeping a tentative one only if it changes a failure."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from auditor.model.lock import Recipe, Versions
from auditor.repair.candidate import Candidate
from auditor.repair.checks import Checker
from auditor.repair.proven_repairs import ProvenRepairs
from auditor.repair.repairs import proposals
from auditor.repair.repairs.interface import Occasion, RecipeChange, RepairContext

_TIME_TO_RESTORE = timedelta(days=3)


@dataclass
class Repairer:
    """Holds the recipe with the repairs so far, and tries candidates from it."""

    recipe: Recipe
    context: RepairContext
    checker: Checker
    proven: ProvenRepairs
    # The labels of the tentative repairs that changed nothing, with the failures on which they were tried.
    refuted: list[tuple[str, Candidate]]
    # The dates from which packages that were deleted and uploaded anew are taken.
    _reissued: dict[str, datetime] = field(default_factory=dict)

    def attempt(self, label: str, recipe: Recipe, versions: Versions) -> Candidate:
        """Try a candidate, and again if a package turns out to have been uploaded anew or a test to be unsteady."""
        while True:
            chosen = replace(versions, dates={**versions.dates, **self._reissued})
            candidate = self.checker.attempt(label, recipe, chosen)
            later = candidate.cell.uploaded_later(self.context.experiment.index)
            if self.checker.is_spent or not (name := next(iter(later.keys() - self._reissued.keys()), None)):
                return candidate
            self._reissued[name] = later[name] + _TIME_TO_RESTORE
            label = f"taking {name} from when it was uploaded anew"

    def improve(self, candidate: Candidate, *further: Occasion) -> Candidate:
        """Repair a candidate for as long as its failures suggest a change, and return the last that was kept."""
        while not (candidate.works or self.checker.is_spent):
            change = next(self.changes(candidate, *further), None)
            if candidate.too_slow(self.checker.phase_timeout) and not (change and candidate.doubled):
                break
            if change:
                candidate = self.apply(change, candidate)
            elif self.checker.failed_by_chance(candidate):
                label = "once more, since what failed has passed with these versions"
                candidate = self.attempt(label, candidate.recipe, candidate.versions)
            else:
                break
        return candidate

    def apply(self, change: RecipeChange, before: Candidate) -> Candidate:
        """Try a change, and return the candidate to go on from."""
        after = self.attempt(change.label, change.recipe, before.versions)
        if change.tentative and (_fails_in_new_step(after, before) or not after.improves_on(before)):
            self.refuted.append((change.label, before))
            self.checker.set_aside(after)
            return before
        if change.tentative:
            self.proven.keep(change, before, after)
        self.recipe = change.recipe
        return after

    def changes(self, candidate: Candidate, *further: Occasion) -> Iterator[RecipeChange]:
        """Yield the repairs that have not been refuted, and do not lead back to what these versions have had."""
        tried = [
            set(old.recipe.requirements)
            for old in self.checker.tried
            if (old.recipe.python, old.versions) == (candidate.recipe.python, candidate.versions)
        ]
        refuted = {label for label, old in self.refuted if candidate.signatures <= old.signatures}
        usual = Occasion.TESTS_FAIL if candidate.reached.is_installed else Occasion.INSTALL_FAILS
        for occasion in (usual, *further):
            for change in proposals(occasion, candidate, self.context):
                requirements = set(change.recipe.requirements)
                new = requirements == set(candidate.recipe.requirements) or requirements not in tried
                if new and change.label not in refuted and change.recipe != candidate.recipe:
                    yield change


def _fails_in_new_step(after: Candidate, before: Candidate) -> bool:
    """Whether a preparation step that the repair added has failed, which only hides the earlier failure."""
    added = set(after.recipe.preparation) - set(before.recipe.preparation)
    failed = after.cell.run.failed_install
    return bool(failed and any(line in failed.command for line in added))
