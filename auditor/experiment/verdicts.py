"""Turning cells into the verdicts that are published. It runs nothing, so old runs can be judged again."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from auditor.experiment.cell import Cell, judge_cell
from auditor.harnesses import format_named
from auditor.harnesses.interface import Report
from auditor.harnesses.run import HarnessRun
from auditor.judging import drift
from auditor.judging.diagnosis import Decision, diagnose, watched, without_lock, without_published
from auditor.judging.failures import Failing, explained_by
from auditor.model.case import Environment, Phase
from auditor.model.cause import Cause, CauseKind
from auditor.model.findings import Finding, about_a_bug, finding
from auditor.model.outcomes import Outcome, Outcomes, file_of
from auditor.model.record import CaseRun, Observed, PhaseRun
from auditor.model.verdict import CaseResult, ExportResult, PhaseResult, Status, Verdict

# For each unpinned cell, the one that differs from it in package versions alone.
_CONTROLS = {Environment.COMPLETED: Environment.LOCKED, Environment.PUBLISHED: Environment.DATED}


def verdict_of(record: CaseRun, cell: Cell, control: Cell | None = None) -> Verdict:
    """Return the verdict of a cell. `control` differs from it in package versions alone."""
    run, judgement = cell.run, cell.judgement
    failing = _compared(cell, control) if control else judgement.failing
    if record.lock and run.name in (Environment.PUBLISHED, Environment.DATED):
        failing = [explained_by(item, record.lock.repairs) for item in failing]
    causes = cell.reader.grouped(failing) or (Cause(CauseKind.NONE),)
    report = format_named(record.harness).report(HarnessRun.of(run, cell.observed, record.scope))
    findings = (*run.findings, *judgement.findings, *report.findings, *_disagreement(report, cell))
    return Verdict(
        status=report.status,
        oracle=judgement.oracle,
        works=judgement.works,
        fixed_side_clean=judgement.fixed_side_clean,
        cause=causes[0],
        causes=causes,
        flips=judgement.flips,
        failing=tuple(dict.fromkeys(item.test for item in failing if item.test)),
        excluded=run.excluded,
        findings=_worded(record, findings),
        packages=run.inventory.packages,
        phases={_name(seen.run): _phase_result(seen) for seen in cell.observed},
        installs=run.installs,
        image=run.image,
        cutoff=run.cutoff,
        dropped_files=run.dropped_files,
        network=run.network,
        cached=run.cached,
        harness_report=report.row,
        system_packages=run.inventory.system_packages,
    )


def _worded(record: CaseRun, findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    return tuple(map(about_a_bug, findings)) if record.ordinary_bug else findings


def _disagreement(report: Report, cell: Cell) -> Iterator[Finding]:
    """Explain a status of NON_ORACLE beside an oracle that works, where no other finding does."""
    explained = report.findings or any(
        item.code == "vulnerable_suite_fails" for item in cell.judgement.findings
    )
    if report.status is Status.NON_ORACLE and cell.judgement.works and not explained:
        first = next((seen.outcomes for seen in cell.observed if seen.run.phase is Phase.PRE_FIX), Outcomes())
        stopped = next((run.id for run in first.collectors.values() if run.outcome.failed), None)
        why = f"pytest stops at {stopped}, which does not load there" if stopped else "its rule counts none"
        message = (
            f"The harness sees no failing security test on the vulnerable tree: {why}. The flips are real."
        )
        yield finding("harness_disagrees", message)


def _compared(cell: Cell, control: Cell) -> Sequence[Failing]:
    """Return the failures. One that passes in the control is blamed on a package, whatever its log says."""
    moved = drift.moved_packages(cell.run.inventory.packages.items(), control.run.inventory.packages.items())
    same_python = cell.run.image.python == control.run.image.python
    if (
        not (moved and same_python)
        or cell.run.failed_install
        or control.run.failed_install
        or cell.judgement.fixed_side_clean
    ):
        return cell.judgement.failing
    fixed = (Phase.POST_FIX, Phase.SUITE)
    passing = [test for phase in fixed for test in control.outcomes(phase).passed]
    failed = {item.test for item in control.judgement.failing}
    passed = {*passing, *(file_of(test) for test in passing)} - failed
    details = {run.id: run.detail for phase in fixed for run in cell.outcomes(phase).failures}
    return [
        drift.as_decay(item, details.get(item.test or "", ""), moved, cell.reader.context)
        if control.judgement.fixed_side_clean or item.test in passed
        else item
        for item in cell.judgement.failing
    ]


def _name(run: PhaseRun) -> str:
    """Return the name of a run: its phase, and the ending of its log's name, which two phases may share."""
    _, dot, rest = Path(run.step.log).stem.partition(".")
    return f"{run.phase}{dot}{rest}"


def _phase_result(seen: Observed) -> PhaseResult:
    skipped = [
        run for run in seen.outcomes.tests.values() if run.outcome in (Outcome.SKIPPED, Outcome.XFAILED)
    ]
    counts: dict[str, Any] = {
        "passed": len(seen.outcomes.passed),
        "failed": len(seen.outcomes.failures),
        "skipped": len(skipped),
    }
    return PhaseResult(**asdict(seen.run.step), **counts, outcomes=seen.run.outcomes)


def decide(record: CaseRun, cells: Mapping[Environment, Cell]) -> tuple[dict[Environment, Verdict], Decision]:
    """Return the verdict of each cell, and the diagnosis or the environment that it still needs."""
    verdicts = {
        name: verdict_of(record, cells[name], cells.get(_CONTROLS[name]) if name in _CONTROLS else None)
        for name in Environment
        if name in cells
    }
    if Environment.LOCKED in record.not_run:
        return verdicts, without_lock(verdicts)
    if Environment.PUBLISHED in record.not_run:
        return verdicts, without_published(verdicts)
    before_python = any(item.code == "before_python" for item in record.findings)
    repairs = record.lock.repairs if record.lock else ()
    return verdicts, diagnose(verdicts, record.curation.source, before_python=before_python, repairs=repairs)


def judge_case(folder: Path, record: CaseRun, cells: Mapping[Environment, Cell] | None = None) -> CaseResult:
    """Judge the record of a case. Its cells are read from `folder` unless they are given."""
    cells = cells or {run.name: judge_cell(folder, record, run) for run in record.environments}
    verdicts, decision = decide(record, cells)
    record = replace(record, findings=_worded(record, record.findings))
    unpinned = watched(verdicts, record.night.watched if record.night else None)
    locked = verdicts.get(Environment.LOCKED)
    # Each verdict carries the case's findings too, so that no one reads it without them.
    verdicts = {
        name: replace(found, findings=(*found.findings, *record.findings)) for name, found in verdicts.items()
    }
    return CaseResult(
        id=record.id,
        project=record.project,
        harness=record.harness,
        diagnosis=decision.diagnosis,
        explanation=decision.explanation,
        curation_time=record.curation.time,
        curation_source=record.curation.source,
        watched=unpinned,
        drift=drift.drift(locked, verdicts[unpinned]) if locked and unpinned else (),
        environments=verdicts,
        findings=record.findings,
        sources=record.sources,
        lock=record.lock,
        attempts=record.attempts,
        export=_export_result(folder, record),
        bisection=record.bisection,
        night=record.night,
        not_run=record.not_run,
        strength=record.strength,
        provenance=record.provenance,
        has_source_trees=record.has_source_trees,
    )


def _export_result(folder: Path, record: CaseRun) -> ExportResult | None:
    if not (export := record.export):
        return None
    return ExportResult(
        verdict_of(record, judge_cell(folder, record, export.proof)),
        export.files,
        export.findings,
        export.root,
    )
