"""The auditor's own case format: one YAML file for each case."""

from collections.abc import Mapping
from pathlib import Path

from auditor.harnesses.interface import Entry, Format, Proposal, Report
from auditor.harnesses.native import export, reader, status
from auditor.model.case import Case, Phase
from auditor.model.lock import Lock
from auditor.model.record import Observed, Step


class Native(Format):
    name = reader.NAME

    def detect(self, path: Path) -> bool:
        return bool(reader.case_files(path))

    def entries(self, path: Path, *, apply_overrides: bool) -> list[Entry]:
        return reader.entries(path)

    def report(self, installs: tuple[Step, ...], phases: Mapping[Phase, Observed]) -> Report:
        return Report(status.status_of(installs, phases), {})

    def propose(self, case: Case, lock: Lock, data: Mapping[str, bytes]) -> list[Proposal]:
        return export.propose(case, lock)
