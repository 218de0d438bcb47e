"""Vul4Py: a corpus CSV, overrides, and a workspace with two clones for each case."""

from collections.abc import Mapping
from pathlib import Path

from auditor.harnesses.interface import Entry, Format, Report
from auditor.harnesses.vul4py import layout, reader, status
from auditor.model.case import Phase
from auditor.model.record import Observed, Step


class Vul4Py(Format):
    name = layout.NAME

    def detect(self, path: Path) -> bool:
        return layout.find(path) is not None

    def entries(self, path: Path, *, apply_overrides: bool) -> list[Entry]:
        found = layout.find(path)
        return reader.entries(found, apply_overrides) if found else []

    def report(self, installs: tuple[Step, ...], phases: Mapping[Phase, Observed]) -> Report:
        return status.report(installs, phases)
