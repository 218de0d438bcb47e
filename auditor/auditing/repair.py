"""`auditor lock` for one case: keep a lock that still works, or find one, and export it."""

from dataclasses import replace
from pathlib import Path

from auditor.auditing import exporting
from auditor.auditing.audit import Audit
from auditor.auditing.job import Job
from auditor.auditing.locks import Relock
from auditor.auditing.verdicts import judge_case
from auditor.model.case import Environment
from auditor.model.record import CaseRun
from auditor.model.verdict import CaseResult


def repair(job: Job, *, refresh: bool, export: Path | None) -> tuple[CaseRun, CaseResult]:
    work = Audit(job, Relock.ALWAYS if refresh else Relock.IF_BROKEN)
    work.run_cell(Environment.LOCKED)
    if not (export and work.locked and work.locked.lock):
        return work.result()
    # The pull request shows what the harness's present commands do.
    work.run_cell(Environment.PUBLISHED)
    exported = exporting.export(job, work.locked.lock, work.cells.get(Environment.PUBLISHED), export)
    record = replace(work.record, export=exported)
    return record, judge_case(job.run_folder, record, work.cells)
