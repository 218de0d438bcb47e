"""The `locked` cell: from the case's lock, or from a new one that the search proves."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

from auditor.auditing.cells import blank_record, run_locked
from auditor.auditing.job import Job
from auditor.auditing.resolving import resolve
from auditor.auditing.search import Search
from auditor.auditing.trials import STAGES, Trial
from auditor.auditing.verdicts import Cell, verdict_of
from auditor.model.findings import Finding, finding
from auditor.model.lock import Lock, Pins, Proof, Recipe, Versions
from auditor.model.record import Attempt, LockNote
from auditor.model.text import count


class Relock(Enum):
    """When to search for a new lock. A stale lock counts as absent."""

    IF_ABSENT = auto()
    IF_BROKEN = auto()
    ALWAYS = auto()


@dataclass(frozen=True)
class Locked:
    """Without a `lock`, the rest describes the closest that the search came."""

    cell: Cell
    recipe: Recipe
    note: LockNote
    lock: Lock | None = None
    attempts: tuple[Attempt, ...] = ()
    findings: tuple[Finding, ...] = ()


def stored_lock(job: Job) -> tuple[Lock, Path] | None:
    """The case's lock, stale or not."""
    return job.services.locks.find(job.case.harness, job.case.id, job.services.runtime.platform)


def current_lock(job: Job) -> Lock | None:
    stored = stored_lock(job)
    return stored[0] if stored and stored[0].fingerprint == job.subject.fingerprint else None


def locked(job: Job, *, relock: Relock) -> Locked:
    stored = stored_lock(job)
    stale = stored and stored[0].fingerprint != job.subject.fingerprint
    if stored and not stale and relock is not Relock.ALWAYS:
        lock, place = stored
        cell = run_locked(job, lock.recipe, lock.versions, lock.pins)
        if cell.judgement.works or relock is Relock.IF_ABSENT:
            return Locked(
                cell, lock.recipe, _note(place, lock.recipe, lock.versions, lock.pins.resolver), lock
            )
    found = _search(job)
    if stored and stale:
        fate = "A new one was proven and saved" if found.lock else "It was not used, and is kept"
        old = finding("stale_lock", f"The lock in {stored[1]} was made before the case changed. {fate}.")
        return replace(found, findings=(old, *found.findings))
    return found


def _search(job: Job) -> Locked:
    found = Search(job).run()
    best, trials = found.best, found.trials
    cell, pins = best.cell, best.pins
    if pins and best.reached not in (*STAGES[:2], STAGES[-1]):
        # The search stops a candidate at its first failure, and a slow test early. A verdict may do neither.
        cell = run_locked(job, best.recipe, best.versions, pins)
    if pins and cell.judgement.works and job.services.options.resolver == "pip-compile":
        pins, cell = _by_pip_compile(job, best, pins, cell)
    attempts = tuple(trials.attempts)
    if not (pins and cell.judgement.works):
        tried = f"None of {count(len(attempts), 'candidate')} works; `locked` shows the closest."
        note = replace(_note(None, best.recipe, best.versions, "uv"), notes=found.notes)
        return Locked(cell, best.recipe, note, None, attempts, (finding("no_lock", tried),))
    verdict, image = verdict_of(blank_record(job), cell), cell.run.image
    lock = Lock(
        harness=job.case.harness,
        case=job.case.id,
        platform=image.platform,
        fingerprint=job.subject.fingerprint,
        sources=job.subject.sources,
        recipe=best.recipe,
        versions=replace(best.versions, preferred={}),
        pins=pins,
        proof=Proof(
            job.run_folder.name,
            verdict.status,
            verdict.oracle,
            len(verdict.flips),
            image.runtime,
            image.id,
            image.emulated,
        ),
    )
    note = _note(job.services.locks.save(lock), lock.recipe, lock.versions, pins.resolver)
    return Locked(cell, lock.recipe, replace(note, new=True, notes=found.notes), lock, attempts)


def _by_pip_compile(job: Job, best: Trial, pins: Pins, cell: Cell) -> tuple[Pins, Cell]:
    """uv drives the search, for its speed. pip-compile starts from uv's pins; if it ends with others,
    they need a proof of their own. Where it cannot run, uv's stand."""
    versions = replace(best.versions, preferred=pins.packages)
    _, compiled = resolve(job, "lock", best.recipe, versions, "pip-compile")
    if compiled and (compiled.packages, compiled.undated) == (pins.packages, pins.undated):
        return compiled, cell
    if compiled and (again := run_locked(job, best.recipe, best.versions, compiled)).judgement.works:
        return compiled, again
    return pins, cell


def _note(place: Path | None, recipe: Recipe, versions: Versions, resolver: str) -> LockNote:
    path = str(place) if place else None
    origin, held = versions.preferred_origin, versions.held_back
    return LockNote(path, False, resolver, versions.date, recipe.python, recipe.requirements, origin, held)
