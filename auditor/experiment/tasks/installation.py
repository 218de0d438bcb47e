"""Installing a task: its images are built, and a first trial of each side shows what its scripts install."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from auditor.experiment.fetched_case import NamedTree
from auditor.experiment.index_outages import require_sound_index
from auditor.experiment.installation import Installed
from auditor.experiment.phase_run import PhaseRequest
from auditor.experiment.spec import EnvironmentSpec
from auditor.experiment.tasks.builds import prepare_build, run_build
from auditor.experiment.tasks.files import undated_downloads
from auditor.experiment.tasks.trials import Trial, Trials
from auditor.experiment.tasks.views import inventory_of
from auditor.judging.rewards import as_events, has_flip
from auditor.model.case import Phase, Side
from auditor.model.findings import Finding, finding
from auditor.model.record import PhaseRun, Step
from auditor.model.task import TaskPart

_FIRST_PHASES = {Side.FIXED: Phase.POST_FIX, Side.VULNERABLE: Phase.PRE_FIX}


@dataclass(kw_only=True)
class InstalledTask(Installed):
    """A built task. `first` has the trials of its install, until their phases ask for them."""

    trials: Trials
    first: dict[Side, Trial] = field(default_factory=dict)
    # Whether the reward counts as a test, because the verifier's own tests do not tell the sides apart.
    by_reward: bool = False

    def run_phase(self, request: PhaseRequest) -> PhaseRun:
        """Return the side's first trial if it is unused, or else run another, and store its outcomes."""
        side, logs = request.phase.side, self.trials.steps.logs
        trial = self.first.pop(side, None) or self.trials.run(side, request.name)
        step, result = trial.broken or trial.last, trial.result
        # Without a reward, the unsolved side has simply earned nothing. The solved side has no answer.
        answered = side is Side.VULNERABLE or result.rewards or (result.failures and not step.timed_out)
        if trial.broken or step.out_of_memory or not answered:
            return PhaseRun(request.phase, request.role, step, lacks_reward=result.lacks_only_the_reward)
        events = logs.path(step.log).with_suffix(".jsonl")
        events.write_bytes(as_events(result, solved=side is Side.FIXED, with_reward=self.by_reward))
        return PhaseRun(request.phase, request.role, step, logs.relative(events))


def install_task(trials: Trials, spec: EnvironmentSpec, trees: Sequence[NamedTree]) -> InstalledTask:
    """Build the images and try each tree. Raise NoHarnessImage if a base image cannot be had."""
    files, task, python = trials.files, trials.files.task, spec.install.case.python
    images = {TaskPart.ENVIRONMENT: task.environment}
    images |= {TaskPart.VERIFIER_IMAGE: task.verifier_image} if task.has_tests_in_image else {}
    builds = {part: prepare_build(trials.images, files, image, python) for part, image in images.items()}
    installed = InstalledTask(spec, trees, builds[TaskPart.ENVIRONMENT][0].image, [], trials=trials)
    installed.findings += _about_sources(trials, [why for _, why in builds.values() if why])
    failed: Step | None = None
    for part, (build, _) in builds.items():
        installed.steps.append(step := run_build(trials, build, images[part], part))
        if step.exit_code:
            require_sound_index(trials.grant, failed := step, trials.steps.logs.path(step.log))
            break
    if not failed:
        snapshot = trials.snapshots[task.environment.folder]
        installed.image, installed.snapshots = snapshot.image, {tree.name: snapshot for tree in trees}
        failed = _try_trees(installed)
    installed.ready = not failed
    installed.inventory = inventory_of(trials.served, trials.steps.session.index)
    return installed


def _try_trees(installed: InstalledTask) -> Step | None:
    """Run the first trial of each tree, and return the step that shows a broken environment, if one does."""
    for tree in installed.trees:
        trial = installed.first[tree.side] = installed.trials.run(tree.side, _FIRST_PHASES[tree.side])
        installed.image = replace(installed.image, python=trial.python or installed.image.python)
        # A step that failed and did no harm is no failed install. Its log stays, and a finding names it.
        installed.steps += [step for step in trial.steps if not step.exit_code]
        if trial.broken:
            installed.steps.append(trial.broken)
            return trial.broken
        for step in (step for step in trial.steps if step.exit_code and tree.side is Side.FIXED):
            message = f"A step of `{step.command}` ended with exit code {step.exit_code}; see {step.log}."
            installed.findings.append(finding("script_fails", message))
    results = [installed.first[side].result for side in _FIRST_PHASES if side in installed.first]
    installed.by_reward = len(results) > 1 and results[0].is_full and not has_flip(*results)
    return None


def _about_sources(trials: Trials, not_pulled: Sequence[str]) -> Iterator[Finding]:
    for why in not_pulled:
        yield finding("image_rebuilt", f"The Dockerfile was built in place of the named image. {why}")
    if undated := undated_downloads(trials.files):
        yield finding(
            "undated_source", f"These do not come from the index, and are undated: {', '.join(undated)}."
        )
