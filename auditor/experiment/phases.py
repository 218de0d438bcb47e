"""Running the phases of one installed environment: their order, and when a test is run again."""

import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from auditor.experiment.cell import Cell, environment_run, judge_cell, observe
from auditor.experiment.cores import Cores
from auditor.experiment.fetched_case import FetchedCase
from auditor.experiment.flip_checks import check_flips
from auditor.experiment.installation import Installed
from auditor.experiment.options import Options
from auditor.experiment.phase_run import PhaseRequest, Rerun
from auditor.experiment.recorder import TestTimeout
from auditor.experiment.runners import runner_for
from auditor.experiment.runners.interface import PhasePlan, TestRunner
from auditor.judging.flips import Flips, fails_before, find_flips, hang_limit
from auditor.judging.passes import Passes, passes_of
from auditor.model.case import Phase
from auditor.model.outcomes import Outcome, Outcomes, TestRun, file_of
from auditor.model.record import Observed, PhaseRun, Role

MOST_RESTARTS = 12
# The fixed tree's security tests come first, because their times tell a hang from a slow test.
_ORDER = (Phase.POST_FIX, Phase.PRE_FIX, Phase.SUITE, Phase.SUITE_PRE_FIX)
_ABOUT_TIME = re.compile(
    r"(?i)time(d.?|)out|deadline|elapsed|too (slow|long)|seconds|assert \(?\d+\.\d{3,}.* [<>]"
)


@dataclass
class Phases:
    """An installed environment whose phases can be run and judged. Each run starts from a clean copy."""

    installed: Installed
    fetched: FetchedCase
    run_folder: Path
    options: Options
    cores: Cores
    execute: Callable[[PhaseRequest], PhaseRun]
    # The seconds after which a test on the fixed tree is stopped, if there is such a limit.
    test_timeout: float | None = None
    _observed: list[Observed] = field(default_factory=list, init=False)
    # For each phase whose first run was offered to a spare core, a function that returns that run.
    _offered: dict[Phase, Callable[[], PhaseRun]] = field(default_factory=dict, init=False)

    def run_all(self, *, checks_flips: bool = True) -> None:
        """Run the phases that have not run yet. Failures are confirmed last, when no other phase is running.

        The flips are checked only where the fixed side is clean, so a failed candidate of a search is spared that.
        A probe may spare itself too, unless a flip is in doubt.
        """
        left = [phase for phase in self._wanted if not self.passes(phase).whole]
        with self.ahead(*left):
            for phase in left:
                self.run(phase, confirm=False)
        for phase in left:
            # The vulnerable tree's suite is judged only where the fixed side is clean.
            if phase is not Phase.SUITE_PRE_FIX or self.judge().judgement.fixed_side_clean:
                self.confirm(phase)
        if self.judge().judgement.fixed_side_clean and (checks_flips or self.flips().undecided):
            check_flips(self)
        self._observed.sort(key=lambda seen: _ORDER.index(seen.run.phase))

    @contextmanager
    def ahead(self, *phases: Phase) -> Iterator[None]:
        """Let spare cores begin those of the phases that depend on no other.

        Such a run counts only if `run` asks for its phase within the block. Otherwise it is stopped and its
        files are removed, so what is judged does not depend on the number of cores.
        """
        abandoned, finished = threading.Event(), []

        def first_run(phase: Phase, plan: PhasePlan) -> PhaseRun:
            run = self.execute(replace(self._request(phase, Role.FIRST, plan), abandoned=abandoned))
            finished.append(run)
            return run

        tasks = {
            phase: partial(first_run, phase, plan)
            for phase in phases
            if phase in self._wanted and phase not in self._offered
            if not (phase.is_security or self._runner.shares_run(phase)) and (plan := self.plan(phase))
        }
        with self.cores.ahead(list(tasks.values())) as results:
            self._offered |= dict(zip(tasks, results, strict=True))
            try:
                yield
            finally:
                abandoned.set()
        unused = [phase for phase in tasks if self._offered.pop(phase, None)]
        for name in (
            name
            for run in finished
            if run.phase in unused
            for name in (run.step.log, run.outcomes, run.junit)
        ):
            if name:
                (self.run_folder / name).unlink()

    def run(self, phase: Phase, *, confirm: bool = True) -> None:
        """Run a phase as often as the options ask."""
        if phase is Phase.SUITE and self._runner.shares_run(phase) and self.passes(Phase.POST_FIX).whole:
            same = [each.first.run for each in self.passes(Phase.POST_FIX).whole]
            self._observed += [self.observe(replace(run, phase=phase)) for run in same]
        elif self._run_through(phase, Role.FIRST):
            lacks_data = self.fetched.missing_data and not self.installed.spec.tests.overlays_data
            if phase is Phase.PRE_FIX and lacks_data and self.fixed.passed:
                self._run_through(phase, Role.WITH_DATA)
            for _ in range(self.options.repeat - 1):
                self._run_through(phase, Role.REPEAT)
        if confirm:
            self.confirm(phase)

    def confirm(self, phase: Phase) -> None:
        """Run again just the tests whose failure decides the verdict."""
        if not (self.passes(phase).whole and (failed := self._deciding_failures(phase))):
            return
        timed = any(map(_may_be_load, self.passes(phase).standing))
        with self.cores.alone() if timed else nullcontext():
            self._run_through(phase, Role.CONFIRM, failed)
            again, repeats = self.passes(phase).confirming, self.passes(phase).repeated
            # They may pass alone because they are flaky or because of the other tests; the whole phase tells.
            if phase is not Phase.PRE_FIX and not repeats and again and set(failed) <= set(again.passed):
                self._run_through(phase, Role.RETRY)

    def rerun(self, reruns: Sequence[Rerun]) -> None:
        """Make further runs of the security tests: side by side, unless a failure before the fix is about time."""
        roles = [(seen.run.phase, seen.run.role) for seen in self._observed]
        tasks = []
        for rerun in reruns:
            # Named in advance, so that no name depends on which run begins first.
            roles.append(kind := (rerun.phase, rerun.role))
            tasks.append(partial(self._runs_for, rerun, f"{rerun.phase}.{rerun.role}.{roles.count(kind)}"))
        timed = any(map(_may_be_load, self.passes(Phase.PRE_FIX).standing))
        with self.cores.alone() if timed else nullcontext():
            results = [task() for task in tasks] if timed else self.cores.side_by_side(tasks)
        self._observed += [seen for runs in results for seen in runs]

    def flips(self) -> Flips:
        """Compare the runs of the security tests so far."""
        before, after, baseline = map(self.passes, (Phase.PRE_FIX, Phase.POST_FIX, Phase.SUITE_PRE_FIX))
        xfail_fails = self.fetched.case.xfail_fails
        return find_flips(before, after, self.fetched.change, xfail_fails=xfail_fails, baseline=baseline)

    def sample(self, phase: Phase, tests: Sequence[str], *, as_root: bool = False) -> Observed | None:
        """Run just these tests, and keep the run out of the record. Return None if the phase has no file."""
        if not (plan := self.plan(phase, tests)):
            return None
        timeout = self._timeout(phase, Role.CONFIRM)
        request = PhaseRequest(phase, Role.CONFIRM, f"{phase}.check", plan, tests, timeout, as_root)
        return self.observe(self.execute(request))

    def collect(self, root: str) -> Outcomes:
        """Have pytest find the fixed tree's tests by itself, from the folder of its configuration, and run none."""
        if not (plan := self.plan(Phase.SUITE)):
            return Outcomes()
        plan = PhasePlan(f"{plan.command} --collect-only", None if root == "." else (root,))
        return self.observe(self.execute(PhaseRequest(Phase.SUITE, Role.CONFIRM, "collect", plan))).outcomes

    def judge(self, sample: Observed | None = None) -> Cell:
        """Judge what has run so far. A search may let a sample stand in for its whole phase."""
        standing_in = [replace(sample, run=replace(sample.run, role=Role.FIRST))] if sample else []
        observed = [*self._observed, *standing_in]
        run = environment_run(self.fetched, self.installed, observed, network=self.options.allow_network)
        return judge_cell(self.run_folder, self.fetched.blank_record, run, observed)

    def plan(
        self, phase: Phase, only: Sequence[str] | None = None, *, with_data: bool = False
    ) -> PhasePlan | None:
        """Plan a run. For a few tests it names just their files, where that leaves their ids as they were."""
        spec, tree = self.installed.spec, self.installed.tree(phase.side)
        changes = replace(spec.tests, overlays_data=True) if with_data else spec.tests
        plan = self._runner.plan(self.fetched, tree, spec.install.layout, changes, phase)
        if plan and only and phase.is_security:
            plan = self._runner.reaching(plan, self.fetched, only)
        wanted, roots = (
            {file_of(test) for test in only or ()},
            {seen.outcomes.root for seen in self._observed},
        )
        if plan and plan.files and wanted and wanted <= set(plan.files) and roots <= {"."}:
            return replace(plan, files=tuple(file for file in plan.files if file in wanted))
        return plan

    def passes(self, phase: Phase) -> Passes:
        return passes_of(self._observed, phase)

    @property
    def fixed(self) -> Outcomes:
        """The outcomes of the security tests on the fixed tree."""
        whole = self.passes(Phase.POST_FIX).whole
        return whole[0].outcomes if whole else Outcomes()

    @property
    def _wanted(self) -> list[Phase]:
        return [
            phase for phase in _ORDER if self.fetched.case.suite_pre_fix or phase is not Phase.SUITE_PRE_FIX
        ]

    @property
    def _runner(self) -> TestRunner:
        return runner_for(self.fetched.case.scope)

    def _deciding_failures(self, phase: Phase) -> list[str]:
        passes = self.passes(phase)
        first, fixed = passes.whole[0].outcomes, self.fixed
        if phase is Phase.PRE_FIX:
            flips = partial(fails_before, xfail_fails=self.fetched.case.xfail_fails)
            return [
                test
                for test in fixed.passed
                if test in first.tests and flips(first.tests[test], fixed.tests[test])
            ]
        if self._is_inferred(phase):
            return []
        # Waiting out a time limit twice would tell nothing that a search needs.
        if self.test_timeout and passes.whole[0].step.timed_out:
            return []
        return [run.id for run in passes.standing if run.id in first.tests]

    def _run_through(self, phase: Phase, role: Role, only: Sequence[str] | None = None) -> bool:
        """Run a phase once, and return whether it had a file to run."""
        runs = self._runs_for(Rerun(phase, role, only))
        self._observed += runs
        return bool(runs)

    def _runs_for(self, rerun: Rerun, name: str = "") -> list[Observed]:
        """Run a phase, with any further runs that take up where a hang, a crash or an error ended one."""
        phase, role, only = rerun.phase, rerun.role, rerun.only
        with_data = role is not Role.FIRST
        runs: list[Observed] = []
        while len(runs) < MOST_RESTARTS and (plan := self.plan(phase, only, with_data=with_data)):
            offered = self._offered.pop(phase, None) if role is Role.FIRST else None
            request = replace(self._request(phase, role, plan, only), edits=rerun.edits)
            if name:
                request = replace(request, name=f"{name}.rest" if runs else name)
            runs.append(self.observe(offered() if offered else self.execute(request)))
            if not (left := self._left_to_run(phase, only, runs)):
                break
            role, only = Role.REST, left
        return runs

    def _left_to_run(self, phase: Phase, only: Sequence[str] | None, runs: Sequence[Observed]) -> list[str]:
        """Return the tests that the last run did not reach, if a further run should take them up.

        That is so in the phases in which a test may fail: on the vulnerable tree, and in an inferred suite.
        """
        outcomes, seconds = runs[-1].outcomes, sum(seen.run.step.seconds for seen in runs)
        if phase is Phase.PRE_FIX:
            wanted = self.fixed.passed if only is None else only
        elif self._is_inferred(phase) and seconds < self.options.phase_timeout(self.fetched.case):
            wanted = outcomes.collected if only is None else only
        else:
            return []
        left = [test for test in wanted if not outcomes.get(test)]
        stuck = (len(left) == len(wanted) and only is not None) or not (outcomes.tests or outcomes.collectors)
        return [] if stuck or (outcomes.finished and not outcomes.failures) else left

    def _is_inferred(self, phase: Phase) -> bool:
        return not phase.is_security and self.fetched.case.suite.inferred

    def _request(
        self, phase: Phase, role: Role, plan: PhasePlan, only: Sequence[str] | None = None
    ) -> PhaseRequest:
        name = phase.value if role is Role.FIRST else f"{phase}.{role}"
        return PhaseRequest(phase, role, name, plan, only, self._timeout(phase, role))

    def _timeout(self, phase: Phase, role: Role) -> TestTimeout | None:
        if phase is not Phase.PRE_FIX:
            limit = self.test_timeout or (self.options.test_timeout if self._is_inferred(phase) else None)
            return (lambda _test: limit) if limit else None
        if role is Role.FIRST and not self.fetched.case.cuts_hangs:
            return None
        fixed = self.fixed.tests
        return lambda test: hang_limit(fixed[test].seconds) if test in fixed else float("inf")

    def observe(self, run: PhaseRun) -> Observed:
        """Read the stored files of a run."""
        return observe(self.run_folder, run, self._runner, self.installed.spec.tests.excluded)


def _may_be_load(run: TestRun) -> bool:
    """Whether a busy machine could explain this failure."""
    return run.outcome is Outcome.CUT_OFF or bool(_ABOUT_TIME.search(run.last_line))
