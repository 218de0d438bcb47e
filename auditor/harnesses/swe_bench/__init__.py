"""SWE-bench: rows of a data set, or a task repository with a folder for each instance."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from auditor.harnesses.interface import Entry, Format, Proposal, Report
from auditor.harnesses.statuses import trouble
from auditor.harnesses.swe_bench import export, logs, reader, rows
from auditor.model.case import Case, Phase
from auditor.model.lock import Lock
from auditor.model.outcomes import TestRun
from auditor.model.record import Observed, Step
from auditor.model.verdict import Status


class SweBench(Format):
    name = reader.NAME

    def detect(self, path: Path) -> bool:
        return bool(rows.tasks_at(path) or rows.files_at(path))

    def entries(self, path: Path, *, apply_overrides: bool) -> list[Entry]:
        return reader.entries(path)

    def report(self, installs: tuple[Step, ...], phases: Mapping[Phase, Observed]) -> Report:
        """Whether its own patch resolves the instance, and whether an empty one does not."""
        failed = {phase: len(seen.outcomes.failures) for phase, seen in phases.items()}
        status = trouble(installs, phases)
        resolved = not (status or failed.get(Phase.POST_FIX) or failed.get(Phase.SUITE))
        before = phases.get(Phase.PRE_FIX)
        tells = before and (failed[Phase.PRE_FIX] or not before.outcomes.finished)
        status = status or (Status.UNEXPECTED if not resolved else Status.OK if tells else Status.NON_ORACLE)
        row = {
            "resolved": str(resolved).lower(),
            "fail_to_pass_failing": str(failed.get(Phase.POST_FIX, "")),
            "pass_to_pass_failing": str(failed.get(Phase.SUITE, "")),
        }
        return Report(status, row)

    def propose(self, case: Case, lock: Lock, data: Mapping[str, bytes]) -> list[Proposal]:
        return [export.propose(case, lock)]

    def amends(self, case: Case) -> list[Path]:
        return export.amends(case)

    def logged(self, case: Case, lines: Sequence[str]) -> list[TestRun]:
        return logs.outcomes_in(case, lines)
