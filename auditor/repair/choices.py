"""The order in which the search tries versions on one Python, and when it stops varying them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import combinations, takewhile

from auditor.declared.requirement import version_of
from auditor.experiment.interface import Experiment
from auditor.model.case import Side
from auditor.model.cause import CauseKind
from auditor.model.times import now
from auditor.repair import versions
from auditor.repair.candidate import NOT_ABOUT_VERSIONS, Candidate, Signature, best_of, suspects
from auditor.repair.first_recipe import FirstRecipe
from auditor.repair.harness_environment import working_environments
from auditor.repair.harness_pins import first_complete
from auditor.repair.like_cases import from_a_like_case
from auditor.repair.versions import VersionChoice
from auditor.repair.wheels import nearest_with_a_wheel

_MOST_HOLD_BACKS = 5
_MOST_FEATURE_RELEASES_OF_A_SUSPECT = 3
_REAL_CHANGE = timedelta(days=150)


def _survivors(tried: Sequence[Candidate]) -> set[Signature]:
    """Return the failures of tests that have outlasted a real change of versions: other packages, of another time."""
    installed = [each for each in tried if each.reached.is_installed]
    return {
        signature
        for one, other in combinations(installed, 2)
        if _differ_really(one, other)
        for signature in one.signatures & other.signatures
    }


def _differ_really(one: Candidate, other: Candidate) -> bool:
    if not (one.pins and other.pins and one.versions.date and other.versions.date):
        return False
    moved = {name for name, _ in one.pins.packages.items() ^ other.pins.packages.items()}
    far_apart = abs(one.versions.date - other.versions.date) >= _REAL_CHANGE
    # A harness's pins hold the packages still while the date moves.
    alike = one.versions.preferred and other.versions.preferred
    # A failure that is put down to a package says nothing of versions until that package has changed.
    blamed = set(one.blamed) & set(other.blamed) & one.pins.packages.keys()
    unmoved = any(_feature_release(one, name) == _feature_release(other, name) for name in blamed)
    return far_apart and not alike and not unmoved and bool(moved - set(versions.BUILD_TOOLS))


def _feature_release(candidate: Candidate, package: str) -> tuple[int, ...] | None:
    """Return the first two numbers of a package's pinned version, which its bug-fix releases share."""
    version = version_of(candidate.pins.packages.get(package, "")) if candidate.pins else None
    return (version.major, version.minor) if version else None


@dataclass(frozen=True)
class VersionChoices:
    """Yields the versions to try on one Python. Each is chosen after the one before has been tried."""

    experiment: Experiment
    first: FirstRecipe
    # All the candidates so far, on any Python. The search adds to it.
    tried: Sequence[Candidate]

    def __iter__(self) -> Iterator[VersionChoice]:
        for choice in self._in_order():
            yield choice
            if self._are_useless():
                return

    @property
    def _python(self) -> str:
        return self.first.recipe.python

    @property
    def _fixed_at(self) -> datetime:
        return self.experiment.fetched.trees[Side.FIXED].time

    @property
    def _best(self) -> Candidate:
        return best_of(self.tried, self._python)

    def _in_order(self) -> Iterator[VersionChoice]:
        experiment, python, fixed_at = self.experiment, self._python, self._fixed_at
        curated, pinned_at = (
            experiment.fetched.curation.time,
            first_complete(self.first.harness_pins, experiment.index),
        )
        yield from from_a_like_case(experiment, self.first.recipe)
        preferred = versions.preferred(self.first.declarations, python, min(curated, fixed_at), pinned_at)
        yield from map(self._with_wheels, preferred)
        if self.first.declarations.preferred and self.first.harness_pins:  # one pin gives way before all do
            yield from self._hold_backs()
        # Pins that are requirements hold at every date, so none before them can resolve.
        since = pinned_at if not self.first.declarations.preferred else None
        yield from versions.first_dates(python, curated, fixed_at, since)
        if self._best.works:
            return
        if any(failure.absent for failure in self._best.failures):
            yield from versions.with_pytest_8(self._best.versions)
        later = versions.later_dates(python, fixed_at, since, experiment.options.today or now())
        yield from takewhile(lambda _: self.tried[-1].unresolvable, later)
        # Where a repair has helped, the harness's commands lack it and cannot work.
        wrong_python = any(cause.cause is CauseKind.PYTHON_VERSION for cause in self._best.causes)
        if python == experiment.case.python and self._best.recipe == self.first.recipe and not wrong_python:
            yield from working_environments(experiment, self.first.recipe)
        yield from self._hold_backs()
        if not any(cause.cause is CauseKind.PYTHON_VERSION for cause in self._best.causes):
            yield from versions.earlier_dates(
                python, fixed_at, dict.fromkeys(self.first.harness_pins, since) if since else {}
            )
        yield from self._hold_backs(for_any_failure=True)

    def _with_wheels(self, choice: VersionChoice) -> VersionChoice:
        """Move the project's own pins to releases that need no compiling. The harness's pins are kept."""
        files, date = self.experiment.index.files, choice.versions.date or now()
        moved = {
            name: nearest_with_a_wheel(version, files(name), self._python, date)
            for name, version in choice.versions.preferred.items()
            if name not in self.first.harness_pins
        }
        preferred = {**choice.versions.preferred, **moved}
        return replace(choice, versions=replace(choice.versions, preferred=preferred))

    def _are_useless(self) -> bool:
        """Whether each failure has survived a real change of versions, and no suspect is left to hold back."""
        best, stubborn = self._best, _survivors(self.tried)
        excused = {item.test for item in best.failing if item.cause.cause in NOT_ABOUT_VERSIONS}
        open_ones = [each for each in best.signatures if each not in stubborn and each.test not in excused]
        blames = any(cause.cause is CauseKind.UNPINNED_DEPENDENCY for cause in best.causes)
        on_first_python = self.tried[0].recipe.python == self._python
        if open_ones or not best.signatures or not best.reached.is_installed:
            return False
        return not (on_first_python and (blames or next(self._untried_hold_backs(), None)))

    def _hold_backs(self, *, for_any_failure: bool = False) -> Iterator[VersionChoice]:
        for _ in range(_MOST_HOLD_BACKS):
            if self._best.works or not (choice := next(self._untried_hold_backs(for_any_failure), None)):
                return
            yield choice

    def _untried_hold_backs(self, for_any_failure: bool = False) -> Iterator[VersionChoice]:
        """Yield the ways to hold back a suspect, unless the same failure has come with enough of its releases.

        A failure that the closest candidate has got past is mostly not worth mending.
        """
        tried = [each for each in self.tried if each.recipe.python == self._python]
        relevant = [each for each in tried if for_any_failure or each.signatures & self._best.signatures]
        for candidate, name in suspects(relevant):
            alike = (each for each in tried if each.pins and each.signatures == candidate.signatures)
            seen = {_feature_release(each, name) for each in alike}
            pinned = candidate.pins and candidate.pins.packages.get(name)
            if pinned and len(seen) < _MOST_FEATURE_RELEASES_OF_A_SUSPECT:
                releases = [
                    (file.version, file.uploaded)
                    for file in self.experiment.index.files(name)
                    if file.uploaded
                ]
                for choice in versions.held_back(candidate.versions, name, pinned, releases, self._fixed_at):
                    if all(choice.versions != other.versions for other in tried):
                        yield choice
