"""Checks of what the auditor needs, each with the way to mend it."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from auditor.auditing.services import Options
from auditor.index.client import Index
from auditor.index.settings import read_settings
from auditor.model.errors import AuditorError
from auditor.model.progress import Progress
from auditor.runtimes.docker import DockerRuntime
from auditor.runtimes.interface import Limits, host_platform
from auditor.runtimes.local.isolation import detect
from auditor.store.files import cache_folder
from auditor.store.git import git_text

_ENOUGH_GB, _TOO_LITTLE_GB = 10, 1


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


@dataclass(frozen=True)
class Check:
    name: str
    level: Level
    detail: str
    remedy: str = ""


def _trouble(name: str, error: AuditorError, level: Level = Level.FAILED) -> Check:
    return Check(name, level, error.problem, error.remedy)


def examine_machine(options: Options) -> list[Check]:
    cache = cache_folder()
    return [*_engine(options, cache), _isolation(), *_index(cache), _git(cache), *_disks(cache, options.out)]


def _engine(options: Options, cache: Path) -> Iterator[Check]:
    native = host_platform()
    try:
        runtime = DockerRuntime(cache, Limits(), Progress(), platform=options.platform)
    except AuditorError as error:
        needed = options.runtime == "docker" or (options.runtime == "auto" and options.harness)
        yield _trouble("engine", error, Level.FAILED if needed else Level.WARNING)
    else:
        runtime.close()
        native = runtime.native
        yield Check("engine", Level.OK, f"Docker engine {runtime.version}")
        yield _stand_in_tools()
    wanted = options.platform or native
    if wanted != native:
        remedy = "Emulation needs QEMU registered with the engine, and is slow enough to change timing tests."
        yield Check("architecture", Level.WARNING, f"{wanted} would be emulated on {native}.", remedy)
    elif wanted != "linux/amd64":
        remedy = "Locks are made again for it. Pass --platform linux/amd64 to use the shipped ones, emulated."
        yield Check("architecture", Level.WARNING, f"{wanted}, where fewer old releases have wheels.", remedy)
    else:
        yield Check("architecture", Level.OK, wanted)


def _stand_in_tools() -> Check:
    path = f"{os.environ.get('PATH', '')}:/usr/sbin"
    choices = (
        ("debootstrap", "apt-get"),
        ("wget",),
        ("micromamba",),
        *([("fakeroot",)] if os.geteuid() else []),
    )
    lacking = [names[0] for names in choices if not any(shutil.which(name, path=path) for name in names)]
    if not lacking:
        return Check("stand-in image", Level.OK, "Can be built if no registry answers.")
    detail = f"If no registry answers, a base image has to be built, which needs {', '.join(lacking)}."
    return Check("stand-in image", Level.WARNING, detail, "Install them only if pulls fail here.")


def _isolation() -> Check:
    found = detect()
    if found.bubblewrap:
        return Check("local runtime", Level.OK, "Confined by bubblewrap.")
    network = "" if found.cuts_network else " and reach the network"
    detail = f"Without bubblewrap, a case that runs locally can read your files{network}."
    return Check("local runtime", Level.WARNING, detail, "Install bubblewrap, or use Docker.")


def _index(cache: Path) -> Iterator[Check]:
    mend = "Check the network, and pip's `index-url`, `proxy` and `cert` settings."
    try:
        index = Index(read_settings(), cache / "downloads")
        found = index.files("pip")
    except AuditorError as error:
        yield Check("index", Level.FAILED, error.problem, mend)
        return
    if not found:
        yield Check("index", Level.FAILED, f"{index.address} does not have pip.", mend)
        return
    yield Check("index", Level.OK, index.address)
    try:
        index.require_upload_times("pip")
    except AuditorError as error:
        yield _trouble("upload times", error)
    else:
        yield Check("upload times", Level.OK, "The index gives them, so it can be shown as of a date.")


def _git(cache: Path) -> Check:
    try:
        return Check("git", Level.OK, git_text(cache, "--version"))
    except AuditorError as error:
        return _trouble("git", error)


def _disks(cache: Path, out: Path) -> Iterator[Check]:
    for name, folder in (("disk (cache)", cache), ("disk (runs)", out.absolute())):
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        free = shutil.disk_usage(existing).free / (1 << 30)
        if not os.access(existing, os.W_OK):
            yield Check(
                name,
                Level.FAILED,
                f"{existing} cannot be written.",
                "Choose another with --out or AUDITOR_CACHE.",
            )
            continue
        level = Level.OK if free >= _ENOUGH_GB else Level.WARNING if free >= _TOO_LITTLE_GB else Level.FAILED
        remedy = "" if level is Level.OK else "Run `auditor clean`, or move it with --out or AUDITOR_CACHE."
        yield Check(name, level, f"{free:.0f} GiB free at {folder}", remedy)
