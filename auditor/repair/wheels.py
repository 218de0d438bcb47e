"""Preferring releases that have a wheel, where a project's lock file was made for another Python."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache

from packaging.tags import Tag, compatible_tags, cpython_tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from auditor.declared.requirement import minor_of, version_of
from auditor.index.client import IndexFile


def nearest_with_a_wheel(version: str, files: Sequence[IndexFile], python: str, date: datetime) -> str:
    """Return the version to prefer in place of one that a project's lock file pins.

    If the pinned version has wheels only for other Pythons, that is the next release with a wheel for this Python
    that was uploaded before `date`. Otherwise, or if there is none, it is the pinned version. Compiling an old
    release for a later Python can take many minutes for each candidate.
    """
    own = [file for file in files if file.is_version(version) and _linux_tags(file)]
    if not (stated := version_of(version)) or not own or any(_suits(file, python) for file in own):
        return version
    later = [
        (found, file.version)
        for file in files
        if (found := version_of(file.version)) and found > stated and not found.is_prerelease
        if file.uploaded and file.uploaded < date and file.yanked is None and _suits(file, python)
    ]
    return min(later)[1] if later else version


def _suits(file: IndexFile, python: str) -> bool:
    return any((tag.interpreter, tag.abi) in _interfaces(python) for tag in _linux_tags(file))


def _linux_tags(file: IndexFile) -> list[Tag]:
    """Return the tags under which a file installs on Linux, which are none unless it is a wheel."""
    try:
        tags = parse_wheel_filename(file.name)[3]
    except InvalidWheelFilename:
        return []
    return [tag for tag in tags if tag.platform == "any" or "linux" in tag.platform]


@cache
def _interfaces(python: str) -> frozenset[tuple[str, str]]:
    """Return each interpreter and ABI whose wheels this Python can install."""
    major, minor = map(int, minor_of(python).split("."))
    name = f"cp{major}{minor}"
    tags = (
        *cpython_tags((major, minor), [name, f"{name}m"], ["any"]),
        *compatible_tags((major, minor), name),
    )
    return frozenset((tag.interpreter, tag.abi) for tag in tags)
