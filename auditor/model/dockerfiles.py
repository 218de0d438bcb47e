"""A Dockerfile as instructions, in the forms that the classic builder takes."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

_HEREDOC = re.compile(r"""(?<!<)<<(-?)(["']?)([A-Za-z_]\w*)\2""")
_QUOTED = re.compile(r"""(?<!<<)(?<!<<-)('[^']*'|"[^"]*")""")


@dataclass(frozen=True)
class Instruction:
    word: str
    rest: str

    def __str__(self) -> str:
        return f"{self.word} {self.rest}"


def instructions(text: str) -> Iterator[Instruction]:
    """Each on one line, without comments. Here-documents, which need BuildKit, become plain commands."""
    lines, shell = iter(text.replace("\r\n", "\n").split("\n")), ["/bin/sh", "-c"]
    for first in lines:
        if _is_blank(first):
            continue
        whole = first
        while whole.rstrip().endswith("\\"):
            whole = whole.rstrip()[:-1] + next((line for line in lines if not _is_blank(line)), "")
        word, rest = (*whole.strip().split(maxsplit=1), "")[:2]
        word = word.upper()
        if word in ("SHELL", "FROM"):
            shell = _listed(rest) or ["/bin/sh", "-c"]
        marks = _marks(rest) if word in ("RUN", "COPY", "ADD") else []
        bodies = [_body(lines, mark) for mark in marks]
        if not marks:
            yield Instruction(word, rest)
        elif word == "RUN":
            yield Instruction(word, json.dumps([*shell, _script(rest, marks, bodies)]))
        else:
            yield Instruction("RUN", json.dumps(["/bin/sh", "-ec", _writing(rest, marks, bodies)]))


def shell_of(run: Instruction) -> str:
    """A RUN instruction as a line of shell."""
    listed = _listed(run.rest)
    return shlex.join(listed) if listed else run.rest


def sources_of(copy: Instruction) -> list[str]:
    """What a COPY or an ADD takes from the build context."""
    if copy.word not in ("COPY", "ADD") or "--from" in copy.rest:
        return []
    rest = re.sub(r"^(--\S+\s+)+", "", copy.rest)
    return (_listed(rest) or rest.split())[:-1]


def expanded(text: str, values: Mapping[str, str]) -> str:
    return re.sub(r"\$\{?(\w+)(?::-([^}]*))?\}?", lambda use: values.get(use[1], use[2] or ""), text)


def _is_blank(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith("#")


def _listed(rest: str) -> list[str] | None:
    try:
        found = json.loads(rest) if rest.startswith("[") else None
    except ValueError:
        return None
    return found if found and all(isinstance(word, str) for word in found) else None


def _marks(rest: str) -> list[re.Match[str]]:
    """`<<` between quotes is text."""
    marks: list[re.Match[str]] = []
    for mark in _HEREDOC.finditer(rest):
        before = _QUOTED.sub("", _HEREDOC.sub("", rest[: mark.start()]))
        if not re.search(r"""['"]|\(\([^)]*$""", before):
            marks.append(mark)
    return marks


def _body(lines: Iterator[str], mark: re.Match[str]) -> str:
    body = ""
    for line in (line.lstrip("\t") if mark[1] else line for line in lines):
        if line == mark[3]:
            break
        body += f"{line}\n"
    return body


def _script(rest: str, marks: list[re.Match[str]], bodies: list[str]) -> str:
    if rest != marks[0][0]:
        return f"{rest}\n" + "".join(f"{body}{mark[3]}\n" for mark, body in zip(marks, bodies, strict=True))
    if not bodies[0].startswith("#!"):
        return bodies[0]
    write = f'script=$(mktemp) && printf %s {shlex.quote(bodies[0])} > "$script" && chmod +x "$script"'
    return f'{write} && "$script" && rm "$script"'


def _writing(rest: str, marks: list[re.Match[str]], bodies: list[str]) -> str:
    target, mode = rest.split()[-1], re.search(r"--chmod=(\d+)", rest)
    lines = []
    for mark, body in zip(marks, bodies, strict=True):
        path = f'"{target}{mark[3] if target.endswith("/") else ""}"'
        lines += [
            f'mkdir -p "$(dirname {path})"',
            f"cat > {path} <<{mark[2]}{mark[3]}{mark[2]}\n{body}{mark[3]}",
        ]
        lines += [f"chmod {mode[1]} {path}"] if mode else []
    return "\n".join(lines)
