"""A fetched case, and the named trees that an experiment can install for it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from auditor.experiment.fingerprints import fingerprint_of
from auditor.experiment.overlays import Overlay, files_from
from auditor.judging.fix_lines import FixedFile
from auditor.model.case import Case, Curation, Side
from auditor.model.errors import InputError
from auditor.model.findings import Finding
from auditor.model.record import CaseRun, Change
from auditor.store.trees import Tree


@dataclass(frozen=True)
class NamedTree:
    """A tree to install and test: one of the case's two, or a variant such as a patched copy.

    It runs the phases of `side`. `overlay` goes on top of it for the security tests, and `support` are the
    harness's files that lie beside it.
    """

    name: str
    side: Side
    tree: Tree
    overlay: Mapping[str, bytes]
    support: Mapping[str, bytes]


@dataclass(frozen=True)
class FetchedCase:
    """A case with both of its trees on disk and compared.

    `missing_data` is the test data of the fix that the harness does not put on the vulnerable tree.
    """

    case: Case
    trees: Mapping[Side, Tree]
    change: Change
    curation: Curation
    security_files: tuple[str, ...]
    overlays: Mapping[Side, Overlay]
    missing_data: tuple[str, ...]
    findings: tuple[Finding, ...]

    def named_tree(self, side: Side) -> NamedTree:
        return NamedTree(side.value, side, self.trees[side], self.overlays[side].files, self.case.support)

    def fixed_file(self, path: str) -> FixedFile:
        """Return a file as it is before and after the fix."""
        return FixedFile(path, self.trees[Side.VULNERABLE].read(path), self.trees[Side.FIXED].read(path))

    def require_source_trees(self) -> None:
        """Raise if the case is a task, which has no tree of source files to patch, vary or hand to an agent."""
        if self.case.task:
            raise InputError(
                f"This command is not supported for {self.case.id}: it is a task, and has no tree of source files.",
                "`audit`, `lock`, `bisect`, `nightly` and `census` take tasks.",
            )

    def missing_files(self) -> dict[str, bytes]:
        """Return the contents of `missing_data`, as the fixed tree has them."""
        return files_from(self.trees[Side.FIXED], self.missing_data)

    @property
    def blank_record(self) -> CaseRun:
        """The record of this case before any environment has run."""
        case = self.case
        about = (self.curation, self.sources, self.change, case.xfail_fails)
        record = CaseRun(
            case.id, case.project, case.harness, *about, findings=self.findings, scope=case.scope
        )
        return replace(
            record,
            ordinary_bug=case.ordinary_bug,
            suite_inferred=case.suite.inferred,
            has_source_trees=not case.task,
        )

    @property
    def sources(self) -> dict[str, str]:
        return {side.value: tree.label for side, tree in self.trees.items()}

    @property
    def fingerprint(self) -> str:
        """The hash of all that a lock depends on. If it changes, the lock is stale."""
        # The doctest files that are found in the fix are not hashed, since older locks were made without them.
        stated = self.case.security.files is not None
        files = [path for path in self.security_files if stated or path.endswith(".py")]
        return fingerprint_of(self.case, self.sources, files)
