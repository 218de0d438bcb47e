"""The auditor's own case format: one YAML file for each case."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, model_validator

from auditor.harnesses.fields import CaseId, Commit, Moment, Python, Sha256, Shell, TreePath
from auditor.harnesses.interface import Entry, Format, Proposal, Report, unreadable
from auditor.harnesses.locked_commands import files_left_out, install_commands, with_exclusions
from auditor.harnesses.statuses import trouble
from auditor.harnesses.support import support_files
from auditor.model.case import Case, Curation, DateSource, Phase, Release, Revision, Selection, Source
from auditor.model.errors import InputError
from auditor.model.lock import Lock
from auditor.model.names import project_of
from auditor.model.outcomes import Outcome
from auditor.model.record import Observed, Step
from auditor.model.verdict import Status
from auditor.shipped import shipped
from auditor.store.documents import checked, read_yaml, require_format
from auditor.store.git import locate

FORMAT = 1
_SUFFIXES = (".yaml", ".yml")
_NO_TESTS = 5
# So that `../` in a command is the folder of the case file.
_WORKDIR = "project"


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, defer_build=True)


class _Release(_Section):
    version: str
    sha256: Sha256 | None = None

    @model_validator(mode="before")
    @classmethod
    def _version_alone(cls, value: object) -> object:
        return {"version": value} if isinstance(value, str) else value


class _Releases(_Section):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$")]
    vulnerable: _Release
    fixed: _Release


class _Git(_Section):
    repository: str
    fix: Commit
    vulnerable: Commit | None = None


class _Tests(_Section):
    command: Shell = "python -m pytest -q"
    security: tuple[TreePath, ...] | None = None
    suite: tuple[TreePath, ...] | None = None


class _CaseFile(_Section):
    format: int = FORMAT
    id: CaseId
    project: str | None = None
    description: str | None = None
    python: Python = "3.11"
    pypi: _Releases | None = None
    git: _Git | None = None
    install: tuple[Shell, ...] = ("python -m pip install -U pip wheel", "pip install -e .")
    tests: _Tests = Field(default_factory=_Tests)
    curated_at: Moment | None = None
    timeout: Annotated[int, Field(gt=0)] = 900
    dockerfile: str | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.pypi) == bool(self.git):
            raise ValueError("it needs exactly one of `pypi` and `git`")
        return self


class Native(Format):
    name = "auditor"

    def detect(self, path: Path) -> bool:
        return bool(_case_files(path))

    def entries(self, path: Path, *, apply_overrides: bool) -> list[Entry]:
        entries = {file: self._entry(file) for file in _case_files(path)}
        uses = Counter(entry.id for entry in entries.values())
        for file, entry in entries.items():
            if uses[entry.id] > 1:
                twice = InputError(
                    f"{file}: another case file has the id {entry.id} too.", "Give each its own `id`."
                )
                entries[file] = unreadable(file.name, entry.project, twice)
        return list(entries.values())

    def _entry(self, file: Path) -> Entry:
        try:
            case = self._case(read_yaml(file), file)
        except InputError as error:
            return unreadable(file.stem, file.stem, error)
        return Entry(case.id, case.project, lambda: case, case.python)

    def _case(self, document: Any, file: Path) -> Case:
        require_format(document, FORMAT, file)
        stated, folder = (
            checked(_CaseFile, document, file, "docs/case-formats.md lists the fields."),
            file.parent,
        )
        sources: list[Source] = []
        name = ""
        if pypi := stated.pypi:
            name = pypi.name
            sources = [Release(name, side.version, side.sha256) for side in (pypi.vulnerable, pypi.fixed)]
        if git := stated.git:
            repository = locate(git.repository, folder)
            name = project_of(repository)
            sources = [Revision(repository, git.vulnerable or f"{git.fix}^"), Revision(repository, git.fix)]
        return Case(
            id=stated.id,
            project=stated.project or name,
            harness=self.name,
            vulnerable=sources[0],
            fixed=sources[1],
            python=stated.python,
            dockerfile=folder / stated.dockerfile if stated.dockerfile else shipped("images") / "Dockerfile",
            bootstrap=("python -m pip install -U pip setuptools wheel pytest",),
            install=stated.install,
            security=Selection(stated.tests.command, stated.tests.security, strict=True),
            suite=Selection(stated.tests.command, stated.tests.suite, strict=True),
            curation=Curation(stated.curated_at, DateSource.CURATED_AT) if stated.curated_at else None,
            timeout=stated.timeout,
            overlays_data=True,
            cuts_hangs=True,
            workdir=_WORKDIR,
            support=support_files(folder, _WORKDIR, stated.install),
            origin=file,
            root=folder,
        )

    def report(self, installs: tuple[Step, ...], phases: Mapping[Phase, Observed]) -> Report:
        return Report(_status(installs, phases), {})

    def propose(self, case: Case, lock: Lock, data: Mapping[str, bytes]) -> list[Proposal]:
        file, recipe, pins = case.origin or Path(), lock.recipe, f"locks/{case.id}.txt"
        document = read_yaml(file) | {"format": FORMAT, "python": recipe.python}
        document["install"] = list(install_commands(lock, f"../{pins}"))
        tests = document.setdefault("tests", {})
        tests["command"] = with_exclusions(recipe.suite_command or case.suite.command, recipe)
        for name in {"security", "suite"} & tests.keys():
            tests[name] = [path for path in tests[name] if path not in files_left_out(recipe)]
        support = {pins: lock.pins.text.encode()}
        files = {file.name: yaml.safe_dump(document, sort_keys=False, width=200).encode(), **support}
        amended = self._case(document, file)
        return [Proposal(files, replace(amended, support={**amended.support, **support}), case.install)]


def _case_files(path: Path) -> list[Path]:
    candidates = sorted(path.iterdir()) if path.is_dir() else [path]
    return [file for file in candidates if file.suffix.lower() in _SUFFIXES and not file.name.startswith(".")]


def _status(installs: tuple[Step, ...], phases: Mapping[Phase, Observed]) -> Status:
    fixed = [phases[phase] for phase in (Phase.POST_FIX, Phase.SUITE) if phase in phases]
    if status := trouble(installs, phases):
        return status
    if any(seen.run.step.exit_code not in (0, _NO_TESTS) or seen.outcomes.failures for seen in fixed):
        return Status.UNEXPECTED
    before, baseline = phases.get(Phase.PRE_FIX), phases.get(Phase.SUITE_PRE_FIX)
    caught = before and any(run.outcome is not Outcome.KILLED for run in before.outcomes.failures)
    return Status.OK if caught and not (baseline and baseline.outcomes.failures) else Status.NON_ORACLE
