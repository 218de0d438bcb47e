"""The options of one run."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from auditor.model.case import Case, Environment
from auditor.runtimes.interface import Limits

_TEST_TIMEOUT = 120


@dataclass(frozen=True)
class Options:
    """The flags that a run was started with. `run.json` stores them under these names, so none is renamed."""

    harness: Path | None = None
    runtime: str = "auto"
    out: Path = Path(".auditor")
    lockfiles: Path | None = None
    platform: str | None = None
    jobs: int = 1
    timeout: int | None = None
    memory: int = Limits.memory
    allow_network: bool = False
    apply_overrides: bool = False
    environments: tuple[Environment, ...] = ()
    repeat: int = 1
    as_of: datetime | None = None
    today: datetime | None = None
    resolver: str = "pip-compile"
    attempts: int = 16
    # Install a lock even where its environment is cached, to see that it still can be.
    fresh: bool = False
    # Whether a night also runs each lock with its clock a year ahead.
    look_ahead: bool = False

    def phase_timeout(self, case: Case) -> int:
        """Return the seconds for which one phase of this case may run."""
        return self.timeout or case.timeout

    @property
    def test_timeout(self) -> int:
        """The seconds after which a search or a probe stops one test. A verdict waits for the phase's own limit."""
        return max(_TEST_TIMEOUT, (self.timeout or 0) // 4)
