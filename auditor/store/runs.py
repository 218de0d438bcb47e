"""Run folders. A case's record appears whole, once the case is done, and no log is written twice."""

import secrets
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path
from typing import Any, Self, TypeVar

from filelock import FileLock, Timeout

from auditor.model.errors import InputError
from auditor.model.record import CaseRun
from auditor.model.times import now
from auditor.model.verdict import CaseError, CaseResult, Manifest
from auditor.store import versioned

FORMAT = 1
T = TypeVar("T")
# A result is stored only where a night carries it forward from a run that may be pruned.
Stored = CaseRun | CaseResult | CaseError
_PLACES: dict[type[Stored], str] = {CaseRun: "records", CaseResult: "carried", CaseError: "errors"}


def new_run_id() -> str:
    return f"{now():%Y%m%dT%H%M%SZ}-{secrets.token_hex(2)}"


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = _load(folder / "run.json", Manifest)
        self._lock = FileLock(folder / ".lock", timeout=0, thread_local=False)

    @property
    def out(self) -> Path:
        return self.folder.parent.parent

    @classmethod
    def start(cls, out: Path, manifest: Manifest) -> Self:
        folder = out / "runs" / manifest.run_id
        try:
            folder.mkdir(parents=True)
        except (NotADirectoryError, FileExistsError, PermissionError) as error:
            raise InputError(
                f"Cannot write under {out}: {error.strerror}.", "Name another folder with --out."
            ) from None
        run = cls.write(folder, manifest)
        run.claim()
        return run

    @classmethod
    def write(cls, folder: Path, manifest: Manifest) -> Self:
        _save(folder / "run.json", manifest)
        return cls(folder)

    def claim(self) -> bool:
        """Whether no other process is writing this run. It stays ours until `release`."""
        try:
            self._lock.acquire()
        except Timeout:
            return False
        return True

    def release(self) -> None:
        self._lock.release()

    def is_being_written(self) -> bool:
        try:
            return not self.claim()
        except OSError:  # nobody can write there
            return False
        finally:
            self.release()

    def finish(self) -> None:
        self.manifest = replace(self.manifest, finished_at=now())
        _save(self.folder / "run.json", self.manifest)

    def case_folder(self, case: str) -> Path:
        """A folder that no earlier try at this case has used."""
        folder = next(path for path in self._tries(case) if not path.exists())
        folder.mkdir(parents=True)
        return folder

    def _tries(self, case: str) -> Iterator[Path]:
        return (self.folder / "cases" / (case if number == 1 else f"{case}~{number}") for number in count(1))

    def save(self, record: Stored) -> None:
        _save(self._path(type(record), record.id), record)
        if not isinstance(record, CaseError):
            self._path(CaseError, record.id).unlink(missing_ok=True)

    def is_done(self, case: str) -> bool:
        return self._path(CaseRun, case).exists() or self._path(CaseResult, case).exists()

    def load(self, case: str) -> Stored | None:
        kind = next((kind for kind in _PLACES if self._path(kind, case).exists()), None)
        return _load(self._path(kind, case), kind) if kind else None

    def files_of(self, case: str) -> list[Path]:
        """All that the run holds of a case: what it stored, and the logs of every try."""
        found = [self._path(kind, case) for kind in _PLACES]
        found += [path for folder in takewhile(Path.exists, self._tries(case)) for path in folder.rglob("*")]
        return [path for path in found if path.is_file() and not path.is_symlink()]

    def _path(self, kind: type[Stored], case: str) -> Path:
        return self.folder / _PLACES[kind] / f"{case}.json"


def run_folders(out: Path) -> list[Path]:
    """Oldest first. A hidden folder is one that is being put together or removed."""
    manifests = (out / "runs").glob("[!.]*/run.json")
    return [
        path.parent
        for path in sorted(manifests, key=lambda path: (path.parent.name[:16], path.stat().st_mtime_ns))
    ]


def find_run(out: Path, name: str | None) -> Run:
    """By folder, by id or the start of one, or else the latest."""
    if name and (Path(name) / "run.json").is_file():
        return Run(Path(name))
    folders = run_folders(out)
    if not folders:
        raise InputError(
            f"There is no run under {out}.", "Run `auditor audit` first, or name the folder with --out."
        )
    if name in (None, "latest"):
        return Run(folders[-1])
    found = [folder for folder in folders if folder.name.startswith(name or "")]
    if len(found) != 1:
        latest = ", ".join(folder.name for folder in (found or folders)[-3:])
        raise InputError(
            f"{'Several runs match' if found else 'No run matches'} {name!r}.", f"The latest: {latest}."
        )
    return Run(found[0])


def _save(path: Path, value: Any) -> None:
    versioned.save(path, value, FORMAT)


def _load(path: Path, kind: type[T]) -> T:
    return versioned.load(path, kind, FORMAT, "The file is damaged; run the audit again.")
