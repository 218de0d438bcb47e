"""The nights so far, in SQLite. It outlives pruned runs, and is rebuilt from those that remain."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from auditor.model.decay import Night, Share
from auditor.model.errors import InputError, RunError
from auditor.model.times import stamp
from auditor.model.verdict import CaseError
from auditor.store.documents import adapter
from auditor.store.runs import Run, run_folders

FORMAT = 1
_TABLES = f"""
    CREATE TABLE IF NOT EXISTS nights (
        harness TEXT, id TEXT, platform TEXT, replay INTEGER, date TEXT, run TEXT, started TEXT,
        works INTEGER, lock_works INTEGER, night TEXT,
        PRIMARY KEY (harness, id, platform, replay, date, started, run)
    );
    CREATE TABLE IF NOT EXISTS whole_runs (run TEXT PRIMARY KEY);
    PRAGMA user_version = {FORMAT};
"""
# A day's last word on each case: SQLite takes the other columns from the row that has the maximum.
_CURVE = """
    SELECT day, count(*), sum(works), sum(lock_works) FROM (
        SELECT substr(date, 1, 10) AS day, works, lock_works, max(date || started) FROM nights
        WHERE replay = ? GROUP BY day, harness, id, platform
    ) GROUP BY day ORDER BY day
"""


class History:
    """Replays with --today are a series of their own, and never meet the real nights."""

    def __init__(self, out: Path) -> None:
        self.out, self.path = out, out / "history.sqlite"

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self.out.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.path, timeout=120)) as database, database:
                (stated,) = database.execute("PRAGMA user_version").fetchone()
                if stated > FORMAT:
                    raise InputError(
                        f"{self.path} has format {stated}, and this auditor reads {FORMAT}.",
                        "Upgrade the auditor.",
                    )
                if not stated:
                    database.executescript(_TABLES)
                yield database
        except sqlite3.OperationalError as error:
            raise RunError(f"{self.path}: {error}.", "Check the disk with `auditor doctor`.") from None
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"{self.path}: {error}.", "Move it away, and it is rebuilt from the run folders."
            ) from None

    def catch_up(self) -> None:
        """Take in the nightly runs that it does not have whole."""
        with self._open() as database:
            known = {name for (name,) in database.execute("SELECT run FROM whole_runs")}
            for run in (Run(folder) for folder in run_folders(self.out) if folder.name not in known):
                records = map(run.load, run.manifest.selected if run.manifest.command == "nightly" else ())
                for record in records:
                    if record and not isinstance(record, CaseError) and (night := record.night):
                        database.execute(*_insertion(run, record.harness, record.id, night))
                if run.manifest.finished_at:
                    database.execute("INSERT OR IGNORE INTO whole_runs VALUES (?)", (run.folder.name,))

    def latest(
        self, harness: str, case: str, platform: str, *, replay: bool, until: datetime
    ) -> Night | None:
        query = """SELECT night FROM nights WHERE harness = ? AND id = ? AND platform = ? AND replay = ? AND date <= ?
            ORDER BY date DESC, started DESC LIMIT 1"""
        with self._open() as database:
            row = database.execute(query, (harness, case, platform, replay, stamp(until))).fetchone()
        return adapter(Night).validate_json(row[0]) if row else None

    def copy_latest(
        self, harness: str, case: str, into: "History", *, replay: bool, until: datetime
    ) -> list[Night]:
        """Give another history all that `latest` would say of a case, on any platform."""
        query = """SELECT *, max(date || started) FROM nights WHERE harness = ? AND id = ? AND replay = ? AND date <= ?
            GROUP BY platform"""
        with self._open() as database:
            rows = [row[:-1] for row in database.execute(query, (harness, case, replay, stamp(until)))]
        with into._open() as database:
            for row in rows:
                database.execute(_insert(row), row)
        return [adapter(Night).validate_json(row[-1]) for row in rows]

    def is_empty(self, *, replay: bool) -> bool:
        with self._open() as database:
            return not database.execute("SELECT 1 FROM nights WHERE replay = ? LIMIT 1", (replay,)).fetchone()

    def curve(self, *, replay: bool) -> list[Share]:
        if not self.path.exists():
            return []
        with self._open() as database:
            return [Share(*row) for row in database.execute(_CURVE, (replay,))]


def _insertion(run: Run, harness: str, case: str, night: Night) -> tuple[str, tuple[object, ...]]:
    # The keys of the index are bulky, and of use only with the run folder, which has them.
    document = adapter(Night).dump_json(replace(night, index={})).decode()
    key = (
        harness,
        case,
        night.platform,
        night.replay,
        stamp(night.date),
        run.folder.name,
        run.manifest.started_at.isoformat(),
    )
    values = (*key, night.standing.works, bool(night.lock and night.lock.works), document)
    return _insert(values), values


def _insert(values: tuple[object, ...]) -> str:
    return f"INSERT OR REPLACE INTO nights VALUES ({', '.join('?' * len(values))})"
