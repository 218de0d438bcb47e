"""A harness's install commands, taken apart into requirements and the steps that pins cannot replace."""

import posixpath
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

from auditor.locking.declared.commands import add_script
from auditor.locking.declared.reading import Reader
from auditor.locking.declared.source import Place, Project, Source
from auditor.model.case import Case
from auditor.model.project import Declared, Files, Metadata

_INSTALLER = re.compile(
    r"\bpip[\d.]*\s+(\S+\s+)*?(un)?install\b|\b(uv|poetry|pdm|pipenv|flit) (install|sync)\b|ensurepip"
)
_PROJECT_INSTALL = re.compile(
    r"\binstall\b.*\s(-e\s*)?['\"]?\./?(\[.*\])?['\"]?(\s|$)|setup\.py (develop|install)|(uv|poetry|pdm) (sync|install)"
)
_VARIABLE = re.compile(r"([A-Za-z_]\w*)=(.*)", re.S)
_BUILD_FLAG = re.compile(r"(?:-C\s*|--config-settings[= ])(\S+)")


@dataclass(frozen=True)
class Steps:
    preparation: tuple[str, ...] = ()
    finishing: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Asked:
    """`overriding` are the ranges that one command gives for a package which another one installs too."""

    requirements: tuple[Declared, ...]
    overriding: tuple[str, ...]
    indexes: tuple[str, ...]
    preferred: Mapping[str, str]
    notes: tuple[str, ...]


def _parts(command: str) -> list[str]:
    """A chain is split only if it mixes installing with other work, and no part changes the shell's state."""
    parts = [part.strip() for part in re.split(r"&&|;", command) if part.strip()]
    stateful = any(re.match(r"(cd|source|\.|if|for|while|set) ", part) or not _words(part) for part in parts)
    return parts if _is_install(command) and not stateful else [command]


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return []


def _is_install(command: str) -> bool:
    return bool(_INSTALLER.search(command) or "setup.py develop" in command or "setup.py install" in command)


def other_steps(commands: tuple[str, ...]) -> Steps:
    before: list[str] = []
    after: list[str] = []
    variables, flags, installed = {}, [], False
    for part in (part for command in commands for part in _parts(command)):
        exports = part.startswith("export ") and all(map(_VARIABLE.fullmatch, _words(part)[1:]))
        if not (exports or _is_install(part)):
            (after if installed else before).append(part)
            continue
        for word in _words(part):
            if match := _VARIABLE.fullmatch(word):
                variables[match[1]] = match[2]
            elif word not in ("env", "export"):
                break
        if _PROJECT_INSTALL.search(part):
            installed = True
            flags += [
                f"--config-settings={_words(value)[0]}"
                for value in _BUILD_FLAG.findall(part)
                if _words(value)
            ]
    # Which index to use is the lock's business.
    kept = {
        name: value for name, value in variables.items() if not re.match(r"(PIP|UV)_.*(INDEX|LINKS)", name)
    }
    return Steps(tuple(before), tuple(after), kept, tuple(flags))


@dataclass(frozen=True)
class _WithSupport:
    """A tree, and the harness's files at the paths by which commands reach them from it."""

    tree: Files
    outside: Mapping[str, bytes]

    @property
    def paths(self) -> list[str]:
        return [*self.tree.paths, *self.outside]

    def read(self, path: str) -> bytes | None:
        return self.outside.get(path) or self.tree.read(path)


def asked_for(case: Case, tree: Files, metadata: Metadata, python: str) -> Asked:
    outside = {
        posixpath.relpath(f"/{path}", f"/{case.workdir}"): content for path, content in case.support.items()
    }
    source = Source(Project(Reader(_WithSupport(tree, outside)), metadata, python), "the harness")
    overriding: dict[str, str] = {}
    seen: set[str] = set()
    installed = False
    for part in (part for command in case.install for part in _parts(command) if _is_install(part)):
        start = len(source.entries)
        add_script(source, part, Place("the harness's install commands"))
        added = source.entries[start:]
        for entry in added:
            if (
                entry.requirement.specifier
                and not _PROJECT_INSTALL.search(part)
                and (installed or entry.name in seen)
            ):
                overriding[entry.name] = str(entry.requirement)
        seen.update(entry.name for entry in added)
        installed = installed or bool(_PROJECT_INSTALL.search(part))
    return Asked(
        tuple(entry.declared for entry in source.entries),
        tuple(overriding.values()),
        tuple(dict.fromkeys(source.indexes)),
        {name: version for pins in source.pins.values() for name, version in pins.items()},
        tuple(note for note in source.notes if "not an extra of the project" not in note),
    )
