"""Finds why an environment's tests fail, with evidence from the run's own log."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from auditor.judging.causes import Context, classify, explain
from auditor.judging.causes.lines import numbered
from auditor.judging.passes import Passes
from auditor.model.cause import ABOUT_PYTHON, Cause, CauseKind, Evidence
from auditor.model.lock import ProvenRepair, RepairKind
from auditor.model.outcomes import Outcome, TestRun
from auditor.model.record import Step

# Gives a stored log's lines, by its path in the run folder.
Logs = Callable[[str], Iterable[str]]
_DEATHS = {
    Outcome.CUT_OFF: CauseKind.TIMEOUT,
    Outcome.CRASHED: CauseKind.CRASH,
    Outcome.KILLED: CauseKind.UNKNOWN,
}
# Cloud libraries ask these hosts whether they run in a cloud, and go on without an answer, as on most machines.
_CLOUD_METADATA = re.compile(r"169\.254\.[\d.]+|fd00:ec2::254|metadata\.google\.internal\.?")


@dataclass(frozen=True)
class Failing:
    """One failure with its cause. `test` is None if the whole run failed; `blocks` if it kept tests from running."""

    test: str | None
    cause: Cause
    log: str
    blocks: bool = False


@dataclass(frozen=True)
class Reader:
    """Finds the causes of failed steps, phases and tests in one environment's stored logs."""

    logs: Logs
    context: Context
    network: bool = False
    _read: dict[str, tuple[Cause, ...]] = field(default_factory=dict, init=False, compare=False)

    def of_step(self, step: Step) -> tuple[Cause, ...]:
        found = classify(self.logs(step.log), log=step.log, exit_code=step.exit_code, context=self.context)
        if step.out_of_memory or step.timed_out:
            return (self._ending(step, CauseKind.TIMEOUT, found[0].subject),)
        # It is asked only about a step that went wrong, whatever its exit code says.
        return (self._ending(step, CauseKind.UNKNOWN),) if found[0].cause is CauseKind.NONE else found

    def of_phase(self, phase: Passes) -> list[Failing]:
        if phase.clean:
            return []
        step, outcomes = phase.deciding.step, phase.deciding.outcomes
        found = []
        for run in phase.standing:
            again = phase.confirming.tests.get(run.id) if phase.confirming else None
            blocks = run.id in outcomes.collectors or run.outcome in _DEATHS
            found.append(Failing(run.id, self.of_test(run, step, again), step.log, blocks))
        if not found and outcomes.loading and step.timed_out:
            hang = self._ending(step, CauseKind.TIMEOUT, outcomes.loading[0])
            return [Failing(None, hang, step.log, blocks=True)]
        if found:
            return found
        causes = self.of_step(step)
        if phase.deciding.first.run.lacks_reward and causes[0].cause is CauseKind.UNKNOWN:
            causes = (self._ending(step, CauseKind.NO_REWARD),)
        return [Failing(None, cause, step.log, blocks=True) for cause in causes]

    def of_test(self, run: TestRun, step: Step, again: TestRun | None = None) -> Cause:
        if run.outcome in _DEATHS:
            return self._ending(step, _DEATHS[run.outcome], run.id)
        if not run.detail:  # its outcome was read from the log, and so is its cause
            return replace(self._of_log(step), tests=1)
        cause = explain(run.detail, log=run.file, test=run.id or None, context=self.context)
        if run.absent:
            cause = replace(cause, cause=CauseKind.NO_TESTS_COLLECTED, subject=run.id)
        elif run.mixin and cause.cause is CauseKind.UNKNOWN:
            owner = run.id.partition("[")[0].rpartition("::")[0]
            cause = replace(cause, cause=CauseKind.NOT_A_TEST, subject=owner)
        unexplained = cause.cause is CauseKind.UNKNOWN
        hosts = [host for host in again.hosts if not _CLOUD_METADATA.fullmatch(host)] if again else []
        if unexplained and again and again.outcome.failed and hosts and not self.network:
            text = f"the test tried to reach {hosts[0]}, with the network cut"
            return Cause(CauseKind.NETWORK_REQUIRED, None, Evidence(again.file, again.line, None, text), 1)
        return replace(cause, evidence=cause.evidence and replace(cause.evidence, line=run.line))

    def _of_log(self, step: Step) -> Cause:
        """Return the log's cause for a test that has no traceback, or `unknown` if the log shows several."""
        if step.log not in self._read:
            self._read[step.log] = self.of_step(step)
        first, *others = self._read[step.log]
        return replace(first, cause=CauseKind.UNKNOWN, subject=None) if others else first

    def grouped(self, failing: Sequence[Failing]) -> tuple[Cause, ...]:
        """Group failures by cause, the deciding one first: one that kept tests from running, or else the commonest."""
        groups: dict[tuple[CauseKind, str | None], list[Failing]] = {}
        for item in failing:
            groups.setdefault((item.cause.cause, item.cause.subject), []).append(item)
        by_kind = {
            kind: len({item.test for item in failing if item.cause.cause is kind}) for kind, _ in groups
        }

        def rank(group: list[Failing]) -> tuple[bool, int, bool, int]:
            kind = group[0].cause.cause
            blocks = any(item.blocks for item in group)
            return not blocks, -by_kind[kind], kind is CauseKind.UNKNOWN, -len(group)

        ranked = sorted(groups.values(), key=rank)
        causes = [
            replace(group[0].cause, tests=len({item.test for item in group if item.test})) for group in ranked
        ]
        return self._located(causes, [group[0].log for group in ranked])

    def _located(self, causes: list[Cause], logs: list[str]) -> tuple[Cause, ...]:
        """Point each cause at its line in the log, where the log shows it. Some --tb styles never do."""
        for log in set(logs):
            wanted: dict[str, list[int]] = {}
            for at, cause in enumerate(causes):
                if logs[at] == log and cause.evidence and cause.evidence.log != log:
                    wanted.setdefault(_bare(cause.evidence.text), []).append(at)
            for line in numbered(self.logs(log)) if wanted else ():
                for at in wanted.pop(_bare(line.text), ()):
                    evidence = Evidence(log, line.number, line.time, line.text.strip())
                    causes[at] = replace(causes[at], evidence=evidence)
        return tuple(causes)

    def _ending(self, step: Step, kind: CauseKind, subject: str | None = None) -> Cause:
        """Return a cause whose evidence is the auditor's last note in the log, which says how the step ended."""
        notes = [line for line in numbered(self.logs(step.log)) if line.text.startswith("[auditor] ")]
        evidence = Evidence(step.log, *notes[-1]) if notes else None
        return Cause(CauseKind.OUT_OF_MEMORY if step.out_of_memory else kind, subject, evidence)


def explained_by(item: Failing, repairs: Sequence[ProvenRepair]) -> Failing:
    """Give a failure the cause that an experiment has shown: its test passes once a repair of the lock is made.

    A log that blames a package or Python keeps its cause, since that failure may come before the repaired one.
    """
    for repair in (each for each in repairs if (item.test or "") in each.tests):
        kind = item.cause.cause
        if repair.kind is RepairKind.CLOCK and kind not in ABOUT_PYTHON:
            return replace(item, cause=replace(item.cause, cause=CauseKind.TIME_BOMB, subject=None))
        if kind is CauseKind.UNKNOWN and repair.kind not in (RepairKind.INSTALLER, RepairKind.PLUGINS_OFF):
            lacking = CauseKind.MISSING_SYSTEM_DEPENDENCY
            return replace(item, cause=replace(item.cause, cause=lacking, subject=repair.subject))
    return item


def _bare(line: str) -> str:
    """Return an exception's line without pytest's margin, or the type that it omits for a plain assertion."""
    return line.strip().removeprefix("E ").lstrip(" |").removeprefix("AssertionError: ")
