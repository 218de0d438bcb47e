"""A harness's install commands, sorted into those that install packages and those that pins cannot replace."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

_INSTALLER = re.compile(
    r"\bpip[\d.]*\s+(\S+\s+)*?(un)?install\b|\b(uv|poetry|pdm|pipenv|flit) (install|sync)\b|ensurepip"
)
PROJECT_INSTALL = re.compile(
    r"\binstall\b.*\s(-e\s*)?['\"]?\./?(\[.*\])?['\"]?(\s|$)|setup\.py (develop|install)|(uv|poetry|pdm) (sync|install)"
)
# An exported lock writes this, and the project says again what is in it.
VARIABLES_FILE = "test-variables.pth"
_VARIABLE = re.compile(r"([A-Za-z_]\w*)=(.*)", re.S)
_BUILD_FLAG = re.compile(r"(?:-C\s*|--config-settings[= ])(\S+)")


@dataclass(frozen=True)
class Steps:
    preparation: tuple[str, ...] = ()
    finishing: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    flags: tuple[str, ...] = ()


def parts_of(command: str) -> list[str]:
    """A chain is split only if it mixes installing with other work, and no part changes the shell's state."""
    parts = [part.strip() for part in re.split(r"&&|;", command) if part.strip()]
    stateful = any(
        re.match(r"(cd|source|\.|if|for|while|set) ", part)
        or not _words(part)
        or (part.startswith("export ") and not _exports(part))
        for part in parts
    )
    return parts if (is_install(command) or any(map(_exports, parts))) and not stateful else [command]


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return []


def _exports(part: str) -> bool:
    """Whether it only sets variables, to values that need no shell to work out."""
    literal = not re.search(r"[$`]", re.sub(r"'[^']*'", "", part))
    return part.startswith("export ") and literal and all(map(_VARIABLE.fullmatch, _words(part)[1:]))


def is_install(command: str) -> bool:
    return bool(_INSTALLER.search(command) or "setup.py develop" in command or "setup.py install" in command)


def other_steps(commands: tuple[str, ...]) -> Steps:
    before: list[str] = []
    after: list[str] = []
    variables, flags, installed = {}, [], False
    for part in (part for command in commands for part in parts_of(command)):
        if not (_exports(part) or is_install(part) or VARIABLES_FILE in part):
            (after if installed else before).append(part)
            continue
        for word in _words(part):
            if match := _VARIABLE.fullmatch(word):
                variables[match[1]] = match[2]
            elif word not in ("env", "export"):
                break
        if PROJECT_INSTALL.search(part):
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
