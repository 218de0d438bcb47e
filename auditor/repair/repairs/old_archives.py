"""Repair: resolve and install the packages with pip, where uv refuses a source archive that pip can read."""

import re
from collections.abc import Iterator
from dataclasses import replace

from auditor.repair.candidate import Candidate
from auditor.repair.repairs.interface import RecipeChange, RepairContext

# uv takes no archive with a name such as `.tar.bz2`, and none that holds a file with an unusual name.
_REFUSED_BY_UV = re.compile(r"non-PEP\s+625-compliant\s+source|Failed to extract archive")


def propose(candidate: Candidate, _context: RepairContext) -> Iterator[RecipeChange]:
    if _REFUSED_BY_UV.search(candidate.failure_text):
        changed = replace(candidate.recipe, packages_need_pip=True)
        yield RecipeChange("installing the packages with pip", changed, tentative=True, subject="pip")
