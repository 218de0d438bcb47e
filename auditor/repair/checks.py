"""Trying candidates for a lock, each by its cheapest check first."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from auditor.experiment.cell import Cell
from auditor.experiment.installs.pins import Resolution
from auditor.experiment.interface import Experiment
from auditor.experiment.lockfile import requirements_input
from auditor.experiment.phases import Phases
from auditor.experiment.spec import EnvironmentSpec
from auditor.judging.failures import Failing
from auditor.model.case import Environment, Phase
from auditor.model.cause import Cause, CauseKind
from auditor.model.findings import finding
from auditor.model.keys import key_of
from auditor.model.lock import Pins, Recipe, Versions
from auditor.model.record import Attempt
from auditor.model.text import some
from auditor.repair.candidate import NOT_ABOUT_VERSIONS, Candidate, Stage
from auditor.repair.repairs.exclusions import EXCLUDABLE_CAUSES, find_excludable, is_old, may_exclude
from auditor.reports.text import cause_words

TIME_BUDGET = 3600
_MAY_BE_CHANCE = (CauseKind.UNKNOWN, CauseKind.TIMEOUT)
# A candidate that passes a quick install is then installed cleanly too, so that pays only if most fail.
_FAILURES_BEFORE_SCREENING = 2
_SCREENED = (Stage.EARLIER_FAILURES, Stage.POST_FIX, Stage.SUITE)


@dataclass
class Checker:
    """Tries candidates, and remembers them so that none is installed twice without reason."""

    experiment: Experiment
    attempts: list[Attempt] = field(default_factory=list)
    tried: list[Candidate] = field(default_factory=list)
    installs: int = 0
    started: float = field(default_factory=time.monotonic)
    _resolved: dict[str, Resolution] = field(default_factory=dict)
    _has_waited_longer: bool = False
    # Whether a test needs more than the search's own limit, and so gets that of its phase.
    _has_slow_test: bool = False

    @property
    def is_spent(self) -> bool:
        """Whether the search has used up its installs or its time."""
        over = (
            self.installs >= self.experiment.options.attempts or time.monotonic() - self.started > TIME_BUDGET
        )
        return over and bool(self.tried)

    @property
    def phase_timeout(self) -> int:
        return self.experiment.options.phase_timeout(self.experiment.case)

    @property
    def _test_timeout(self) -> int:
        return self.phase_timeout if self._has_slow_test else self.experiment.options.test_timeout

    def wait_longer(self, candidate: Candidate) -> Candidate | None:
        """Try a candidate again if the search's own limit for a test is all that stopped it. This is done once."""
        stopped = all(item.test and item.cause.cause is CauseKind.TIMEOUT for item in candidate.failing)
        may_try = self._test_timeout < self.phase_timeout and not (self._has_waited_longer or self.is_spent)
        steps = (seen.run.step for seen in candidate.cell.observed if seen.run.phase is not Phase.PRE_FIX)
        early = any(step.timed_out and step.seconds < self.phase_timeout for step in steps)
        if not (may_try and candidate.failing and stopped and early):
            return None
        for old in self._with_pins(candidate.pins, candidate.recipe.python):
            self.set_aside(old)
        self._has_waited_longer = self._has_slow_test = True
        label = f"once more, allowing a test up to {self.phase_timeout} s"
        longer = self.attempt(label, candidate.recipe, candidate.versions)
        self._has_slow_test = longer.improves_on(candidate)
        return longer

    def set_aside(self, candidate: Candidate) -> None:
        """Forget a candidate, so that the search neither follows its failures nor takes it as already tried."""
        self.tried[:] = [old for old in self.tried if old is not candidate]

    def remember(self, recipe: Recipe, versions: Versions, resolution: Resolution) -> None:
        """Keep pins for every later candidate that has these requirements and versions."""
        if resolution.pins:
            self._resolved[_resolver_input(recipe, versions)] = resolution

    def attempt(self, description: str, recipe: Recipe, versions: Versions) -> Candidate:
        """Try a recipe at these versions, and record the attempt."""
        label, started = f"attempt-{len(self.attempts) + 1}", time.monotonic()
        tell, title = self.experiment.progress.notice, f"{self.experiment.case.id} {label}"
        installs = f"{self.installs} of {self.experiment.options.attempts} installs"
        minutes = f"{(started - self.started) // 60:.0f} of {TIME_BUDGET // 60} minutes"
        tell(f"{title}: {description} ({installs} and {minutes} used)")
        candidate = self._try(label, recipe, versions)
        cause, seconds = (*candidate.causes, Cause(CauseKind.NONE))[0], round(time.monotonic() - started, 1)
        self.attempts.append(
            Attempt(
                description,
                recipe.python,
                versions.date,
                candidate.reached.value,
                candidate.works,
                cause,
                seconds,
            )
        )
        self.tried.append(candidate)
        if not candidate.works:
            why = (
                cause_words(cause)
                if candidate.failing
                else some(sorted(str(each.symptom) for each in candidate.signatures))
            )
            tests = f" in {some(candidate.failing_tests, 2)}" if candidate.failing_tests else ""
            tell(f"{title} failed at {candidate.reached}: {why}{tests}")
        return candidate

    def failed_by_chance(self, candidate: Candidate) -> tuple[str, ...]:
        """Return its failing tests, if each has passed with the same versions and it has had no second try."""
        alike = self._with_pins(candidate.pins, candidate.recipe.python)
        fixed = (Phase.POST_FIX, Phase.SUITE)
        passed = {test for old in alike for phase in fixed for test in old.cell.outcomes(phase).passed}
        doubtful = [item.test or "" for item in candidate.failing if item.cause.cause in _MAY_BE_CHANCE]
        retried = sum(old.recipe == candidate.recipe for old in alike) > 1
        explained = len(doubtful) < len(candidate.failing) or not set(doubtful) <= passed
        return () if retried or explained else tuple(dict.fromkeys(doubtful))

    def is_hopeless(self, candidate: Candidate) -> bool:
        """Whether other versions cannot help.

        That is so if none of its failures is about versions, or if one such failure is of a test that may not
        be excluded, and has now been seen with two sets of versions.
        """

        def stuck(each: Candidate) -> set[str]:
            outcomes, fetched = each.cell.outcomes(Phase.POST_FIX), self.experiment.fetched
            tests = {
                item.test for item in each.failing if item.test and item.cause.cause in NOT_ABOUT_VERSIONS
            }
            return {test for test in tests if test in outcomes.tests and not is_old(fetched, test, outcomes)}

        if candidate.reached not in (Stage.POST_FIX, Stage.SUITE):
            return False
        alike = self._with_pins(candidate.pins, candidate.recipe.python)
        others = (old for old in self.tried if all(old is not each for each in alike))
        return all(item.cause.cause in NOT_ABOUT_VERSIONS for item in candidate.failing) or any(
            stuck(candidate) & stuck(old) for old in others
        )

    def _with_pins(self, pins: Pins | None, python: str) -> list[Candidate]:
        return [
            old
            for old in self.tried
            if pins and old.pins and (old.pins.packages, old.recipe.python) == (pins.packages, python)
        ]

    def _try(self, label: str, recipe: Recipe, versions: Versions) -> Candidate:
        known = self._resolved.get(_resolver_input(recipe, versions))
        resolution = known or self.experiment.resolve(label, recipe, versions)
        self.remember(recipe, versions, resolution)
        pins, spec = (
            resolution.pins,
            self.experiment.pinned_spec(Environment.LOCKED, recipe, versions, resolution),
        )
        if not pins:
            return Candidate(recipe, versions, None, Stage.RESOLVE, self.experiment.run(spec, label))
        same = [old for old in self._with_pins(pins, recipe.python) if old.recipe == recipe]
        unsteady = self.failed_by_chance(same[-1]) if same else ()
        if same and not unsteady:
            return replace(same[-1], versions=versions, pins=pins)
        # A harness's pins that do not build are left out one by one, however many they are.
        last = self.tried[-1] if self.tried else None
        self.installs += not (
            last and last.reached is Stage.INSTALL and last.recipe.requirements != recipe.requirements
        )
        if not unsteady and (failed := self._screen(spec, label)):
            return Candidate(recipe, versions, pins, *failed)
        with self.experiment.open(spec, label) as phases:
            phases.test_timeout = self._test_timeout
            if earlier := phases.installed.ready and self._fails_as_before(phases):
                reached, cell = Stage.EARLIER_FAILURES, earlier
            else:
                reached, cell = self._run_checks(phases), phases.judge()
            if unsteady:
                message = f"These failed once in the search, and have also passed: {some(unsteady)}."
                cell = cell.with_finding(finding("unconfirmed_failure", message, unsteady))
            return Candidate(recipe, versions, pins, reached, cell, find_excludable(phases, cell))

    def _screen(self, spec: EnvironmentSpec, label: str) -> tuple[Stage, Cell] | None:
        """After a run of failures, look for the last one in a quick install. Return it if it is still there."""
        recent = self.tried[-_FAILURES_BEFORE_SCREENING:]
        if len(recent) < _FAILURES_BEFORE_SCREENING or any(old.reached not in _SCREENED for old in recent):
            return None
        with self.experiment.open_quickly(spec, label) as phases:
            phases.test_timeout = self._test_timeout
            if not phases.installed.ready:
                return None
            if cell := self._fails_as_before(phases):
                return Stage.EARLIER_FAILURES, cell
            failing = self._failing(phases, Phase.POST_FIX) if recent[-1].reached is Stage.POST_FIX else ()
            # Excluding a test takes the vulnerable tree, which a quick install lacks.
            if failing and not any(item.cause.cause in EXCLUDABLE_CAUSES for item in failing):
                return Stage.POST_FIX, phases.judge()
        return None

    def _run_checks(self, phases: Phases) -> Stage:
        """Run the phases until one fails, and return the stage that was reached."""
        if not phases.installed.ready:
            return Stage.INSTALL
        with phases.ahead(Phase.SUITE, Phase.SUITE_PRE_FIX):
            return self._run_phases(phases)

    def _run_phases(self, phases: Phases) -> Stage:
        failing = self._failing(phases, Phase.POST_FIX)
        # What may be excluded is judged against the size of the suite, so the suite is still run.
        if not all(may_exclude(phases.fetched, item, phases.fixed) for item in failing):
            return Stage.POST_FIX
        if not failing and any(
            old.reached is Stage.ALL_PHASES and not old.cell.judgement.flips for old in self.tried
        ):
            phases.run(Phase.PRE_FIX)
            if not phases.judge().judgement.flips:
                return Stage.PRE_FIX
        if self._failing(phases, Phase.SUITE):
            return Stage.SUITE
        phases.run_all()
        return Stage.ALL_PHASES

    def _failing(self, phases: Phases, phase: Phase) -> Sequence[Failing]:
        """Run a phase and return what fails. A failure with a named cause is not confirmed: this is no verdict."""
        phases.run(phase, confirm=False)
        judgement = phases.judge().judgement
        found = (item for old in self.tried for item in old.cell.judgement.findings)
        steady = {test for item in found if item.code == "fails_only_in_company" for test in item.tests}
        if any(item.cause.cause in _MAY_BE_CHANCE and item.test not in steady for item in judgement.failing):
            phases.confirm(phase)
            judgement = phases.judge().judgement
        return () if judgement.fixed_side_clean else judgement.failing

    def _fails_as_before(self, phases: Phases) -> Cell | None:
        """Run just the suite's tests that last failed even alone, and return the judgement if all still fail."""
        stages = (Stage.SUITE, Stage.EARLIER_FAILURES)
        if not (last := next((old for old in reversed(self.tried) if old.reached in stages), None)):
            return None
        alone = {test for seen in last.cell.observed for test in seen.outcomes.passed}
        wanted = last.cell.outcomes(Phase.SUITE).tests.keys() - {
            *phases.installed.spec.tests.excluded_tests,
            *alone,
        }
        tests = [item.test for item in last.failing if item.test and item.test in wanted]
        if not (tests and (seen := phases.sample(Phase.SUITE, tests))):
            return None
        failed = {run.id for run in seen.outcomes.failures}
        if not (failed >= set(tests) or (failed and seen.run.step.timed_out)):
            return None
        cell = phases.judge(seen)
        # Tests can be excluded only once the whole suite has run.
        excluding = last.excludable and any(
            item.cause.cause in EXCLUDABLE_CAUSES for item in cell.judgement.failing
        )
        return None if excluding else cell


def _resolver_input(recipe: Recipe, versions: Versions) -> str:
    """Return a key that is equal for candidates that would resolve to the same pins."""
    return key_of(
        requirements_input(recipe),
        recipe.overriding,
        recipe.python,
        recipe.indexes,
        recipe.packages_need_pip,
        versions,
    )
