"""A corpus CSV, as spreadsheets and people save it."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

from auditor.model.errors import InputError
from auditor.model.names import CASE_ID, REVISION
from auditor.model.text import decode
from auditor.store.documents import read_bytes
from auditor.store.git import locate

_COLUMNS = ("vuln_id", "repo_url", "fix_commit")


@dataclass(frozen=True)
class Row:
    """`problem` says why the row cannot be used, if it cannot; the other rows still can."""

    id: str
    repository: str
    fix: str
    problem: InputError | None = None


def read_corpus(path: Path) -> list[Row]:
    lines = decode(read_bytes(path)).split("\n")
    start, delimiter, places = _header(lines, path)
    reader = csv.reader(
        io.StringIO("\n".join(lines[start + 1 :])), delimiter=delimiter, skipinitialspace=True
    )
    rows: dict[str, Row] = {}
    try:
        for cells in reader:
            values = [
                cells[place].strip().removeprefix("'") if place < len(cells) else "" for place in places
            ]
            if not any(values) or tuple(map(_column, values)) == _COLUMNS or cells[0].startswith("#"):
                continue
            row = _row(values, path, start + 1 + reader.line_num)
            if rows.setdefault(row.id, row) != row:
                twice = InputError(
                    f"{path}: {row.id} is listed twice, with different values.", "Keep one row."
                )
                rows[row.id] = Row(row.id, row.repository, row.fix, twice)
    except csv.Error as error:
        raise InputError(f"{path}, line {start + 1 + reader.line_num}: {error}.", "Mend the row.") from None
    return list(rows.values())


def _column(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.strip().lower())


def _header(lines: list[str], path: Path) -> tuple[int, str, list[int]]:
    for number, line in enumerate(lines[:50]):
        for delimiter in ",;\t|":
            names = [
                _column(cell)
                for cell in next(csv.reader([line[:8192]], delimiter=delimiter, skipinitialspace=True), [])
            ]
            if set(_COLUMNS) <= set(names):
                if twice := [name for name in _COLUMNS if names.count(name) > 1]:
                    raise InputError(f"{path}: two columns are named {twice[0]}.", "Rename one.")
                return number, delimiter, [names.index(name) for name in _COLUMNS]
    raise InputError(
        f"{path} has no header row with {', '.join(_COLUMNS)}.", "Add those three columns, saved as CSV."
    )


def _row(values: list[str], path: Path, line: int) -> Row:
    case, repository, fix = values
    problem = None
    if not all(values):
        problem = f"{_COLUMNS[values.index('')]} is empty"
    elif not re.fullmatch(CASE_ID, case):
        problem = f"vuln_id {case!r} may hold only letters, digits, `.`, `_` and `-`"
    elif re.fullmatch(r"\d[.,]\d+[eE]\+?\d+", fix):
        problem = f"fix_commit {fix!r} is a commit that a spreadsheet turned into a number"
    elif not re.fullmatch(REVISION, fix):
        problem = f"fix_commit {fix!r} is not a commit"
    error = InputError(f"{path}, line {line}: {problem}.", "Mend the row.") if problem else None
    name = case if re.fullmatch(CASE_ID, case) else f"line-{line}"
    return Row(name, locate(repository, path.parent), fix, error)
