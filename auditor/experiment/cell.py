"""One cell of the experiment: what ran in an environment, read from its stored files and judged."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from packaging.utils import canonicalize_name

from auditor.experiment.fetched_case import FetchedCase
from auditor.experiment.installation import Installed
from auditor.experiment.runners import runner_for
from auditor.experiment.runners.interface import TestRunner
from auditor.index.client import Index
from auditor.judging.causes import Context, read_lines
from auditor.judging.events import read_outcomes
from auditor.judging.failures import Reader
from auditor.judging.oracle import Judgement, judge
from auditor.judging.passes import passes_of
from auditor.model.case import Phase
from auditor.model.cause import Cause, CauseKind
from auditor.model.errors import InputError
from auditor.model.findings import Finding, finding
from auditor.model.lock import Exclusion
from auditor.model.outcomes import Outcomes
from auditor.model.record import CaseRun, EnvironmentRun, Image, Observed, PhaseRun
from auditor.model.text import some
from auditor.store.logs import chunks_of


@dataclass(frozen=True)
class Cell:
    """The record of one environment, with the outcomes of its runs and their judgement."""

    run: EnvironmentRun
    observed: Sequence[Observed]
    reader: Reader
    judgement: Judgement

    def outcomes(self, phase: Phase) -> Outcomes:
        """Return the outcomes of the phase's first whole run."""
        whole = passes_of(self.observed, phase).whole
        return whole[0].outcomes if whole else Outcomes()

    @property
    def causes(self) -> tuple[Cause, ...]:
        """The causes of its failures, the deciding one first."""
        return self.reader.grouped(self.judgement.failing)

    @property
    def unavailable(self) -> list[str]:
        """The packages that its failures name as not available."""
        subjects = (cause.subject for cause in self.causes if cause.cause is CauseKind.PACKAGE_UNAVAILABLE)
        return [canonicalize_name(subject) for subject in subjects if subject]

    def with_finding(self, found: Finding) -> "Cell":
        return replace(self, run=replace(self.run, findings=(found, *self.run.findings)))

    def uploaded_later(self, index: Index) -> dict[str, datetime]:
        """Return the missing packages whose files all came after the cutoff, with the first file's time."""
        found: dict[str, datetime] = {}
        for name in self.unavailable:
            uploads = [file.uploaded for file in index.files(name) if file.uploaded]
            if self.run.cutoff and uploads and min(uploads) >= self.run.cutoff:
                found[name] = min(uploads)
        return found


def environment_run(
    fetched: FetchedCase, installed: Installed, observed: Sequence[Observed], *, network: bool
) -> EnvironmentRun:
    """Return the record of an install and of the phases that have run in it."""
    spec = installed.spec
    findings = [*installed.findings, *_about_runtime(installed.image, network)]
    if undated := spec.install.undated:
        findings.append(
            finding("undated_source", f"Kept as the case names it, and undated: {some(undated)}.")
        )
    return EnvironmentRun(
        spec.name,
        installed.image,
        spec.view.cutoff,
        tuple(installed.steps),
        tuple(seen.run for seen in observed),
        installed.inventory,
        excluded=spec.tests.excluded,
        harness_dropped=runner_for(fetched.case.scope).dropped_by_harness(fetched, spec.tests),
        dropped_files=spec.tests.dropped_files,
        network=network or not installed.image.cuts_network,
        cached=installed.cached,
        findings=tuple(findings),
    )


def _about_runtime(image: Image, network: bool) -> Iterator[Finding]:
    if image.stand_in:
        message = (
            f"No registry answered, so a stand-in built from Debian's packages replaced {image.stand_in}."
        )
        yield finding("stand_in_image", message)
    if image.other_release:
        message = (
            f"The Dockerfile's system release has no image of this Python, so {image.other_release} was used."
        )
        yield finding("other_base_image", message)
    if image.runtime == "local":
        yield finding("local_runtime", f"Ran on this machine ({image.id}), not in the harness's image.")
    if not (image.cuts_network or network):
        yield finding("network_open", "The network could not be cut for the tests.")


def observe(folder: Path, run: PhaseRun, runner: TestRunner, excluded: Sequence[Exclusion]) -> Observed:
    """Read the stored files of one run of a phase. `folder` is that of the whole run."""
    junit = _stored(folder, run.junit).read_bytes() if run.junit else None
    return Observed(
        run, runner.outcomes(run, recorded_outcomes(folder, run), [each.test for each in excluded]), junit
    )


def recorded_outcomes(folder: Path, run: PhaseRun) -> Outcomes:
    """Return the outcome of every test in a stored run, to whichever phase it belongs."""
    events = _stored(folder, run.outcomes).read_bytes() if run.outcomes else b""
    return read_outcomes(events, run.outcomes or "", run.step)


def judge_cell(
    folder: Path, record: CaseRun, run: EnvironmentRun, observed: Sequence[Observed] | None = None
) -> Cell:
    """Judge one environment of a record. Its runs are read from their files unless they are given."""

    def logs(name: str) -> Iterator[str]:
        return read_lines(chunks_of(_stored(folder, name)))

    if observed is None:
        observed = [observe(folder, phase, runner_for(record.scope), run.excluded) for phase in run.phases]
    context = Context(frozenset(record.change.own_modules), run.inventory.modules, run.image.python)
    reader = Reader(logs, context, run.network)
    judgement = judge(
        run,
        observed,
        record.change,
        reader,
        xfail_fails=record.xfail_fails,
        suite_inferred=record.suite_inferred,
    )
    return Cell(run, observed, reader, judgement)


def _stored(folder: Path, name: str) -> Path:
    if not (folder / name).is_file():
        raise InputError(
            f"{folder / name} is gone, so its run cannot be judged again.", "Run the audit again."
        )
    return folder / name
