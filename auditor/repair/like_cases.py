"""Starting from the lock of another case that has the same environment."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from auditor.experiment.interface import Experiment
from auditor.experiment.lockfile import requirements_input
from auditor.model.errors import Damaged
from auditor.model.lock import Lock, Recipe
from auditor.model.project import RequirementKind
from auditor.repair.versions import VersionChoice


def from_a_like_case(experiment: Experiment, recipe: Recipe) -> Iterator[VersionChoice]:
    """Yield that lock's versions, and what it made of the harness's requirements. The project's stay this tree's."""
    if lock := next((each for each in _locks(experiment) if each.recipe.python == recipe.python), None):
        own = [item for item in recipe.requirements if item.kind is not RequirementKind.HARNESS]
        stated = [item for item in lock.recipe.requirements if item.kind is RequirementKind.HARNESS]
        origin = f"the lock of {lock.case}"
        versions = replace(lock.versions, preferred=lock.pins.packages, preferred_origin=origin)
        yield VersionChoice(
            f"the versions in {origin}", versions, (*stated, *own), lock.recipe.overriding, lock
        )


def is_resolved_by(recipe: Recipe, lock: Lock) -> bool:
    """Return whether the recipe asks for the same packages as the lock's did, and admits the versions that it pins."""
    ours, theirs = (
        [Requirement(line) for line in requirements_input(each).splitlines()]
        for each in (recipe, lock.recipe)
    )
    pinned = lock.pins.packages
    return (recipe.indexes, _packages(ours)) == (lock.recipe.indexes, _packages(theirs)) and all(
        each in theirs or (version and each.specifier.contains(version, prereleases=True))
        for each in ours
        for version in [pinned.get(canonicalize_name(each.name))]
    )


def _packages(requirements: Iterable[Requirement]) -> set[object]:
    return {
        (canonicalize_name(each.name), frozenset(each.extras), each.url, each.marker) for each in requirements
    }


def _locks(experiment: Experiment) -> Iterator[Lock]:
    for name in experiment.case.alike:
        with suppress(Damaged):  # that case's own audit will say so
            if found := experiment.locks.find(experiment.case.harness, name, experiment.platform):
                yield found[0]
