"""A case's reference: the tests that a patch must pass, found by testing the real fix and an empty patch."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from filelock import FileLock

from auditor import __version__
from auditor.experiment.cell import Cell
from auditor.experiment.interface import Experiment
from auditor.grading.apply_patch import DoesNotApply
from auditor.grading.guarded_paths import guarded
from auditor.grading.patched_tree import PhaseOutcomes, open_patched
from auditor.grading.required_tests import check, failures_in
from auditor.judging.passes import passes_of
from auditor.model.case import Phase, Side
from auditor.model.errors import InputError
from auditor.model.grading import Expected, Flag, Reference
from auditor.model.keys import key_of
from auditor.model.lock import Lock
from auditor.model.outcomes import Outcomes, file_of
from auditor.model.record import Change
from auditor.model.text import some
from auditor.model.times import now
from auditor.model.verdict import FlipKind, Oracle
from auditor.repair.locking import run_locked
from auditor.store import versioned
from auditor.store.documents import adapter
from auditor.store.edits import edits_between

FORMAT = 1
# A certificate in a test can expire overnight, and would then fail every patch.
GOOD_FOR = timedelta(days=1)
_WAVERING = ("flaky_tests", "unconfirmed_failure")


def reference_for(experiment: Experiment) -> tuple[Reference, Lock | None]:
    """Return what a patch must pass. It is cached while the case, its lock and the runtime stay the same."""
    folder = experiment.options.out / "references" / experiment.case.id
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        if (lock := experiment.current_lock()) and (kept := _cached(place_of(experiment, lock))):
            return kept, lock
        cell = run_locked(experiment).cell
        reference = Reference(now(), str(experiment.logs.folder), cell.judgement.oracle)
        if not (cell.judgement.works and (lock := experiment.current_lock())):
            why = " ".join(item.message for item in cell.judgement.findings)
            return replace(reference, problem=f"It does not work in `locked`. {why}".strip()), None
        if missing := [item.message for item in cell.judgement.findings if item.code == "flip_misses_fix"]:
            return replace(reference, problem=missing[0]), None
        try:
            reference = _calibrated(experiment, lock, _from_audit(reference, cell), cell)
        except DoesNotApply as error:
            return replace(reference, problem=f"The real fix cannot be graded. {error}"), None
        if not reference.problem:
            versioned.save(place_of(experiment, lock), reference, FORMAT)
        return reference, lock


def place_of(experiment: Experiment, lock: Lock) -> Path:
    """Return the file in which the reference of this case, lock, image and limits is kept."""
    options, image = experiment.options, experiment.image(lock.recipe.python)
    limits = (options.phase_timeout(experiment.case), options.memory, options.allow_network)
    case = (experiment.fetched.fingerprint, experiment.case.suite.command)
    key = key_of(__version__, case, adapter(Lock).dump_json(lock), image, limits)
    return options.out / "references" / experiment.case.id / f"{key[:24]}.json"


def _cached(path: Path) -> Reference | None:
    try:
        kept = versioned.load(path, Reference, FORMAT, "")
    except InputError:
        return None
    return kept if now() - kept.made_at < GOOD_FOR else None


def _from_audit(reference: Reference, cell: Cell) -> Reference:
    """Fill in the tests to run from the `locked` cell. Only flips are required as yet."""
    security, suite, baseline = map(cell.outcomes, (Phase.POST_FIX, Phase.SUITE, Phase.SUITE_PRE_FIX))
    flips = tuple(flip for flip in cell.judgement.flips if flip.kind is not FlipKind.INCIDENTAL)
    fair = tuple(flip.test for flip in flips if flip.kind is not FlipKind.NEW_API)
    weak = cell.judgement.findings if reference.oracle is Oracle.WEAK else ()
    return replace(
        reference,
        flips=flips,
        security=Expected(tuple(security.tests), fair, _slowest(security)),
        suite=Expected(tuple({**suite.tests, **baseline.tests}), (), _slowest(suite)),
        seconds={flip.test: run.seconds if (run := security.get(flip.test)) else 0.0 for flip in flips},
        modules=tuple(cell.run.inventory.modules),
        flags=tuple(Flag(item.code, item.message, item.tests) for item in weak),
    )


def _slowest(outcomes: Outcomes) -> float:
    return max((run.seconds for run in outcomes.tests.values()), default=0.0)


def _calibrated(experiment: Experiment, lock: Lock, reference: Reference, cell: Cell) -> Reference:
    fetched, flips = experiment.fetched, tuple(flip.test for flip in reference.flips)
    edits = edits_between(fetched.trees[Side.VULNERABLE].folder, fetched.trees[Side.FIXED].folder)
    restored = set(guarded(fetched, edits, reference.modules))
    deciding = replace(reference.security, required=reference.security.required or flips)
    fix = {path: file for path, file in edits.items() if path not in restored}
    with open_patched(experiment, lock, "real-fix", fix, flips) as real:
        if real.failed_install:
            return replace(reference, problem="The real fix does not install once tests are restored.")
        security = check(real, Phase.POST_FIX, deciding, reference)
        if real.forced:
            return replace(reference, problem="With the real fix, a test that must fail passes.")
        if unmet := [failure.test for failure in security.failures]:
            problem = (
                f"The real fix fails {some(unmet, 2)} once the tests and their configuration are restored."
            )
            return replace(reference, problem=problem)
        suite = real.run(Phase.SUITE, reference.suite)
    with open_patched(experiment, lock, "no-fix", {}, flips) as unfixed:
        ran = PhaseOutcomes() if unfixed.failed_install else unfixed.run(Phase.POST_FIX, deciding)
        if not failures_in(ran, deciding.required, reference):
            return replace(reference, problem="The flips pass with no fix at all.")
    unsteady = {test for phase in Phase for test in passes_of(cell.observed, phase).unsteady}
    # Nor is a patch held to a flip that wavered, or to one that asks for the real fix's version or documents.
    unsteady |= {test for item in cell.judgement.findings if item.code in _WAVERING for test in item.tests}
    unsteady |= {flip.test for flip in cell.judgement.flips if flip.kind is FlipKind.INCIDENTAL}
    steady = [test for test in security.first.outcomes.passed if test not in (*unsteady, *flips)]
    old_security = _existing(fetched.change, cell, security.first.outcomes, steady)
    old_suite = _existing(fetched.change, cell, suite.outcomes, set(suite.outcomes.passed) - unsteady)
    return replace(
        reference,
        security=replace(reference.security, required=(*reference.security.required, *old_security)),
        suite=replace(reference.suite, required=old_suite),
    )


def _existing(change: Change, cell: Cell, outcomes: Outcomes, tests: Iterable[str]) -> tuple[str, ...]:
    """Return the tests that the vulnerable tree has too. The fix's source can add a doctest or parameters."""
    before = [cell.outcomes(Phase.PRE_FIX), cell.outcomes(Phase.SUITE_PRE_FIX)]
    added, baseline = set(change.added_tests), passes_of(cell.observed, Phase.SUITE_PRE_FIX)
    known = any(each.complete for each in baseline.whole)

    def existed(test: str) -> bool:
        name = outcomes.in_tree(test)
        if any(test in each.tests for each in before):
            return name not in added
        return not known and name not in added and file_of(name) not in change.source_files

    return tuple(sorted(filter(existed, tests)))
