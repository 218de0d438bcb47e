"""The status of a case that has no harness but ours."""

from collections.abc import Mapping

from auditor.harnesses.statuses import trouble
from auditor.model.case import Phase
from auditor.model.outcomes import Outcome
from auditor.model.record import Observed, Step
from auditor.model.verdict import Status

_NO_TESTS = 5


def status_of(installs: tuple[Step, ...], phases: Mapping[Phase, Observed]) -> Status:
    fixed = [phases[phase] for phase in (Phase.POST_FIX, Phase.SUITE) if phase in phases]
    if status := trouble(installs, phases):
        return status
    if any(seen.run.step.exit_code not in (0, _NO_TESTS) or seen.outcomes.failures for seen in fixed):
        return Status.UNEXPECTED
    before, baseline = phases.get(Phase.PRE_FIX), phases.get(Phase.SUITE_PRE_FIX)
    caught = before and any(run.outcome is not Outcome.KILLED for run in before.outcomes.failures)
    return Status.OK if caught and not (baseline and baseline.outcomes.failures) else Status.NON_ORACLE
