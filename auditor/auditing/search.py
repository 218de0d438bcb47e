"""The search for a lock. A candidate is a hypothesis until all the phases have passed in it."""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from packaging.utils import canonicalize_name

from auditor.auditing.job import Job
from auditor.auditing.resolving import project_metadata
from auditor.auditing.selections import harness_dropped
from auditor.auditing.trials import STAGES, UNMENDABLE, Trial, Trials
from auditor.judging import code
from auditor.judging.change import is_test_file
from auditor.judging.oracle import skipped_new_tests
from auditor.judging.passes import passes_of
from auditor.locking import candidates, mends
from auditor.locking.candidates import Rung
from auditor.locking.declared.requirement import admits, holds, parse_requirement
from auditor.locking.mends import Mend
from auditor.locking.recipes import Start, first_recipe
from auditor.model.case import Phase, Side
from auditor.model.cause import CauseKind
from auditor.model.lock import Recipe
from auditor.model.paths import folders_of_tests, is_aside

TIME_BUDGET = 3600
_MOST_HOLD_BACKS = 4
_MOST_RELAXATIONS = 4


class _Done(Exception):
    """The search has its answer, has used its budget, or has met what no package can mend."""


@dataclass(frozen=True)
class Found:
    """`best` works, or else is the closest that the search came."""

    best: Trial
    trials: Trials
    notes: tuple[str, ...]


class Search:
    def __init__(self, job: Job) -> None:
        self.job, self.subject = job, job.subject
        self.trials = Trials(job)
        self.fixed_at = self.subject.trees[Side.FIXED].time
        self.deadline = time.monotonic() + TIME_BUDGET
        self.start = self._start(job.case.python)
        self.recipe = self.start.recipe

    def run(self) -> Found:
        stated, first = self.job.case.python, self.start
        others = candidates.pythons_of_the_time(
            stated, self.fixed_at, first.declarations.pythons, first.metadata.requires_python
        )
        try:
            if admits(first.metadata.requires_python, stated) or not others:
                self._on_this_python()
            for python in others:
                self._switch_to(python)
                self._on_this_python()
        except _Done:
            pass
        best = self._best()
        if best.works:
            best = self._win_back(self._steadied(best))
        return Found(best, self.trials, first.declarations.notes)

    def _start(self, python: str) -> Start:
        subject = self.subject
        metadata = project_metadata(self.job, "declared", python)
        files = (
            *subject.security_files,
            *(subject.case.suite.files or folders_of_tests(subject.trees[Side.FIXED].paths)),
        )
        return first_recipe(subject.case, python, subject.trees, metadata, files, subject.missing_data)

    def _switch_to(self, python: str) -> None:
        dropped, self.start = self.recipe.dropped_files, self._start(python)
        self.recipe = replace(self.start.recipe, dropped_files=dropped)

    def _best(self, python: str | None = None) -> Trial:
        tried = [trial for trial in self.trials.tried if python in (None, trial.recipe.python)]
        # Of equals, the one that got furthest, and then the first.
        return max(tried, key=lambda trial: (trial.merit, STAGES.index(trial.reached)))

    def _on_this_python(self) -> None:
        python = self.recipe.python
        prefix = f"Python {python}, " if python != self.job.case.python else ""
        for rung in self._rungs(python):
            self._climb(replace(rung, label=prefix + rung.label))
        for _ in range(_MOST_RELAXATIONS):
            last = (
                self._best(python) if self._best(python).reached not in STAGES[:2] else self.trials.tried[-1]
            )
            if not (mend := self._relaxation(last)):
                return
            self.recipe = mend.recipe
            self._climb(Rung(prefix + mend.label, last.versions))

    def _rungs(self, python: str) -> Iterator[Rung]:
        """Each is chosen after the one before it has been tried."""
        yield from candidates.first_rungs(
            self.start.declarations, python, self.subject.curation.time, self.fixed_at
        )
        for _ in range(_MOST_HOLD_BACKS):
            if not (rung := next(self._hold_backs(python), None)):
                break
            yield rung
        if not any(cause.cause is CauseKind.PYTHON_VERSION for cause in self._best(python).causes):
            yield from candidates.earlier_rungs(python, self.fixed_at)

    def _climb(self, rung: Rung) -> None:
        """Try these versions, and again for as long as the failure suggests a change to the recipe."""
        label = rung.label
        while True:
            if self._spent():
                raise _Done
            trial = self.trials.attempt(label, self.recipe, rung.versions)
            if trial.works:
                raise _Done
            if not (mend := self._mend(trial)):
                break
            label, self.recipe = mend.label, mend.recipe
        if trial.reached == "suite" and all(item.cause.cause in UNMENDABLE for item in trial.failing):
            raise _Done

    def _spent(self) -> bool:
        over = self.trials.installs >= self.job.services.options.attempts or time.monotonic() > self.deadline
        return over and bool(self.trials.tried)

    def _mend(self, trial: Trial) -> Mend | None:
        if not trial.pins or trial.reached == "install":
            return None
        recipe, declarations, installed = trial.recipe, self.start.declarations, trial.pins.packages
        strays = self._stray_files(trial)
        stray_fails = any((item.test or "").partition("::")[0] in strays for item in trial.failing)
        missing = [
            item.cause.subject
            for item in trial.failing
            if item.cause.cause is CauseKind.MISSING_TEST_EXTRAS and item.cause.subject
            if (item.test or "").partition("::")[0] not in strays
        ]
        skips = skipped_new_tests(passes_of(trial.cell.observed, Phase.POST_FIX), self.subject.change)
        named = [
            word
            for skip in skips
            for word in re.findall(r"[A-Za-z][\w.-]*\w", skip.detail.strip().split("\n")[-1])
        ]
        quoted = [word for skip in skips for word in re.findall(r"(?:import|named) '([\w.]+)'", skip.detail)]
        unexplained = any(item.cause.cause is CauseKind.UNKNOWN for item in trial.failing) and any(
            map(is_aside, strays)
        )
        options: tuple[Callable[[], Mend | None], ...] = (
            lambda: mends.without_files(recipe, strays if stray_fails else []),
            lambda: mends.with_packages(recipe, declarations, [*missing, *quoted], installed),
            lambda: mends.with_packages(recipe, declarations, named, installed, infer=False),
            lambda: mends.as_in_ci(recipe, trial.tracebacks),
            lambda: mends.with_exclusions(recipe, trial.exclusions),
            # Importing an example can break the tests that come after it, or the whole run.
            lambda: mends.without_files(
                recipe, strays if unexplained or any(not item.test for item in trial.failing) else []
            ),
        )
        return next(filter(None, (option() for option in options)), None)

    def _stray_files(self, trial: Trial) -> list[str]:
        """What the harness passes to pytest although it is not among the project's tests."""
        tree = self.subject.trees[Side.FIXED]
        folders = folders_of_tests(tree.paths)
        outcomes = [trial.cell.outcomes(phase) for phase in (Phase.POST_FIX, Phase.SUITE)]
        with_tests = {test.partition("::")[0] for each in outcomes for test in each.collected}
        broken = {run.id for each in outcomes for run in each.collectors.values() if run.outcome.failed}
        overlaid = self.subject.overlays[Side.FIXED].files

        def is_stray(path: str) -> bool:
            if path not in tree.paths or path in overlaid or path in trial.recipe.dropped_files:
                return False
            if is_aside(path) or (
                path in broken
                and not code.tests_in(code.parse(tree.read(path)))
                and b"Test" not in (tree.read(path) or b"")
            ):
                return True
            harmless = path.startswith(folders) and path.endswith(("/__init__.py", "/conftest.py"))
            return not (harmless or path in with_tests or is_test_file(path, tree, folders))

        return list(
            filter(
                is_stray, dict.fromkeys((*self.subject.security_files, *(self.job.case.suite.files or ())))
            )
        )

    def _hold_backs(self, python: str) -> Iterator[Rung]:
        """Untried ones, from the best trial down: first the packages that a cause blames, then those that
        an unexplained failure came out of. A guess does no harm here, since the phases will test it."""
        trials = [trial for trial in reversed(self.trials.tried) if trial.recipe.python == python]
        trials.sort(key=lambda trial: trial.merit, reverse=True)
        suspects = [(trial, name) for trial in trials for name in trial.blamed]
        suspects += [(trial, name) for trial in trials for name in trial.on_the_stack]
        for trial, name in suspects:
            if trial.pins and name in trial.pins.packages:
                files = self.job.services.index.files(name)
                releases = [(file.version, file.uploaded) for file in files if file.uploaded]
                rung = candidates.held_back(trial.versions, name, trial.pins.packages[name], releases)
                if rung and all(rung.versions != other.versions for other in trials):
                    yield rung

    def _relaxation(self, trial: Trial) -> Mend | None:
        declared = filter(None, map(parse_requirement, self.start.metadata.requires))
        needed = {canonicalize_name(each.name) for each in declared if holds(each.marker, self.recipe.python)}
        subjects = (cause.subject for cause in trial.causes if cause.subject)
        return next(filter(None, (mends.relaxed(self.recipe, subject, needed) for subject in subjects)), None)

    def _steadied(self, best: Trial) -> Trial:
        """A deadline that passed on a retry, or failed on the vulnerable side only, will strike again."""
        mend = mends.as_in_ci(best.recipe, best.tracebacks)
        trial = self.trials.attempt(mend.label, mend.recipe, best.versions) if mend else best
        return trial if trial.works else best

    def _win_back(self, best: Trial) -> Trial:
        """Run what the harness leaves out. What still fails and may not be excluded stays left out."""
        case, restored = self.job.case, tuple(harness_dropped(self.subject, best.recipe))
        left_out = {
            test
            for item in best.cell.judgement.findings
            if item.code.startswith("harness_")
            for test in item.tests
        }
        if not left_out:
            return best
        kept: list[str] = []

        def recipe_of(recipe: Recipe) -> Recipe:
            tests = [test for test in kept if "::" in test]
            return replace(
                recipe,
                security_command=mends.deselecting_only(case.security.command, tests),
                suite_command=mends.deselecting_only(case.suite.command, tests),
                restored_files=tuple(path for path in restored if path not in kept),
            )

        label, recipe = "winning back the tests that the harness leaves out", recipe_of(best.recipe)
        while not self._spent():
            trial = self.trials.attempt(label, recipe, best.versions)
            if trial.works:
                return trial
            failing = {item.test or "" for item in trial.failing}
            still = {test if test in left_out else test.partition("::")[0] for test in failing} & left_out
            if mend := self._mend(trial):
                label, recipe = mend.label, mend.recipe
            elif still - set(kept):
                kept = sorted({*kept, *still})
                label, recipe = "leaving out, as the harness does, those that still fail", recipe_of(recipe)
            else:
                break
        return best
