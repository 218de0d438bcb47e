"""Finding advisory ids in text, under each definition."""

import os
import re
from collections.abc import Iterable, Iterator

from auditor.model.advisories import ANY_SPELLING, HYPHENATED, plain_id
from auditor.model.census import Channel, Definition, Hit, Place
from auditor.model.text import encoding_of

_AROUND = 80


class Finder:
    """A case's own ids are those in its name."""

    def __init__(self, case: str) -> None:
        self.own = {plain_id(spelled) for spelled in ANY_SPELLING.findall(case)}
        # Every spelling of an id has its last group whole, which is far quicker to look for than the pattern.
        self._marks = [
            re.split("[^0-9a-z]", spelled.lower())[-1][-4:] for spelled in ANY_SPELLING.findall(case)
        ]

    def in_path(self, channel: Place | Channel, path: str) -> Iterator[Hit]:
        return self._in_line(channel, path, None, path)

    def in_lines(
        self, channel: Place | Channel, path: str | None, lines: Iterable[tuple[int, str]]
    ) -> Iterator[Hit]:
        for number, line in lines:
            yield from self._in_line(channel, path, number, line)

    def in_text(self, channel: Place | Channel, path: str | None, text: str) -> Iterator[Hit]:
        return self.in_lines(channel, path, enumerate(text.split("\n"), 1))

    def own_in_file(self, channel: Channel, path: str, data: bytes) -> Iterator[Hit]:
        encoding = encoding_of(data)
        if encoding != "utf-8-sig":
            # Binary data can begin as UTF-16 does, so it is searched both ways.
            yield from self._own_in(channel, path, data.decode(encoding, errors="replace").encode())
        yield from self._own_in(channel, path, data)

    def _own_in(self, channel: Channel, path: str, data: bytes) -> Iterator[Hit]:
        marks = [mark.encode() for mark in self._marks]
        folded = data if all(map(bytes.isdigit, marks)) else data.lower()
        if any(mark in folded for mark in marks):
            lines = enumerate(data.decode(errors="replace").split("\n"), 1)
            likely = (
                (number, line) for number, line in lines if any(mark in line.lower() for mark in self._marks)
            )
            yield from own_only(self.in_lines(channel, path, likely))

    def _in_line(
        self, channel: Place | Channel, path: str | None, number: int | None, line: str
    ) -> Iterator[Hit]:
        for match in ANY_SPELLING.finditer(line):
            holds = (bool(HYPHENATED.fullmatch(match[0])), True, plain_id(match[0]) in self.own)
            definitions = tuple(name for name, held in zip(Definition, holds, strict=True) if held)
            text = line[max(0, match.start() - _AROUND) : match.end() + _AROUND].strip()
            yield Hit(channel, path and printable(path), number, printable(text), match[0], definitions)


def own_only(hits: Iterable[Hit]) -> Iterator[Hit]:
    return (hit for hit in hits if Definition.OWN_ID in hit.definitions)


def printable(path: str) -> str:
    """A name that is not UTF-8, in a form that JSON can hold."""
    return os.fsencode(path).decode(errors="backslashreplace")
