"""One cell of the experiment: install, run the phases, judge."""

from datetime import datetime

from packaging.utils import canonicalize_name

from auditor.auditing.installing import Installed
from auditor.auditing.installs import install_pins, install_verbatim
from auditor.auditing.job import Job
from auditor.auditing.phases import Phases
from auditor.auditing.resolving import resolve
from auditor.auditing.selections import harness_dropped
from auditor.auditing.verdicts import Cell, judge_cell
from auditor.index.view import View
from auditor.model.case import Environment
from auditor.model.cause import CauseKind
from auditor.model.findings import Finding, finding
from auditor.model.lock import Pins, Recipe, Versions
from auditor.model.record import CaseRun, EnvironmentRun, Image, Step
from auditor.model.text import some


def blank_record(job: Job) -> CaseRun:
    case, subject = job.case, job.subject
    return CaseRun(
        case.id,
        case.project,
        case.harness,
        subject.curation,
        subject.sources,
        subject.change,
        case.xfail_fails,
        findings=subject.findings,
        scope=case.scope,
    )


def cutoff_of(job: Job, name: Environment) -> datetime | None:
    return job.subject.curation.time if name is Environment.DATED else job.services.options.today


def run_verbatim(job: Job, name: Environment) -> Cell:
    """`published` or `dated`."""
    cutoff = cutoff_of(job, name)
    with install_verbatim(job, name, View(cutoff)) as installed:
        cell = finished(phases := Phases(job, name, installed), name, cutoff)
        if name is Environment.DATED and (absent := uploaded_later(job, cell)):
            message = (
                f"The index has no file of {some(list(absent))} from before the cutoff. "
                "Older ones may have been deleted, so this cell proves nothing."
            )
            installed.findings.append(finding("absent_then", message))
            return as_cell(phases, name, cutoff)
        return cell


def uploaded_later(job: Job, cell: Cell) -> dict[str, datetime]:
    """The packages that the cell lacked and whose files all came after its cutoff, with the first one's time."""
    causes, cutoff = cell.reader.grouped(cell.judgement.failing), cell.run.cutoff
    absent = (cause.subject for cause in causes if cause.cause is CauseKind.PACKAGE_UNAVAILABLE)
    found: dict[str, datetime] = {}
    for name in map(canonicalize_name, filter(None, absent)):
        uploads = [file.uploaded for file in job.services.index.files(name) if file.uploaded]
        if cutoff and uploads and min(uploads) >= cutoff:
            found[name] = min(uploads)
    return found


def run_completed(job: Job, recipe: Recipe) -> Cell:
    name, versions = Environment.COMPLETED, Versions(None)
    step, pins = resolve(job, name, recipe, versions)
    if not pins:
        return unresolved(job, name, recipe, cutoff_of(job, name), step)
    with install_pins(job, name, recipe, versions, pins) as installed:
        installed.steps.insert(0, step)
        return finished(Phases(job, name, installed, recipe), name, cutoff_of(job, name), pins)


def run_locked(job: Job, recipe: Recipe, versions: Versions, pins: Pins) -> Cell:
    with install_pins(job, Environment.LOCKED, recipe, versions, pins) as installed:
        return finished(
            Phases(job, Environment.LOCKED, installed, recipe), Environment.LOCKED, versions.date, pins
        )


def unresolved(job: Job, name: Environment, recipe: Recipe, cutoff: datetime | None, step: Step) -> Cell:
    return as_cell(Phases(job, name, Installed(job.base(recipe.python).image, [step]), recipe), name, cutoff)


def finished(phases: Phases, name: Environment, cutoff: datetime | None, pins: Pins | None = None) -> Cell:
    if phases.installed.ready:
        phases.run_all()
    return as_cell(phases, name, cutoff, pins)


def as_cell(phases: Phases, name: Environment, cutoff: datetime | None, pins: Pins | None = None) -> Cell:
    """What has been run so far, judged."""
    job, installed, recipe = phases.job, phases.installed, phases.recipe
    network = job.services.options.allow_network
    findings = [*installed.findings, *_about_runtime(installed.image, network)]
    if undated := [*(pins.undated if pins else ()), *(recipe.indexes if recipe else ())]:
        findings.append(
            finding("undated_source", f"Kept as the case names it, and undated: {some(undated)}.")
        )
    run = EnvironmentRun(
        name,
        installed.image,
        cutoff,
        tuple(installed.steps),
        tuple(seen.run for seen in phases.observed),
        installed.inventory,
        excluded=recipe.excluded if recipe else (),
        harness_dropped=harness_dropped(job.subject, recipe),
        dropped_files=recipe.dropped_files if recipe else (),
        network=network or not installed.image.cuts_network,
        cached=installed.cached,
        findings=tuple(findings),
    )
    return judge_cell(job.run_folder, blank_record(job), run, list(phases.observed))


def _about_runtime(image: Image, network: bool) -> list[Finding]:
    found = []
    if image.stand_in:
        message = (
            f"No registry answered, so a stand-in built from Debian's packages replaced {image.stand_in}."
        )
        found.append(finding("stand_in_image", message))
    if image.runtime == "local":
        found.append(
            finding("local_runtime", f"Ran on this machine ({image.id}), not in the harness's image.")
        )
    if not (image.cuts_network or network):
        found.append(finding("network_open", "The network could not be cut for the tests."))
    return found
