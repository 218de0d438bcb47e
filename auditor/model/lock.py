"""These values make up a lock: exact pins, and the set-up that pins cannot express."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from enum import StrEnum

from auditor.model.cause import CauseKind
from auditor.model.outcomes import is_file
from auditor.model.project import Declared
from auditor.model.system import Service, SystemPackage

# Where pip installs a lock's packages, these come first, so that it can build source archives.
PIP_BUILD_TOOLS = ("pip", "setuptools", "wheel")
HOST_WARNING = (
    "This lock was proven in the local runtime, so it may depend on programs and libraries of that machine."
)


@dataclass(frozen=True)
class Exclusion:
    """A test that fails on both trees for a reason that no package can fix."""

    test: str
    cause: CauseKind
    reason: str

    @property
    def is_quarantined(self) -> bool:
        """Whether nobody knows why it fails, which weakens the oracle."""
        return self.cause is CauseKind.UNKNOWN


class RepairKind(StrEnum):
    SYSTEM_PACKAGES = "system_packages"
    SERVICE = "service"
    CLOCK = "clock"
    VARIABLES = "variables"
    SUBMODULES = "submodules"
    SETUP_STEPS = "setup_steps"
    INSTALLER = "installer"
    PLUGINS_OFF = "plugins_off"


@dataclass(frozen=True)
class ProvenRepair:
    """A repair that an experiment showed to be needed: `tests` failed without it, and pass with it.

    `subject` is what was lacking. The empty name among `tests` stands for an install or a run that failed whole.
    """

    kind: RepairKind
    subject: str | None = None
    tests: tuple[str, ...] = ()


@dataclass(frozen=True)
class TestChanges:
    """How the tests of an environment differ from the harness's. The empty value changes nothing."""

    __test__ = False

    test_variables: Mapping[str, str] = field(default_factory=dict)
    security_command: str | None = None
    suite_command: str | None = None
    dropped_files: tuple[str, ...] = ()
    restored_files: tuple[str, ...] = ()
    data_files: tuple[str, ...] = ()
    excluded: tuple[Exclusion, ...] = ()
    services: tuple[Service, ...] = ()
    # The time from which the tests' clock runs, if it is not the real one.
    clock: datetime | None = None
    # Whether the fix's test data goes on the vulnerable tree, even if the harness would not put it there.
    overlays_data: bool = False
    # Whether a list of files that is in no particular order is put in the order in which pytest finds them.
    sorts_files: bool = False

    @property
    def excluded_tests(self) -> tuple[str, ...]:
        return tuple(exclusion.test for exclusion in self.excluded)

    @property
    def files_left_out(self) -> tuple[str, ...]:
        return (*self.dropped_files, *(test for test in self.excluded_tests if is_file(test)))


@dataclass(frozen=True)
class Recipe:
    """The requirements, build steps and test changes that `completed` and `locked` share. Only versions differ.

    A field that `TestChanges` has too bears on the tests. Every other field is taken to bear on the install.
    """

    python: str
    project: str
    requirements: tuple[Declared, ...]
    # Requirements that win over any range that another package states.
    overriding: tuple[str, ...] = ()
    indexes: tuple[str, ...] = ()
    # The harness's own steps other than pip's, before and after the project is installed.
    preparation: tuple[str, ...] = ()
    finishing: tuple[str, ...] = ()
    build_variables: Mapping[str, str] = field(default_factory=dict)
    build_flags: tuple[str, ...] = ()
    # Shell lines that come before each install step.
    build_setup: tuple[str, ...] = ()
    system_packages: tuple[SystemPackage, ...] = ()
    # What the project's own CI runs between its install and its tests.
    setup_steps: tuple[str, ...] = ()
    # Whether the project must be installed by pip, which can fall back on `setup.py develop`.
    needs_pip: bool = False
    # Whether pip must resolve and install the packages, because uv refuses the archive of one.
    packages_need_pip: bool = False
    # For each dependency that the fix raises, the version that the vulnerable tree gets in place of the pin.
    vulnerable_pins: Mapping[str, str] = field(default_factory=dict)
    test_variables: Mapping[str, str] = field(default_factory=dict)
    # Changes to the harness's choice of tests.
    security_command: str | None = None
    suite_command: str | None = None
    dropped_files: tuple[str, ...] = ()
    restored_files: tuple[str, ...] = ()
    data_files: tuple[str, ...] = ()
    excluded: tuple[Exclusion, ...] = ()
    services: tuple[Service, ...] = ()
    # The time from which the tests' clock runs, if it is not the real one.
    clock: datetime | None = None

    @property
    def tests(self) -> TestChanges:
        changes = {name: getattr(self, name) for name in _TEST_FIELDS}
        return TestChanges(**changes, overlays_data=True, sorts_files=True)

    def without_test_changes(self) -> "Recipe":
        return replace(self, **{name: getattr(TestChanges(), name) for name in _TEST_FIELDS})


_TEST_FIELDS = {each.name for each in fields(TestChanges)} & {each.name for each in fields(Recipe)}


@dataclass(frozen=True)
class Versions:
    """The rules by which a recipe's requirements are resolved. A `date` of None means today's index."""

    date: datetime | None
    # Packages that see the index at another date: held back, or build tools too old to work.
    dates: Mapping[str, datetime] = field(default_factory=dict)
    held_back: tuple[str, ...] = ()
    preferred: Mapping[str, str] = field(default_factory=dict)
    preferred_origin: str | None = None
    # For each package, the first version that may not be used.
    ceilings: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Pins:
    """The resolved versions. `text` is a requirements file with hashes; git commits have none, and are `undated`."""

    text: str
    packages: Mapping[str, str]
    resolver: str
    undated: tuple[str, ...] = ()


@dataclass(frozen=True)
class Proof:
    """The run that showed a lock to work."""

    run_id: str
    status: str
    oracle: str
    flips: int
    runtime: str
    image: str
    emulated: bool = False
    # The version of each system package in that run.
    system_packages: Mapping[str, str] = field(default_factory=dict)

    @property
    def may_lean_on_host(self) -> bool:
        return self.runtime == "local"


@dataclass(frozen=True)
class Lock:
    """A proven environment for one case on one platform."""

    harness: str
    case: str
    platform: str
    # Of everything in the case that the lock depends on: another value means that the lock is stale.
    fingerprint: str
    sources: Mapping[str, str]
    recipe: Recipe
    versions: Versions
    pins: Pins
    proof: Proof
    repairs: tuple[ProvenRepair, ...] = ()
    # The harness's own pins that this lock changes or leaves out, with the versions that the harness states.
    changed_pins: Mapping[str, str] = field(default_factory=dict)

    @property
    def pin_changes(self) -> str:
        """The changed pins in words, each with what became of it."""
        fates = {name: self.pins.packages.get(name, "left out") for name in self.changed_pins}
        return ", ".join(
            f"{name}=={version} (now {fates[name]})" for name, version in self.changed_pins.items()
        )


def project_install(recipe: Recipe) -> str:
    """Return the command that ends every locked install. The project's build requirements are among the pins."""
    options = shlex.join(["--no-deps", "--no-build-isolation", *recipe.build_flags])
    return f"python -m pip install {options} -e ."


def after_setup(setup: Sequence[str], line: str) -> str:
    return "".join(f"{export}; " for export in setup) + line


def keeping_changes(step: str) -> str:
    """Wrap a set-up step of the project's, which may reset its checkout, so that an uncommitted patch outlasts it.

    Such a step was written for another machine, so the tests decide whether it has done enough, not its exit code.
    """
    save = 'changes="$(mktemp)"; git diff --binary HEAD >"$changes" 2>/dev/null'
    restore = (
        'test ! -s "$changes" || git apply --reverse --check "$changes" 2>/dev/null || git apply "$changes"'
    )
    return f"{save}; bash -ec {shlex.quote(step)} </dev/null; {restore}"
