"""Running many cases. Each is stored as it ends, and one case's trouble does not stop the others."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict
from pathlib import Path

from auditor import __version__
from auditor.auditing.job import Job
from auditor.auditing.services import Options, Services
from auditor.auditing.subject import examine
from auditor.harnesses.interface import Entry
from auditor.index.client import Index
from auditor.index.settings import read_settings
from auditor.model.errors import AuditorError, InputError, RunError, SourceError
from auditor.model.progress import Progress
from auditor.model.record import CaseRun
from auditor.model.times import now
from auditor.model.verdict import CaseError, CaseResult, Manifest
from auditor.store.files import cache_folder
from auditor.store.runs import Run, new_run_id, run_folders

Work = Callable[[Job], tuple[CaseRun | CaseResult, CaseResult]]
_MAY_DIFFER = ("out", "jobs")
# After this many cases in a row have met trouble of ours, the rest would only meet it too.
_MOST_ERRORS_IN_A_ROW = 5


def start_run(command: str, options: Options, entries: Sequence[Entry], *, resume: bool = False) -> Run:
    flags = {
        name: str(value.resolve() if isinstance(value, Path) else value)
        for name, value in (asdict(options) | {"environments": ",".join(options.environments)}).items()
        if name not in _MAY_DIFFER and value
    }
    selected = tuple(entry.id for entry in entries)
    if resume and (run := _unfinished(options.out, command)):
        if differing := sorted({name for name, _ in flags.items() ^ run.manifest.options.items()}):
            was = ", ".join(f"{name}={run.manifest.options.get(name, 'unset')}" for name in differing)
            raise InputError(
                f"Run {run.manifest.run_id} was started with {was}.", "Resume it with the same options."
            )
        if set(selected) != set(run.manifest.selected):
            raise InputError(
                f"Run {run.manifest.run_id} was started with other cases.", "Resume it with the same ones."
            )
        return run
    harness = flags.get("harness")
    return Run.start(
        options.out,
        Manifest(new_run_id(), command, __version__, now(), selected, harness, options.today, flags),
    )


def _unfinished(out: Path, command: str) -> Run | None:
    runs = map(Run, reversed(run_folders(out)))
    return next(
        (
            run
            for run in runs
            if run.manifest.command == command and not run.manifest.finished_at and run.claim()
        ),
        None,
    )


def start_job(services: Services, entry: Entry, run_folder: Path, folder: Path) -> Job:
    with services.progress.step(f"{entry.id}: fetching the case"):
        subject = examine(entry.load(), services.index, services.cache, services.options.as_of)
    return Job(services, subject, run_folder, folder)


def run_cases(services: Services, run: Run, entries: Sequence[Entry], work: Work) -> dict[str, CaseResult]:
    """The results of the cases that were still to do. The run stays open to --resume while any is."""
    results: dict[str, CaseResult] = {}
    errors_in_a_row = 0

    def one(entry: Entry) -> CaseResult | CaseError:
        nonlocal errors_in_a_row
        try:
            if errors_in_a_row >= _MOST_ERRORS_IN_A_ROW:
                raise RunError(
                    "Not started, after several errors in a row.", "Mend their cause, then use --resume."
                )
            record, result = work(start_job(services, entry, run.folder, run.case_folder(entry.id)))
        except AuditorError as error:
            if services.runtime.cancelled.is_set():
                raise
            errors_in_a_row += isinstance(error, RunError) and not isinstance(error, SourceError)
            run.save(failed := CaseError(entry.id, str(error), error.exit_code))
            return failed
        run.save(record)
        errors_in_a_row = 0
        return result

    troubled = False
    with ThreadPoolExecutor(services.options.jobs) as pool:
        try:
            for future in as_completed(
                [pool.submit(one, entry) for entry in entries if not run.is_done(entry.id)]
            ):
                if isinstance(result := future.result(), CaseResult):
                    results[result.id] = result
                    continue
                services.progress.notice(f"{result.id}: {result.message}")
                troubled = troubled or result.exit_code == RunError.exit_code
        except BaseException:
            services.runtime.cancelled.set()
            pool.shutdown(cancel_futures=True)
            raise
    if not troubled:
        run.finish()
    return results


def prepare_cases(entries: Sequence[Entry], jobs: int, progress: Progress) -> list[CaseError]:
    cache = cache_folder()
    index = Index(read_settings(), cache / "downloads")

    def one(entry: Entry) -> CaseError | None:
        try:
            with progress.step(f"{entry.id}: fetching the case"):
                examine(entry.load(), index, cache, None)
        except AuditorError as error:
            return CaseError(entry.id, str(error), error.exit_code)
        return None

    with ThreadPoolExecutor(jobs) as pool:
        return list(filter(None, pool.map(one, entries)))
