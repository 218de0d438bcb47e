"""Suggests what to do next, as commands that use the same cases, locks and environments as the run did."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from auditor.judging.diagnosis import NEEDS_NETWORK
from auditor.model.case import Environment
from auditor.model.verdict import CaseResult, Diagnosis, ExportResult, Manifest, Oracle, RunResult
from auditor.reports.pull_request import PATCH, PULL_REQUEST
from auditor.reports.text import environments_in, nearby

_DECAYED = (Diagnosis.DECAYED, Diagnosis.MISCONFIGURED_AND_DECAYED)


def next_commands(run: RunResult, case: CaseResult, program: str = "auditor") -> Iterator[tuple[str, str]]:
    """Yield the commands to suggest for a case, each with its reason."""
    folder, manifest = run.origin_of(case)

    def command(name: str, *more: str) -> str:
        flags = _same_flags(folder, manifest, replaying=name not in ("lock", "strength"))
        return f"{program} {shlex.join([name, case.id, *flags, *more])}"

    locked = case.environments.get(Environment.LOCKED)
    if case.diagnosis is Diagnosis.INCONCLUSIVE and case.explanation == NEEDS_NETWORK:
        yield command("audit", "--allow-network"), "decide the diagnosis"
    if case.export:
        yield from _after_export(case.export, applies=bool(manifest.harness))
    elif not locked:
        if not case.works:
            yield command("lock"), "search for an environment that works"
    elif not locked.works and case.has_source_trees:
        yield command("shell"), "look around in the closest environment"
    elif not locked.works:
        yield f"{program} {shlex.join(['report', nearby(str(folder)), '--all'])}", "see what to do about it"
    else:
        if case.watched and not case.bisection and case.diagnosis in _DECAYED:
            yield command("bisect"), "find the release to blame"
        yield command("lock", "--export", "upstream"), "write the lock as a change to merge"
        if locked.oracle is Oracle.USABLE and case.has_source_trees and not case.strength:
            yield command("strength"), "see how much of the fix the tests check"


def next_for_run(run: RunResult, program: str = "auditor") -> Iterator[tuple[str, str]]:
    """Yield the commands to suggest for a run of many cases, each with its reason."""
    folders = [nearby(folder) for folder in run.joined or (run.folder,)]
    report = f"{program} {shlex.join(['report', *folders])}"
    yield f"{report} --all", "see each case's evidence, and what to do about it"
    if ran := environments_in(run):
        flag = "" if Environment.LOCKED in ran else f" --env {ran[0]}"
        yield f"{report} --format ids{flag}", "list the cases that can grade a patch"


def _after_export(export: ExportResult, *, applies: bool) -> Iterator[tuple[str, str]]:
    files = {Path(path).name: path for path in export.files}
    if text := files.get(PULL_REQUEST):
        yield shlex.join(["cat", nearby(text)]), "read the pull request"
    if (patch := files.get(PATCH)) and applies and export.root and Path(export.root).is_dir():
        root, patch = nearby(export.root), str(Path(patch).absolute())
        # Below the top of a repository, `git apply` would skip every file without a word.
        at_top = (Path(export.root) / ".git").exists()
        command = ["git", "-C", root, "apply", patch] if at_top else ["patch", "-p1", "-d", root, "-i", patch]
        yield shlex.join(command), "apply the change"


def _same_flags(folder: Path, manifest: Manifest, *, replaying: bool) -> Iterator[str]:
    given = {**manifest.options, "harness": manifest.harness or "", "out": str(folder.parent.parent)}
    names = ("harness", "out", "lockfiles", "runtime", "platform", "timeout", "as_of")
    for name in (*names, "today") if replaying else names:
        if (value := nearby(given.get(name, ""))) not in ("", "auto", ".auditor"):
            yield from (f"--{name.replace('_', '-')}", value)
    yield from (
        f"--{name.replace('_', '-')}" for name in ("apply_overrides", "allow_network") if given.get(name)
    )
