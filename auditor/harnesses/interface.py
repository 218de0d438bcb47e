"""What the module for a harness format provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from auditor.model.case import Case, Phase
from auditor.model.errors import InputError
from auditor.model.record import Observed, Step
from auditor.model.verdict import Status


@dataclass(frozen=True)
class Entry:
    """A case by name, cheap to list. `load` raises InputError if its files cannot be read.

    An entry that is not `ready` has to be fetched before it can be loaded, which `load` does.
    """

    id: str
    project: str
    load: Callable[[], Case]
    python: str = ""
    ready: bool = True
    problem: str | None = None


def unreadable(case: str, project: str, error: InputError) -> Entry:
    def load() -> Case:
        raise error

    return Entry(case, project, load, problem=str(error))


@dataclass(frozen=True)
class Report:
    """What the harness itself would say, and the row of its own report."""

    status: Status
    row: Mapping[str, str]


class Format(ABC):
    name: str

    @abstractmethod
    def detect(self, path: Path) -> bool: ...

    @abstractmethod
    def entries(self, path: Path, *, apply_overrides: bool) -> list[Entry]: ...

    @abstractmethod
    def report(self, installs: tuple[Step, ...], phases: Mapping[Phase, Observed]) -> Report:
        """A phase is absent if the install failed or it had no test file to run."""
