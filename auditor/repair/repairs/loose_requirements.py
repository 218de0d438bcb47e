"""Repair: unpin a test requirement that does not install or run, or do without it if it has no pin."""

from collections.abc import Iterator
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from auditor.declared.requirement import marker_applies, parse_requirement
from auditor.model.lock import Recipe
from auditor.model.project import Declared, RequirementKind
from auditor.repair.candidate import Candidate
from auditor.repair.repairs.interface import RecipeChange, RepairContext

_ALWAYS_NEEDED = ("pip", "setuptools", "wheel", "pytest")


def propose(candidate: Candidate, context: RepairContext) -> Iterator[RecipeChange]:
    """Loosen each package that the failure names, except the project's own dependencies."""
    own = _own_dependencies(candidate, context)
    for name in _named(candidate):
        if name not in own:
            yield from _loosened(candidate.recipe, name)


def for_harness_pins(candidate: Candidate, context: RepairContext) -> Iterator[RecipeChange]:
    """Loosen a pin of the harness's that does not install, since no other date would move it.

    One of the project's own dependencies is loosened only as far as the project allows.
    """
    recipe, pins, own = candidate.recipe, context.first.harness_pins, _own_dependencies(candidate, context)
    resolved = candidate.pins.packages if candidate.pins else {}
    # A pin that the recipe has left out already cannot be loosened, but the package that needs it can.
    asked = {item.name for item in recipe.requirements} | own.keys()
    named = (name for name in _named(candidate) if name in pins and name in asked)
    name = next((name for name in named if resolved.get(name, pins[name]) == pins[name]), "")
    if name in own:
        others = (item for item in recipe.requirements if item.name != name)
        stated = Declared(own[name], "project dependencies", kind=RequirementKind.PROJECT)
        yield RecipeChange(
            f"unpinning {name}", replace(_not_overridden(recipe, name), requirements=(*others, stated))
        )
    elif name:
        yield from _loosened(recipe, name)


def _named(candidate: Candidate) -> list[str]:
    subjects = (cause.subject for cause in candidate.causes if cause.subject)
    names = (*subjects, *candidate.unbuildable, *candidate.dependents_of_unavailable)
    return [canonicalize_name(name) for name in names]


def _own_dependencies(candidate: Candidate, context: RepairContext) -> dict[str, str]:
    declared = filter(None, map(parse_requirement, context.metadata.requires))
    applying = (each for each in declared if marker_applies(each.marker, candidate.recipe.python))
    return {canonicalize_name(each.name): str(each).partition(";")[0] for each in applying}


def _not_overridden(recipe: Recipe, name: str) -> Recipe:
    kept = (line for line in recipe.overriding if canonicalize_name(Requirement(line).name) != name)
    return replace(recipe, overriding=tuple(kept))


def _loosened(recipe: Recipe, name: str) -> Iterator[RecipeChange]:
    asked = [item for item in recipe.requirements if item.name == name]
    others = tuple(item for item in recipe.requirements if item.name != name)
    if pinned := [
        item for item in asked if (parsed := Requirement(item.requirement)).specifier or parsed.url
    ]:
        changed = replace(_not_overridden(recipe, name), requirements=(*others, pinned[0].unpinned()))
        yield RecipeChange(f"unpinning {name}", changed)
    elif asked and name not in _ALWAYS_NEEDED:
        yield RecipeChange(f"doing without {name}", replace(recipe, requirements=others))
