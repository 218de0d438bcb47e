"""The tentative repairs that have helped, and the smaller recipes that show whether each is still needed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from auditor.experiment.symptoms import FIXED_SIDE
from auditor.model.lock import ProvenRepair, Recipe, RepairKind
from auditor.model.outcomes import file_of
from auditor.model.text import some
from auditor.repair.candidate import Candidate
from auditor.repair.repairs.interface import RecipeChange

# The fields of a recipe to which tentative repairs add.
_KINDS = {
    "system_packages": RepairKind.SYSTEM_PACKAGES,
    "services": RepairKind.SERVICE,
    "setup_steps": RepairKind.SETUP_STEPS,
    "preparation": RepairKind.SUBMODULES,
    "test_variables": RepairKind.VARIABLES,
    "build_variables": RepairKind.VARIABLES,
    "clock": RepairKind.CLOCK,
    "build_flags": RepairKind.INSTALLER,
    "needs_pip": RepairKind.INSTALLER,
    "packages_need_pip": RepairKind.INSTALLER,
}
# The words for the fields whose value is not a name.
_WORDS = {
    "clock": "the clock",
    "needs_pip": "pip for the project",
    "packages_need_pip": "pip for the packages",
}
# A repair with more parts than this is taken away kind by kind, since each try may run the whole suite.
_MOST_PARTS = 4


@dataclass(frozen=True)
class _Part:
    """One thing in a field of a recipe. Its name is that of a package, a service, a variable or a step."""

    field: str
    name: str

    @property
    def kind(self) -> RepairKind:
        return RepairKind.PLUGINS_OFF if self.name == "PYTEST_ADDOPTS" else _KINDS[self.field]


def _name(item: Any) -> str:
    return str(getattr(item, "name", item))


def _parts(recipe: Recipe) -> list[_Part]:
    values = {name: getattr(recipe, name) for name in _KINDS}
    return [
        _Part(name, _name(item))
        for name, value in values.items()
        for item in (value if isinstance(value, tuple | Mapping) else filter(None, [value]))
    ]


def _without(recipe: Recipe, parts: list[_Part]) -> Recipe:
    for part in parts:
        value = getattr(recipe, part.field)
        smaller: Any = getattr(Recipe("", "", ()), part.field)
        if isinstance(value, Mapping):
            smaller = {name: each for name, each in value.items() if name != part.name}
        elif isinstance(value, tuple):
            smaller = tuple(item for item in value if _name(item) != part.name)
        recipe = replace(recipe, **{part.field: smaller})
    return recipe


@dataclass(frozen=True)
class _Kept:
    change: RecipeChange
    before: Candidate
    after: Candidate

    @property
    def changed_tests(self) -> list[str]:
        return sorted({each.test or "" for each in self.before.signatures - self.after.signatures})

    def parts_in(self, recipe: Recipe) -> list[_Part]:
        added = set(_parts(self.change.recipe)) - set(_parts(self.before.recipe))
        return [part for part in _parts(recipe) if part in added]

    def groups_in(self, recipe: Recipe) -> list[list[_Part]]:
        """Return the sets of parts that can be taken away together. A repair with a subject is one whole."""
        parts = self.parts_in(recipe)
        if self.change.subject:
            return [parts] if parts else []
        if len(parts) <= _MOST_PARTS:
            return [[part] for part in parts]
        return list(filter(None, ([part for part in parts if part.field == name] for name in _KINDS)))


@dataclass
class ProvenRepairs:
    """The tentative repairs of one search that changed a failure."""

    _kept: list[_Kept] = field(default_factory=list)

    def keep(self, change: RecipeChange, before: Candidate, after: Candidate) -> None:
        self._kept.append(_Kept(change, before, after))

    def smaller(self, best: Candidate) -> Iterator[tuple[str, Recipe]]:
        """Yield each recipe that lacks one part of a repair, unless the search has seen that it is needed."""
        for kept in self._kept:
            groups = kept.groups_in(best.recipe)
            still_failing = {each.test or "" for each in kept.after.signatures}
            settled = kept.after.versions == best.versions and set(kept.changed_tests) - still_failing
            for group in [] if settled and len(groups) == 1 else groups:
                yield f"doing without {_words(group)}", _without(best.recipe, group)

    def of(self, best: Candidate) -> tuple[ProvenRepair, ...]:
        """Describe the repairs that a working candidate still has, with the tests that each mended."""
        passed = {test for phase in FIXED_SIDE for test in best.cell.outcomes(phase).passed}
        mended = {"", *passed, *(file_of(test) for test in passed)}
        found = []
        for kept in self._kept:
            parts, tests = (
                kept.parts_in(best.recipe),
                tuple(test for test in kept.changed_tests if test in mended),
            )
            for kind in dict.fromkeys(part.kind for part in parts):
                own = [part for part in parts if part.kind is kind]
                subject = None if kind is RepairKind.CLOCK else kept.change.subject or _words(own)
                found.append(ProvenRepair(kind, subject, tests))
        return tuple(found)


def _words(parts: list[_Part]) -> str:
    return some([_WORDS.get(part.field) or _first_command(part.name) for part in parts])


def _first_command(script: str) -> str:
    """Return the line by which a person knows a step: the first that is neither a comment nor a shell option."""
    lines = script.split("\n")
    return next((line for line in lines if line.strip() and not line.startswith(("#", "set -"))), lines[0])
