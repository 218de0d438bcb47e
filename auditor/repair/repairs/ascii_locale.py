"""Repair: run the tests in the C locale, where a bug that depends on the default encoding shows."""

import re
from collections.abc import Iterator
from dataclasses import replace

from auditor.judging.fix_lines import FixedFile
from auditor.model.case import Side
from auditor.repair.candidate import Candidate
from auditor.repair.repairs.interface import RecipeChange, RepairContext

# From 3.7 on, Python replaces the C locale's ASCII with UTF-8 unless it is told not to.
_ASCII = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
_NAMES_AN_ENCODING = re.compile(rb"(?i)encoding\b|utf[-_]?8|\.(en|de)code\(")


def propose(candidate: Candidate, context: RepairContext) -> Iterator[RecipeChange]:
    """Propose it where the tests pass on both trees, and the fix adds a line about an encoding."""
    recipe, trees = candidate.recipe, context.fetched.trees
    if "LC_ALL" in recipe.test_variables or all(
        each.symptom.kind != "no_flip" for each in candidate.signatures
    ):
        return
    files = (
        FixedFile(path, trees[Side.VULNERABLE].read(path), trees[Side.FIXED].read(path))
        for path in context.fetched.change.source_files
    )
    added = (file.new_lines[number - 1] for file in files for number in file.added_lines)
    if any(map(_NAMES_AN_ENCODING.search, added)):
        changed = replace(recipe, test_variables={**recipe.test_variables, **_ASCII})
        yield RecipeChange(
            "running the tests in the C locale", changed, tentative=True, subject="the C locale"
        )
