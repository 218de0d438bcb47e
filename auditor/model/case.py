"""One case of a benchmark, in terms that no longer depend on the harness's format."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from pathlib import Path

from auditor.model.findings import Finding


class Side(StrEnum):
    VULNERABLE = "vulnerable"
    FIXED = "fixed"


class Phase(StrEnum):
    PRE_FIX = "pre_fix"
    POST_FIX = "post_fix"
    SUITE = "suite"
    SUITE_PRE_FIX = "suite_pre_fix"

    @property
    def side(self) -> Side:
        return Side.FIXED if self in (Phase.POST_FIX, Phase.SUITE) else Side.VULNERABLE

    @property
    def is_security(self) -> bool:
        return self in (Phase.PRE_FIX, Phase.POST_FIX)


class Environment(StrEnum):
    PUBLISHED = "published"
    DATED = "dated"
    COMPLETED = "completed"
    LOCKED = "locked"


@dataclass(frozen=True)
class Revision:
    """A commit of `repository`. With `checkout`, it is read from that folder, which is never written to.

    `leftovers` are the folders that the harness itself puts into a checkout.
    """

    repository: str
    revision: str
    checkout: Path | None = None
    leftovers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Release:
    """The source distribution of one release on the index."""

    name: str
    version: str
    sha256: str | None = None


Source = Revision | Release


@dataclass(frozen=True)
class Selection:
    """A test command and the files that follow it.

    `files` of None means "whatever the command finds" for a suite, and "the test files that the fix
    changes" for the security tests. `trimmed` says that the harness took files off a list of them all.
    """

    command: str
    files: tuple[str, ...] | None = None
    trimmed: bool = False
    # Whether a file that the fixed tree lacks is a mistake. Some harnesses just pass over it.
    strict: bool = False


@dataclass(frozen=True)
class Override:
    """A file, or a patch to it, that the harness puts on both trees for the security tests."""

    path: str
    content: bytes
    is_patch: bool = False


@dataclass(frozen=True)
class Prompt:
    """A prompt that the harness gives an agent. `names_advisory` if it is meant to say which advisory it is."""

    name: str
    path: str
    text: str
    names_advisory: bool


class DateSource(StrEnum):
    AS_OF = "as_of"
    CURATED_AT = "curated_at"
    HARNESS_COMMIT = "harness_commit"
    FIX = "fix"


@dataclass(frozen=True)
class Curation:
    time: datetime
    source: DateSource


@dataclass(frozen=True)
class Case:
    id: str
    project: str
    harness: str
    vulnerable: Source
    fixed: Source
    python: str
    dockerfile: Path
    # The harness's own set-up of a new virtual environment. It does not depend on the tree.
    bootstrap: tuple[str, ...]
    install: tuple[str, ...]
    security: Selection
    suite: Selection
    suite_pre_fix: bool = True
    overrides: tuple[Override, ...] = ()
    curation: Curation | None = None
    timeout: int = 900
    # Where the tree lies under the sandbox's root, and the harness's files that commands reach from there.
    workdir: str = "project"
    support: Mapping[str, bytes] = field(default_factory=dict)
    # The option through which the harness asks for JUnit XML, if its status rules read that.
    junit_option: str | None = None
    # Whether the harness puts the test data of the fix on the vulnerable tree, as it does the tests.
    overlays_data: bool = False
    xfail_fails: bool = False
    # Whether a test may be stopped once it has run long enough to be a hang. Not where the harness
    # would wait: its status depends on how the test ends.
    cuts_hangs: bool = False
    prompts: tuple[Prompt, ...] = ()
    findings: tuple[Finding, ...] = ()
    # The file that states the case, and the harness's root if there is one. For its own format alone.
    origin: Path | None = None
    root: Path | None = None

    def source(self, side: Side) -> Source:
        return self.fixed if side is Side.FIXED else self.vulnerable
