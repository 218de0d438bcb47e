"""Changing fields of a YAML file that a person wrote, and keeping its comments and its layout."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from textwrap import indent
from typing import Any, cast

import yaml

from auditor.ecosystem.encodings import decode
from auditor.model.errors import InputError
from auditor.store.documents import parse_yaml, read_bytes

# The start and the end of a stretch of the text, and what takes its place.
_Edit = tuple[int, int, str]


def with_fields(path: Path, document: dict[str, Any]) -> str:
    """Return the file's text with the values of `document`. Only the fields that differ are written anew.

    A file whose fields cannot be changed one by one, such as one with aliases, is written anew as a whole.
    """
    original, whole = read_bytes(path), _written(document)
    text, wanted = decode(original, path).removesuffix("\n") + "\n", parse_yaml(whole, path)
    root = cast("yaml.MappingNode", yaml.compose(text.replace("\xa0", " "), yaml.BaseLoader))
    for start, end, new in reversed(list(_edits(text, root, parse_yaml(text, path), wanted, document))):
        text = text[:start] + new + text[end:]
    with suppress(InputError):
        if parse_yaml(text, path) == wanted:
            return text.replace("\n", "\r\n") if b"\r\n" in original else text
    return whole


def _edits(
    text: str, node: yaml.MappingNode, old: dict[str, Any], wanted: dict[str, Any], values: dict[str, Any]
) -> Iterator[_Edit]:
    """Yield the edits of one mapping, in order. `wanted` is `values` as it would be read back."""
    margin = " " * node.value[0][0].start_mark.column
    for key, value in node.value:
        name = key.value
        if name not in wanted or old.get(name) == wanted[name]:
            continue
        if isinstance(value, yaml.MappingNode) and not value.flow_style:
            yield from _edits(text, value, old[name], wanted[name], values[name])
        else:
            field = indent(_written({name: values[name]}), margin).strip()
            yield key.start_mark.index, _end(text, value), field
    stated = {key.value for key, _ in node.value}
    if added := {name: value for name, value in values.items() if name not in stated}:
        end_of_line = text.find("\n", _end(text, node))
        yield end_of_line, end_of_line, "\n" + indent(_written(added), margin).rstrip()


def _end(text: str, node: yaml.Node) -> int:
    """Return where a value ends. The parser's own mark for a block lies after the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        return _end(text, last[1] if isinstance(node, yaml.MappingNode) else last)
    return len(text[: node.end_mark.index].rstrip())


def _written(document: dict[str, Any]) -> str:
    return yaml.safe_dump(document, sort_keys=False, width=200, allow_unicode=True)
