"""Repair: make an old project's editable install without the import hook that setuptools has used since version 64.

The hook finds modules that a path entry would not, such as `package.` with a final dot. A project from before it
meets it only because a lock takes later build tools.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from packaging.version import Version

from auditor.repair.candidate import Candidate
from auditor.repair.repairs.interface import RecipeChange, RepairContext

_FIRST_WITH_HOOK = Version("64")
_PATH_ENTRY = "--config-settings=editable_mode=compat"
# A module that should not have been found may fail only when it is used, far from its import.
_ABOUT_IMPORTS = re.compile(r"import_module|__import__|find_spec|pkgutil|ImportError|Error: module '")


def propose(candidate: Candidate, _context: RepairContext) -> Iterator[RecipeChange]:
    recipe, setuptools = candidate.recipe, candidate.pins and candidate.pins.packages.get("setuptools")
    from_later = "setuptools" in candidate.versions.dates and "setuptools" not in candidate.versions.held_back
    has_hook = (
        setuptools and Version(setuptools) >= _FIRST_WITH_HOOK and _PATH_ENTRY not in recipe.build_flags
    )
    about_imports = candidate.is_unexplained and any(map(_ABOUT_IMPORTS.search, candidate.tracebacks))
    if from_later and has_hook and about_imports:
        changed = replace(recipe, build_flags=(*recipe.build_flags, _PATH_ENTRY))
        yield RecipeChange("installing the project without setuptools' import hook", changed, tentative=True)
