"""These values say why a run failed, and point to the line that shows it."""

from dataclasses import dataclass
from enum import StrEnum


class CauseKind(StrEnum):
    MISSING_TEST_EXTRAS = "missing_test_extras"
    UNPINNED_DEPENDENCY = "unpinned_dependency"
    PYTHON_VERSION = "python_version"
    BUILD_FAILURE = "build_failure"
    RESOLUTION_CONFLICT = "resolution_conflict"
    PACKAGE_UNAVAILABLE = "package_unavailable"
    MISSING_SYSTEM_DEPENDENCY = "missing_system_dependency"
    NETWORK_REQUIRED = "network_required"
    TIME_BOMB = "time_bomb"
    PERMISSION = "permission"
    OUT_OF_MEMORY = "out_of_memory"
    CRASH = "crash"
    TIMEOUT = "timeout"
    NO_TESTS_COLLECTED = "no_tests_collected"
    NOT_A_TEST = "not_a_test"
    NO_REWARD = "no_reward"
    UNKNOWN = "unknown"
    NONE = "none"


# These put a failure down to the interpreter or its packages, and not to the machine around them.
ABOUT_PYTHON = (CauseKind.MISSING_TEST_EXTRAS, CauseKind.UNPINNED_DEPENDENCY, CauseKind.PYTHON_VERSION)


@dataclass(frozen=True)
class Evidence:
    """One line of a run's own log. `line` counts from 1; `time` is the line's stamp, where it has one."""

    log: str
    line: int
    time: str | None
    text: str


@dataclass(frozen=True)
class Cause:
    """One reason for a failure. `subject` is the package or file to blame, and `tests` counts the tests affected."""

    cause: CauseKind
    subject: str | None = None
    evidence: Evidence | None = None
    tests: int = 0


@dataclass(frozen=True)
class Classified(Cause):
    """The deciding cause, with all the causes, the logs that were read and those of earlier runs."""

    causes: tuple[Cause, ...] = ()
    logs: tuple[str, ...] = ()
    stale: tuple[str, ...] = ()
