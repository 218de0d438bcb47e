"""`auditor lock` for one case: keep a lock that still works, or find one, and export it."""

from pathlib import Path

from auditor.auditing.audit import Audit
from auditor.auditing.job import Job
from auditor.model.case import Environment
from auditor.model.record import CaseRun
from auditor.model.verdict import CaseResult


def repair(job: Job, *, refresh: bool, export: Path | None) -> tuple[CaseRun, CaseResult]:
    work = Audit(job, relock=True)
    work.run_cell(Environment.LOCKED)
    return work.result()
