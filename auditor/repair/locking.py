"""Running `locked`: from the case's lock, or from a new one that the search finds and a full run proves."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

from auditor.experiment.cell import Cell
from auditor.experiment.installs.pins import Resolution
from auditor.experiment.interface import Experiment
from auditor.experiment.spec import EnvironmentSpec
from auditor.experiment.verdicts import verdict_of
from auditor.model.case import Environment
from auditor.model.findings import Finding, finding
from auditor.model.lock import HOST_WARNING, Lock, Pins, Proof, Recipe, Versions
from auditor.model.record import Attempt, LockNote
from auditor.model.text import some
from auditor.repair.advice import no_lock
from auditor.repair.candidate import Candidate, Stage
from auditor.repair.harness_pins import changed_pins
from auditor.repair.interference import files_that_pass_alone
from auditor.repair.task_search import search_for


class Relock(Enum):
    """When to search for a new lock. A stale lock counts as absent."""

    IF_ABSENT = auto()
    IF_BROKEN = auto()
    ALWAYS = auto()


@dataclass(frozen=True)
class LockedRun:
    """The `locked` cell and its lock. Without a `lock`, the rest describes the closest that the search came."""

    cell: Cell
    recipe: Recipe
    note: LockNote
    lock: Lock | None = None
    attempts: tuple[Attempt, ...] = ()
    findings: tuple[Finding, ...] = ()


def run_locked(experiment: Experiment, relock: Relock = Relock.IF_ABSENT) -> LockedRun:
    """Run the case's lock, or search for a new one where `relock` says so."""
    if not (stored := experiment.stored_lock()):
        return _new_lock(experiment)
    lock, place = stored
    if lock.fingerprint != experiment.fetched.fingerprint:
        found = _new_lock(experiment)
        fate = "A new one was proven and saved" if found.lock else "It was not used, and is kept"
        stale = finding("stale_lock", f"The lock in {place} was made before the case changed. {fate}.")
        return replace(found, findings=(stale, *found.findings))
    if relock is not Relock.ALWAYS:
        cell = experiment.run(experiment.locked_spec(lock))
        if cell.judgement.works or relock is Relock.IF_ABSENT:
            return _locked_run(cell, lock, place)
    return _new_lock(experiment)


def _new_lock(experiment: Experiment) -> LockedRun:
    """Search for a lock, and save it if all the phases pass in it."""
    found = search_for(experiment).run()
    best = found.best
    cell, pins = best.cell, best.pins
    if pins and best.reached.is_installed and best.reached is not Stage.ALL_PHASES:
        # The search stops a candidate at its first failure, and a slow test early. A verdict may do neither.
        cell = _prove(experiment, best, pins)
    if not (pins and cell.judgement.works):
        note = replace(_note(None, best.recipe, best.versions, "uv"), notes=found.notes)
        alone = files_that_pass_alone(experiment, _spec(experiment, best, pins), cell) if pins else ()
        return LockedRun(
            cell, best.recipe, note, None, found.attempts, (no_lock(cell, len(found.attempts)), *alone)
        )
    if experiment.options.resolver == "pip-compile" and pins.resolver == "uv":
        pins, cell = _by_pip_compile(experiment, best, pins, cell)
    fetched, image = experiment.fetched, cell.run.image
    verdict, run_id = verdict_of(fetched.blank_record, cell), experiment.logs.run_folder.name
    lock = Lock(
        harness=fetched.case.harness,
        case=fetched.case.id,
        platform=image.platform,
        fingerprint=fetched.fingerprint,
        sources=fetched.sources,
        recipe=best.recipe,
        versions=replace(best.versions, preferred={}),
        pins=pins,
        proof=Proof(
            run_id,
            verdict.status,
            verdict.oracle,
            len(verdict.flips),
            image.runtime,
            image.id,
            image.emulated,
            cell.run.inventory.system_packages,
        ),
        repairs=found.repairs,
        changed_pins=changed_pins(found.harness_pins, pins.packages),
    )
    run = _locked_run(cell, lock, experiment.locks.save(lock))
    return replace(
        run, note=replace(run.note, new=True, notes=(*found.notes, *run.note.notes)), attempts=found.attempts
    )


def _locked_run(cell: Cell, lock: Lock, place: Path) -> LockedRun:
    note = _note(place, lock.recipe, lock.versions, lock.pins.resolver)
    note = replace(note, repairs=lock.repairs, notes=(HOST_WARNING,) if lock.proof.may_lean_on_host else ())
    return LockedRun(cell, lock.recipe, note, lock, findings=tuple(_about_lock(lock, cell)))


def _about_lock(lock: Lock, cell: Cell) -> Iterator[Finding]:
    if lock.changed_pins:
        yield finding(
            "pins_changed", f"The lock does not keep these pins of the harness: {lock.pin_changes}."
        )
    then, now = lock.proof.system_packages, cell.run.inventory.system_packages
    if moved := [
        f"{name} {then[name]} to {now[name]}" for name in then if now.get(name, then[name]) != then[name]
    ]:
        yield finding(
            "system_packages_changed", f"Since the lock was proven, these have changed: {some(moved)}."
        )


def _prove(experiment: Experiment, best: Candidate, pins: Pins) -> Cell:
    return experiment.run(_spec(experiment, best, pins))


def _spec(experiment: Experiment, best: Candidate, pins: Pins) -> EnvironmentSpec:
    return experiment.pinned_spec(Environment.LOCKED, best.recipe, best.versions, Resolution(pins))


def _by_pip_compile(experiment: Experiment, best: Candidate, pins: Pins, cell: Cell) -> tuple[Pins, Cell]:
    """Have pip-compile write the pins that uv, which drives the search for its speed, has found.

    If it ends with other versions, they need a proof of their own. If it fails, or they do, uv's pins stand.
    """
    versions = replace(best.versions, preferred=pins.packages)
    compiled = experiment.resolve("lock", best.recipe, versions, "pip-compile").pins
    if compiled and (compiled.packages, compiled.undated) == (pins.packages, pins.undated):
        return compiled, cell
    if compiled and (again := _prove(experiment, best, compiled)).judgement.works:
        return compiled, again
    return pins, cell


def _note(place: Path | None, recipe: Recipe, versions: Versions, resolver: str) -> LockNote:
    path = str(place) if place else None
    origin, held = versions.preferred_origin, versions.held_back
    return LockNote(path, False, resolver, versions.date, recipe.python, recipe.requirements, origin, held)
