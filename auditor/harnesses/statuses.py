"""The statuses that say that a case never got as far as an answer."""

from collections.abc import Mapping

from auditor.model.case import Phase
from auditor.model.record import Observed, Step
from auditor.model.verdict import Status


def trouble(installs: tuple[Step, ...], phases: Mapping[Phase, Observed]) -> Status | None:
    fixed = [phases[phase] for phase in (Phase.POST_FIX, Phase.SUITE) if phase in phases]
    if any(step.timed_out for step in (*installs, *(seen.run.step for seen in fixed))):
        return Status.TIMEOUT
    if any(step.exit_code for step in installs) or not all(seen.outcomes.finished for seen in fixed):
        return Status.INFRA_BROKEN
    return None
