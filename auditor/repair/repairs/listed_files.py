"""Repair: drop the files that the harness passes to pytest and that are not the project's tests."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath

from auditor.ecosystem.paths import folders_of_tests, is_aside, named_like_tests
from auditor.experiment.runners import runner_for
from auditor.experiment.symptoms import FIXED_SIDE
from auditor.judging import code
from auditor.judging.change import is_test_file
from auditor.model.case import Side
from auditor.model.cause import CauseKind
from auditor.model.outcomes import Outcomes, file_of, holds
from auditor.model.text import count
from auditor.repair.candidate import Candidate
from auditor.repair.repairs.interface import RecipeChange, RepairContext

_FRAMEWORK = re.compile(rb"(?m)^(import|from) (pytest|unittest|django\.test)\b")
_TEST_CLASS = re.compile(rb"(?m)^class .*Test")
_NO_FIXTURE = re.compile(r"fixture '\w+' not found")


def drop_failing(candidate: Candidate, context: RepairContext) -> Iterator[RecipeChange]:
    """Drop the stray files if one of them fails, or makes other tests run twice."""
    listed, kinds = _ListedFiles(candidate, context), {item.cause.cause for item in candidate.failing}
    if any(listed.is_stray(path) for path in listed.failing):
        yield from listed.dropping(listed.strays)
    # Before pytest 8, a listed `__init__.py` collects tests of its package, which then run twice.
    if candidate.doubled and kinds & {CauseKind.UNKNOWN, CauseKind.TIMEOUT}:
        yield from listed.dropping([*listed.strays, *listed.packages])


def drop_suspected(candidate: Candidate, context: RepairContext) -> Iterator[RecipeChange]:
    """Drop the files that the project tells pytest to ignore, or strays that may upset other tests."""
    listed = _ListedFiles(candidate, context)
    # pytest collects a file that it is given by name, whatever the project has told it to ignore.
    if any(map(listed.is_ignored, listed.failing)):
        yield from listed.dropping([path for path in listed.files if listed.is_ignored(path)])
    # Importing an example can break the tests that come after it, or the whole run.
    whole_run = any(not item.test for item in candidate.failing) and not candidate.blames_python
    if whole_run or (candidate.is_unexplained and any(map(listed.is_foreign, listed.files))):
        yield from listed.dropping(listed.strays)


def _file(outcomes: Outcomes, test: str) -> str:
    return file_of(outcomes.in_tree(test))


def _is_conftest(path: str) -> bool:
    return PurePosixPath(path).name == "conftest.py"


class _ListedFiles:
    """The files that the harness passes to pytest, and which of them are not the project's tests."""

    def __init__(self, candidate: Candidate, context: RepairContext) -> None:
        self.candidate, self.context, self.recipe = candidate, context, candidate.recipe
        self.fetched = fetched = context.fetched
        self.tree = fetched.trees[Side.FIXED]
        self.folders = folders_of_tests(self.tree.paths)
        self.outcomes = outcomes = [candidate.cell.outcomes(phase) for phase in FIXED_SIDE]
        failures = [
            (each, run) for each in outcomes for run in each.failures if run.id in candidate.failing_tests
        ]
        unloaded = {_file(each, path) for each in outcomes for path in each.loading}
        self.failing = ({_file(each, run.id) for each, run in failures} | unloaded) & set(self.files)
        self.broken = {_file(each, run.id) for each, run in failures if run.id in each.collectors} | unloaded
        # pytest takes the parameters of a helper that is named like a test for fixtures.
        unexplained = {item.test for item in candidate.failing if item.cause.cause is CauseKind.UNKNOWN}
        helpers = {run.id for _, run in failures if _NO_FIXTURE.search(run.detail)} & unexplained
        self.with_tests = {
            _file(each, test) for each in outcomes for test in each.collected if test not in helpers
        }
        self.of_helpers = {
            _file(each, run.id) for each, run in failures if run.id in helpers
        } - self.with_tests
        own = (*fetched.change.test_files, *fetched.overlays[Side.FIXED].files)
        self.home = {path.partition("/")[0] for path in own} | {"src", "lib", *fetched.change.own_modules}
        self.home |= {folder[:-1] for folder in self.folders if folder.count("/") == 1}

    @cached_property
    def _collected(self) -> set[str]:
        """The files in which pytest finds or tries to find tests when the project's configuration alone guides it."""
        root = next((each.root for each in self.outcomes if each.root != "."), ".")
        found = self.context.collected_by_project(self.candidate, root)
        return {_file(found, test) for test in (*found.collected, *found.deselected, *found.collectors)}

    def is_ignored(self, path: str) -> bool:
        """Whether pytest passes over a file of tests when it collects the others by itself."""
        if (
            path in self.fetched.security_files
            or not named_like_tests(path)
            or path not in self.with_tests | self.broken
        ):
            return False
        # A `testpaths` that misses the fix's own tests is not how the project runs them.
        fix_is_seen = any(
            holds(each, file) for file in self.fetched.security_files for each in self._collected
        )
        return fix_is_seen and not any(holds(each, path) for each in self._collected)

    def is_foreign(self, path: str) -> bool:
        """Whether a file belongs to the examples, the tooling, or another project in the repository."""
        return is_aside(path) or ("/" in path and path.partition("/")[0] not in self.home)

    @cached_property
    def files(self) -> list[str]:
        if not runner_for(self.fetched.case.scope).takes_files:
            return []
        listed = dict.fromkeys((*self.fetched.security_files, *(self.fetched.case.suite.files or ())))
        kept = {*self.fetched.overlays[Side.FIXED].files, *self.recipe.dropped_files}
        return [path for path in listed if path in self.tree.paths and path not in kept]

    @cached_property
    def strays(self) -> list[str]:
        return list(filter(self.is_stray, self.files))

    @property
    def packages(self) -> list[str]:
        """The `__init__.py` files that hold no test and are not strays."""
        inits = (path for path in self.files if path.endswith("/__init__.py"))
        return [path for path in inits if path not in self.with_tests and path not in self.strays]

    def is_stray(self, path: str) -> bool:
        """Whether a listed file is foreign, or has no tests of its own and is not needed beside those that do."""
        if self.is_foreign(path):
            return True
        source = self.tree.read(path) or b""
        # pytest loads a conftest.py by itself, and two of them that are named to it may collide.
        if _is_conftest(path) and any(map(_is_conftest, self.broken)):
            return True
        if path in self.broken and not (code.tests_in(code.parse(source)) or _TEST_CLASS.search(source)):
            return True
        if named_like_tests(path):
            return False
        # Where the tests have a folder, this is the project's own code, with a function named like a test.
        apart = self.folders and not path.startswith(self.folders) and path not in self.fetched.security_files
        if path in self.of_helpers or (apart and not _FRAMEWORK.search(source)):
            return not (path in self.with_tests | self.of_helpers and path in self._collected)
        harmless = path.startswith(self.folders) and path.endswith(("/__init__.py", "/conftest.py"))
        # The harness overlays what it lists, so a changed helper stays unless it is in the way.
        needed = path in self.fetched.security_files and path not in self.broken
        return not (
            harmless or needed or path in self.with_tests or is_test_file(path, self.tree, self.folders)
        )

    def dropping(self, files: Sequence[str]) -> Iterator[RecipeChange]:
        """Yield the recipe without these files. One that the security tests may need is still overlaid."""
        if files:
            recipe, security = self.recipe, self.fetched.security_files
            data = (
                *recipe.data_files,
                *(path for path in files if path in security and path.startswith(self.folders)),
            )
            dropped = tuple(sorted({*recipe.dropped_files, *files}))
            label = f"dropping {count(len(files), 'listed file')} that the project does not run as tests"
            yield RecipeChange(label, replace(recipe, dropped_files=dropped, data_files=data))
