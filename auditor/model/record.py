"""These values are what a run observed, before any judgement. A run folder stores them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from auditor.model.case import Curation, Environment, Phase, Scope
from auditor.model.cause import Cause
from auditor.model.decay import Bisection, Night
from auditor.model.findings import Finding
from auditor.model.lock import Exclusion, ProvenRepair
from auditor.model.outcomes import Outcomes, file_name, holds
from auditor.model.project import Declared
from auditor.model.provenance import CaseProvenance
from auditor.model.strength import Strength


@dataclass(frozen=True)
class Step:
    """One command. `log` is relative to the run folder. Death by signal N is exit code 128 + N."""

    name: str
    command: str
    exit_code: int
    started_at: datetime
    seconds: float
    log: str
    timed_out: bool = False
    out_of_memory: bool = False


class Role(StrEnum):
    """The reason why a phase was run."""

    FIRST = "first"
    WITH_DATA = "with_data"  # pre_fix again, with the test data that the harness leaves out
    REPEAT = "repeat"  # asked for with --repeat
    RETRY = "retry"  # the whole phase again, because a failure passed alone
    REST = "rest"  # the tests that the whole run before it never reached
    CONFIRM = "confirm"  # just the tests that failed
    ALONE = "alone"  # just the flips, once more
    COMPANY = "company"  # all the security tests again, because a flip goes otherwise alone
    CONTROL = "control"  # the flips, on the vulnerable tree with the fix's incidental changes

    @property
    def picks_tests(self) -> bool:
        """Whether such a run may be of just some of its phase's tests."""
        return self in (Role.REST, Role.CONFIRM, Role.ALONE, Role.CONTROL)


@dataclass(frozen=True)
class PhaseRun:
    """One run of a phase, with the paths of the files that hold its outcomes."""

    phase: Phase
    role: Role
    step: Step
    outcomes: str | None = None
    junit: str | None = None
    # A task's verifier passed its tests, and then left no reward.
    lacks_reward: bool = False


@dataclass(frozen=True)
class Observed:
    """A phase run with its files read."""

    run: PhaseRun
    outcomes: Outcomes
    junit: bytes | None = None


@dataclass(frozen=True)
class Image:
    """The system in which commands ran. `stand_in` names the base image, if it could not be pulled."""

    runtime: str
    id: str
    python: str
    platform: str
    stand_in: str | None = None
    emulated: bool = False
    cuts_network: bool = True
    # The base image that was used because the Dockerfile's system release has none with this Python.
    other_release: str | None = None


@dataclass(frozen=True)
class Inventory:
    """The installed distributions: each canonical name's version, and each top-level module's distribution."""

    packages: Mapping[str, str] = field(default_factory=dict)
    modules: Mapping[str, str] = field(default_factory=dict)
    # Installed from a repository or an address, not from an index.
    direct: tuple[str, ...] = ()
    # Fetched from the index without being pinned: all that a verbatim install took, or else build tools.
    unpinned: tuple[str, ...] = ()
    # The version of each system package that the environment asks for.
    system_packages: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class EnvironmentRun:
    """Everything that was observed in one environment: its install, its packages and its phases."""

    name: Environment
    image: Image
    cutoff: datetime | None
    installs: tuple[Step, ...]
    phases: tuple[PhaseRun, ...] = ()
    inventory: Inventory = field(default_factory=Inventory)
    excluded: tuple[Exclusion, ...] = ()
    # Files that the harness dropped and this run left out too, with the number of tests in each.
    harness_dropped: Mapping[str, int] = field(default_factory=dict)
    dropped_files: tuple[str, ...] = ()
    network: bool = False
    cached: bool = False
    findings: tuple[Finding, ...] = ()

    @property
    def failed_install(self) -> Step | None:
        return next((step for step in self.installs if step.exit_code), None)


@dataclass(frozen=True)
class Change:
    """The files, tests and names that the fix changes. A test is `path::Class::function`, without parameters."""

    identical: bool = False
    source_files: tuple[str, ...] = ()
    test_files: tuple[str, ...] = ()
    data_files: tuple[str, ...] = ()
    added_tests: tuple[str, ...] = ()
    changed_tests: tuple[str, ...] = ()
    added_files: tuple[str, ...] = ()
    # Names that the fix defines or gives another signature, and tests that lean on a stub of one.
    new_names: tuple[str, ...] = ()
    stubbed_tests: tuple[str, ...] = ()
    own_modules: tuple[str, ...] = ()
    # The name of a file of tests that the harness's own command brings along.
    brought: str | None = None
    # The keys that the fix adds to dictionaries.
    new_keys: tuple[str, ...] = ()
    # Whether the fix changes nothing but tests, comments, documents, its version and the settings of its tools.
    only_incidental: bool = False

    def adds(self, test: str) -> bool:
        """Return whether this test, or module, holds a test that the vulnerable tree lacks."""
        return file_name(test) == self.brought or any(holds(test, other) for other in self.added_tests)


@dataclass(frozen=True)
class Attempt:
    """One step of the search for a lock."""

    step: str
    python: str
    date: datetime | None
    reached: str
    works: bool
    cause: Cause
    seconds: float


@dataclass(frozen=True)
class LockNote:
    """The lock that `locked` used. `path` is None where the search found none that works."""

    path: str | None
    new: bool
    resolver: str
    date: datetime | None
    python: str
    requirements: tuple[Declared, ...]
    preferred_origin: str | None = None
    held_back: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    repairs: tuple[ProvenRepair, ...] = ()


@dataclass(frozen=True)
class ExportRun:
    """The exported commands, run from scratch. `files` is empty if that did not prove them."""

    proof: EnvironmentRun
    files: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    # The folder of the harness in which the patch applies.
    root: str | None = None


@dataclass(frozen=True)
class CaseRun:
    """Everything that was observed of one case. Its verdicts are worked out from this."""

    id: str
    project: str
    harness: str
    curation: Curation
    sources: Mapping[str, str]
    change: Change
    xfail_fails: bool = False
    environments: tuple[EnvironmentRun, ...] = ()
    findings: tuple[Finding, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    lock: LockNote | None = None
    export: ExportRun | None = None
    bisection: Bisection | None = None
    night: Night | None = None
    scope: Scope | None = None
    ordinary_bug: bool = False
    suite_inferred: bool = False
    has_source_trees: bool = True
    # The environments that could not be had, each with the reason.
    not_run: Mapping[Environment, str] = field(default_factory=dict)
    strength: Strength | None = None
    provenance: CaseProvenance = field(default_factory=CaseProvenance)
