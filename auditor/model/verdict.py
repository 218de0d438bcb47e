"""These are judgements, in the shape that `--json` publishes. Add fields; never rename or remove one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from pathlib import Path

from auditor.model.case import DateSource, Environment
from auditor.model.cause import Cause
from auditor.model.decay import Bisection, Night
from auditor.model.findings import Finding
from auditor.model.lock import Exclusion
from auditor.model.provenance import CaseProvenance, RunProvenance
from auditor.model.record import Attempt, Image, LockNote, Step
from auditor.model.strength import Strength


class Status(StrEnum):
    """The status that the harness itself would give a case."""

    OK = "OK"
    NON_ORACLE = "NON_ORACLE"
    UNEXPECTED = "UNEXPECTED"
    INFRA_BROKEN = "INFRA_BROKEN"
    TIMEOUT = "TIMEOUT"


class Oracle(StrEnum):
    """How well a case's tests can grade a patch."""

    USABLE = "usable"
    WEAK = "weak"
    UNUSABLE = "unusable"


class FlipKind(StrEnum):
    BEHAVIOUR = "behaviour"
    HANG = "hang"
    CRASH = "crash"
    NEW_API = "new_api"
    INCIDENTAL = "incidental"

    @property
    def is_evidence(self) -> bool:
        """Whether a flip of this kind shows that a patch, however it is written, has mended the bug."""
        return self not in (FlipKind.NEW_API, FlipKind.INCIDENTAL)


class Diagnosis(StrEnum):
    """Why a case works or fails, judged from all its environments."""

    HEALTHY = "healthy"
    DECAYED = "decayed"
    MISCONFIGURED = "misconfigured"
    MISCONFIGURED_AND_DECAYED = "misconfigured_and_decayed"
    NO_ORACLE = "no_oracle"
    UNREPAIRED = "unrepaired"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Flip:
    """A test that fails on the vulnerable tree and passes on the fixed one."""

    test: str
    kind: FlipKind


@dataclass(frozen=True)
class Drift:
    """A package whose unpinned version differs from the locked one."""

    package: str
    locked: str
    unpinned: str


@dataclass(frozen=True)
class PhaseResult(Step):
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    outcomes: str | None = None


@dataclass(frozen=True)
class Verdict:
    """The judgement of one environment. `causes` groups every failure, and `cause` is the deciding one."""

    status: Status
    oracle: Oracle
    works: bool
    fixed_side_clean: bool
    cause: Cause
    causes: tuple[Cause, ...]
    flips: tuple[Flip, ...]
    failing: tuple[str, ...]
    excluded: tuple[Exclusion, ...]
    findings: tuple[Finding, ...]
    packages: Mapping[str, str]
    phases: Mapping[str, PhaseResult]
    installs: tuple[Step, ...]
    image: Image
    cutoff: datetime | None
    dropped_files: tuple[str, ...] = ()
    network: bool = False
    cached: bool = False
    # The row that the harness's own report would hold.
    harness_report: Mapping[str, str] = field(default_factory=dict)
    system_packages: Mapping[str, str] = field(default_factory=dict)

    def found(self, code: str) -> bool:
        return any(item.code == code for item in self.findings)


@dataclass(frozen=True)
class ExportResult:
    """The judgement of an export's proof. `files` is empty if the proof failed, and nothing was written."""

    proof: Verdict
    files: tuple[str, ...]
    findings: tuple[Finding, ...]
    # The folder of the harness in which the patch applies.
    root: str | None = None


@dataclass(frozen=True)
class CaseResult:
    id: str
    project: str
    harness: str
    diagnosis: Diagnosis | None
    explanation: str
    curation_time: datetime
    curation_source: DateSource
    watched: Environment | None
    drift: tuple[Drift, ...]
    environments: Mapping[Environment, Verdict]
    findings: tuple[Finding, ...]
    sources: Mapping[str, str]
    lock: LockNote | None = None
    attempts: tuple[Attempt, ...] = ()
    export: ExportResult | None = None
    bisection: Bisection | None = None
    night: Night | None = None
    not_run: Mapping[Environment, str] = field(default_factory=dict)
    strength: Strength | None = None
    provenance: CaseProvenance = field(default_factory=CaseProvenance)
    # Where several runs are joined: the folder of the run that this result comes from.
    run_folder: str | None = None
    # A case without source trees, such as a Harbor task, cannot be opened by `shell` or graded by `grade`.
    has_source_trees: bool = True

    @property
    def works(self) -> bool:
        return any(verdict.works for verdict in self.environments.values())


@dataclass(frozen=True)
class CaseError:
    """A case that got no verdict: unreadable (exit code 2), or the auditor could not run it (3)."""

    id: str
    message: str
    exit_code: int


@dataclass(frozen=True)
class Manifest:
    """The record of how a run was started, which is enough to resume or repeat it."""

    run_id: str
    command: str
    auditor_version: str
    started_at: datetime
    selected: tuple[str, ...]
    harness: str | None = None
    today: datetime | None = None
    # The flags that shape a verdict, which a resumed run must share.
    options: Mapping[str, str] = field(default_factory=dict)
    finished_at: datetime | None = None


@dataclass(frozen=True)
class RunResult:
    schema: int
    run_id: str
    folder: str
    run: Manifest
    cases: tuple[CaseResult, ...]
    errors: tuple[CaseError, ...]
    # For cases in `errors`: the environments that had ended. These are never final results.
    unfinished: tuple[CaseResult, ...] = ()
    # The ids of the cases in `errors` whose stored files are damaged.
    damaged: tuple[str, ...] = ()
    provenance: RunProvenance = field(default_factory=RunProvenance)
    # Where several runs are joined: each one's manifest, by its folder. `run` is then the one that started last.
    joined: Mapping[str, Manifest] = field(default_factory=dict)

    def origin_of(self, case: CaseResult) -> tuple[Path, Manifest]:
        """Return the folder and the manifest of the run that a case's result comes from."""
        folder = case.run_folder or self.folder
        return Path(folder), self.joined.get(folder, self.run)

    @property
    def exit_code(self) -> int:
        if self.errors:
            return max(error.exit_code for error in self.errors)
        if self.run.command == "nightly":
            return int(any(case.night and case.night.newly_broken for case in self.cases))
        if any(case.export and not case.export.files for case in self.cases):
            return 3
        return 0 if all(case.works for case in self.cases) else 1
