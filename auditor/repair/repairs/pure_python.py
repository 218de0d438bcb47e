"""Repair: build the project without its compiled extensions, where its `setup.py` offers that."""

import re
from collections.abc import Iterator
from dataclasses import replace

from auditor.declared.reader import TreeReader
from auditor.ecosystem.paths import is_compiled
from auditor.ecosystem.variable_reads import variables_read
from auditor.model.case import Side
from auditor.model.text import some
from auditor.repair.candidate import Candidate, Stage
from auditor.repair.repairs.interface import RecipeChange, RepairContext

_TURNS_OFF = re.compile(
    r"(?:^|_)(?:PURE(?:_?PYTHON)?$|(?:NO|DISABLE|SKIP|WITHOUT)_(?:\w+_)?(?:C?EXT(?:ENSIONS?)?|SPEEDUPS|CYTHON)$)"
)


def switches_in(setup: str) -> list[str]:
    """Return the variables that a `setup.py` reads and whose names say that they turn its extensions off."""
    return [name for name in variables_read(setup.encode()) if _TURNS_OFF.search(name)]


def propose(candidate: Candidate, context: RepairContext) -> Iterator[RecipeChange]:
    """Propose it where the install fails, unless the fix changes code that would then go untested."""
    recipe, trees = candidate.recipe, context.fetched.trees
    differing = trees[Side.FIXED].paths.items() ^ trees[Side.VULNERABLE].paths.items()
    if candidate.reached is not Stage.INSTALL or any(is_compiled(path) for path, _ in differing):
        return
    names = switches_in(TreeReader(trees[Side.FIXED]).text("setup.py"))
    if variables := {name: "1" for name in names if name not in recipe.build_variables}:
        # The project's tests often read the same variable, to skip those that need the extensions.
        changed = replace(
            recipe,
            build_variables={**recipe.build_variables, **variables},
            test_variables={**recipe.test_variables, **variables},
        )
        label = f"building without the project's extensions, by setting {some(list(variables))}"
        yield RecipeChange(label, changed, tentative=True, subject="compiled extensions")
