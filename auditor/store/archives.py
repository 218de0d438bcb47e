"""Unpacking a source distribution without trusting it."""

import shutil
import tarfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from posixpath import join, normpath
from typing import IO

from auditor.model.errors import InputError
from auditor.model.paths import stays_inside

SIZE_LIMIT = 4 << 30
ENTRY_LIMIT = 500_000
DEPTH_LIMIT = 100


@dataclass(frozen=True)
class _Entry:
    name: str
    size: int = 0
    content: IO[bytes] | None = None
    executable: bool = False
    link: str | None = None


def unpack(archive: Path, name: str, target: Path) -> None:
    """Unpack into the new folder `target`, without the archive's one top folder."""

    def refuse(reason: str) -> InputError:
        return InputError(f"{name} was not unpacked: {reason}.", "Use the project's git repository instead.")

    staging = target.with_name("unpacking")
    staging.mkdir()
    links, size = {}, 0
    try:
        for number, entry in enumerate(_zip(archive) if name.endswith(".zip") else _tar(archive)):
            size += entry.size
            if (
                size > SIZE_LIMIT
                or number >= ENTRY_LIMIT
                or len(PurePosixPath(entry.name).parts) > DEPTH_LIMIT
            ):
                raise refuse(
                    f"it is over {SIZE_LIMIT >> 30} GiB, {ENTRY_LIMIT} entries or {DEPTH_LIMIT} levels"
                )
            if not stays_inside(entry.name) or (entry.link and not stays_inside(_destination(entry))):
                raise refuse(f"its entry {entry.name!r} leads outside the archive")
            path = staging / entry.name
            (path.parent if entry.content or entry.link else path).mkdir(parents=True, exist_ok=True)
            if entry.link:
                links[path] = entry.link
            elif entry.content:
                with path.open("wb") as out:
                    shutil.copyfileobj(entry.content, out)
                path.chmod(0o755 if entry.executable else 0o644)
        # Last, so that nothing is ever written through one.
        for path, link in links.items():
            path.symlink_to(link)
    except (
        tarfile.TarError,
        zipfile.BadZipFile,
        EOFError,
        KeyError,
        FileExistsError,
        NotADirectoryError,
    ) as error:
        raise refuse(str(error)) from None
    tops = list(staging.iterdir())
    (tops[0] if len(tops) == 1 and tops[0].is_dir() and not tops[0].is_symlink() else staging).rename(target)


def _destination(link: _Entry) -> str:
    return normpath(join(PurePosixPath(link.name).parent, link.link or ""))


def _tar(path: Path) -> Iterator[_Entry]:
    with tarfile.open(path) as archive:
        for member in archive:
            if member.issym():
                yield _Entry(member.name, link=member.linkname)
            elif member.isfile() or member.islnk():
                size = archive.getmember(member.linkname).size if member.islnk() else member.size
                yield _Entry(member.name, size, archive.extractfile(member), bool(member.mode & 0o100))
            elif member.isdir():
                yield _Entry(member.name)


def _zip(path: Path) -> Iterator[_Entry]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            content = None if member.is_dir() else archive.open(member)
            yield _Entry(member.filename, member.file_size, content, bool(member.external_attr >> 16 & 0o100))
