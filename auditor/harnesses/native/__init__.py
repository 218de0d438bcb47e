"""The auditor's own case format: one YAML file for each case."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from auditor.harnesses.interface import Entry, Format, Proposal, Report
from auditor.harnesses.native import reader
from auditor.model.case import Case, Phase

# `auditor list` reads this format by default, and should not wait for what only a run needs.
if TYPE_CHECKING:
    from auditor.model.lock import Lock
    from auditor.model.record import Observed, Step


class Native(Format):
    name = reader.NAME

    def detect(self, path: Path) -> bool:
        return bool(reader.case_files(path))

    def entries(self, path: Path, *, apply_overrides: bool) -> list[Entry]:
        return reader.entries(path)

    def report(self, installs: tuple[Step, ...], phases: Mapping[Phase, Observed]) -> Report:
        from auditor.harnesses.native.status import status_of

        return Report(status_of(installs, phases), {})

    def propose(self, case: Case, lock: Lock, data: Mapping[str, bytes]) -> list[Proposal]:
        from auditor.harnesses.native.export import propose

        return propose(case, lock)
