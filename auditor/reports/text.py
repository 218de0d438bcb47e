"""Wording that the report formats share."""

from collections.abc import Iterable
from pathlib import Path

from auditor.model.case import DateSource, Environment
from auditor.model.cause import Cause, CauseKind
from auditor.model.findings import Finding
from auditor.model.lock import ProvenRepair
from auditor.model.project import Declared
from auditor.model.text import count
from auditor.model.verdict import CaseError, CaseResult, FlipKind, RunResult, Verdict

DATE_SOURCES = {
    DateSource.AS_OF: "given with --as-of",
    DateSource.CURATED_AT: "stated by the case",
    DateSource.HARNESS_COMMIT: "when the harness added the case",
    DateSource.FIX: "the fix date, since it is not known when the case was added",
}


def spoken(name: str) -> str:
    return name.replace("_", " ")


def cause_words(cause: Cause) -> str:
    subject = f", {cause.subject}" if cause.subject else ""
    return f"{cause.cause}{subject}" + (f" ({count(cause.tests, 'test')})" if cause.tests > 1 else "")


def repair_words(repair: ProvenRepair) -> str:
    kind = repair.kind.replace("_", " ")
    return f"{kind}: {repair.subject}" if repair.subject else f"the {kind} at the fix date"


def flip_words(verdict: Verdict) -> str:
    kinds = [flip.kind for flip in verdict.flips]
    each = ", ".join(f"{kinds.count(kind)} {kind}" for kind in FlipKind if kind in kinds)
    return f"{count(len(kinds), 'flip')} ({each})" if len(set(kinds)) > 1 else count(len(kinds), "flip")


def cell_words(verdict: Verdict | None) -> str:
    if not verdict:
        return ""
    excluded = f" ({len(verdict.excluded)} excluded)" if verdict.excluded else ""
    return f"{verdict.status}, {verdict.oracle}{excluded}"


def cause_or_flips(verdict: Verdict) -> str:
    return flip_words(verdict) if verdict.cause.cause is CauseKind.NONE else cause_words(verdict.cause)


def verdict_words(verdict: Verdict) -> str:
    """Return an environment's result in one line: its status, its oracle, and its cause or its flips."""
    return f"{cell_words(verdict)}; {cause_or_flips(verdict)}"


def origin_words(item: Declared) -> str:
    return item.origin + (" (inferred)" if item.inferred else "")


def environments_in(run: RunResult) -> list[Environment]:
    """Return the environments that any case was run in, for the columns of a table."""
    return [name for name in Environment if any(name in case.environments for case in run.cases)]


def error_words(run: RunResult, error: CaseError) -> str:
    """Return a case's error, followed by the environments that had ended before it."""
    ended = (
        f" Unfinished, with `{name}` ended: {verdict_words(verdict)}."
        for case in run.unfinished
        if case.id == error.id
        for name, verdict in case.environments.items()
    )
    return error.message + "".join(ended)


def urgent_first(cases: Iterable[CaseResult]) -> list[CaseResult]:
    return sorted(cases, key=lambda case: not (case.night and case.night.newly_broken))


def shared_findings(case: CaseResult) -> list[Finding]:
    """Return the findings to show once for a case: its own, and those about the runtime."""
    verdicts = list(case.environments.values())
    about_runtime = ("stand_in_image", "local_runtime", "network_open")
    common = (item for verdict in verdicts for item in verdict.findings if item.code in about_runtime)
    return list(dict.fromkeys((*case.findings, *common)))


def own_findings(case: CaseResult, verdict: Verdict) -> list[Finding]:
    """Return an environment's findings, without the shared ones and those that only restate its cause."""
    shared = shared_findings(case)
    restating = ("install_failed", "no_results") if verdict.cause.evidence else ()
    return [item for item in verdict.findings if item not in shared and item.code not in restating]


def nearby(path: str) -> str:
    """Return a path relative to the working folder, if it lies inside that."""
    return str(Path(path).relative_to(Path.cwd())) if Path(path).is_relative_to(Path.cwd()) else path


def provenance_words(run: RunResult) -> str:
    """Return the commits and the digest that a paper should give for a result."""
    made = run.provenance
    several = len({case.provenance.auditor_commit for case in run.cases}) > 1
    parts = [
        "Run by several commits of the auditor" if several else f"Run by auditor {run.run.auditor_version}"
    ]
    parts += [f"commit {_short(made.auditor_commit)}"] if made.auditor_commit else []
    if made.judged_by and made.judged_by != made.auditor_commit:
        parts.append(f"judged by commit {_short(made.judged_by)}")
    parts += [f"harness commit {_short(made.harness_commit)}"] if made.harness_commit else []
    parts += [f"digest of the cases {_short(made.cases_digest)}"] if made.cases_digest else []
    return f"{', '.join(parts)}."


def _short(digest: str) -> str:
    digits, dash, state = digest.partition("-")
    return f"{digits[:12]}{dash}{state}"
