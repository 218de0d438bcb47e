"""Reading files that people write: JSON and YAML, checked against a model."""

import json
from collections.abc import Callable
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import yaml
from pydantic import TypeAdapter, ValidationError

from auditor.ecosystem.encodings import decode
from auditor.model.errors import InputError

T = TypeVar("T")
SIZE_LIMIT = 16 << 20
_DEPTH_LIMIT = 100
_VALUE_LIMIT = 100_000
_NOTHING = ("", "null", "~")
_cached_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def read_bytes(path: Path, limit: int = SIZE_LIMIT) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file.", "Name a file.")
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.", "Check the path and its permissions.") from None
    if len(data) > limit:
        raise InputError(f"{path} is larger than {limit >> 20} MiB.", "Check that it is the right file.")
    return data


def read_json(path: Path, limit: int = SIZE_LIMIT) -> Any:
    return parse_json(decode(read_bytes(path, limit), path), path)


def parse_json(text: str, path: Path, lines_above: int = 0) -> Any:
    """Parse JSON within the nesting limit. Numbers with a point stay text, so that 3.10 is never 3.1."""
    too_deep = InputError(
        f"{path} is nested over {_DEPTH_LIMIT} deep or holds too long a number.", "Fix the file."
    )
    try:
        document = json.loads(text, parse_float=str)
    except json.JSONDecodeError as error:
        if not text.strip():
            raise InputError(f"{path} is empty.", "Write it again.") from None
        where = f"{path}, line {lines_above + error.lineno}, column {error.colno}"
        raise InputError(f"{where}: not valid JSON ({error.msg}).", "Fix the file there.") from None
    except (RecursionError, ValueError):
        raise too_deep from None
    level = [document]
    for _ in range(_DEPTH_LIMIT):
        nested = (each for each in level if isinstance(each, dict | list))
        level = [part for each in nested for part in (each.values() if isinstance(each, dict) else each)]
    if level:
        raise too_deep
    return document


class _TextLoader(yaml.BaseLoader):
    """A YAML loader that keeps every scalar as text, so that 3.10 is never 3.1 nor a commit id a number."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = self._values = 0
        self._sizes: dict[yaml.Node | None, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        """Enforce the limits on depth and size. An alias counts for all the values that it stands for."""
        self._depth += 1
        if self._depth > _DEPTH_LIMIT:
            self._refuse(f"nested over {_DEPTH_LIMIT} deep")
        before = self._values
        node = super().compose_node(parent, index)
        self._values = before + self._sizes.setdefault(node, self._values - before + 1)
        if self._values > _VALUE_LIMIT:
            self._refuse(f"it holds over {_VALUE_LIMIT:,} values")
        self._depth -= 1
        return node

    def _refuse(self, problem: str) -> NoReturn:
        raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark())

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"`{key.value}` is given twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        # A key with no value counts as absent. Quotes make a value of anything.
        node.value = [
            (key, value)
            for key, value in node.value
            if getattr(value, "style", "") or value.value not in _NOTHING
        ]
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Any:
    return parse_yaml(decode(read_bytes(path), path), path)


def parse_yaml(text: str, path: Path) -> Any:
    """Parse YAML. A no-break space, as copied from a web page, is taken for a space."""
    try:
        return yaml.load(text.replace("\xa0", " "), _TextLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}" if mark else str(path)
        problem = getattr(error, "problem", None) or error
        raise InputError(f"{where}: not valid YAML ({problem}).", "Fix the file there.") from None


def adapter(kind: type[T]) -> TypeAdapter[T]:
    return _cached_adapter(kind)


def checked(kind: type[T], data: Any, path: Path, remedy: str) -> T:
    """Return the data as a model, or raise an error that lists every field at fault."""
    try:
        return adapter(kind).validate_python(data)
    except ValidationError as error:
        faults = error.errors()
    missing = [str(fault["loc"][-1]) for fault in faults if fault["type"] == "missing"]
    problems = []
    for fault in faults[:8]:
        field = ".".join(map(str, fault["loc"]))
        problem = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "missing":
            problem = "is missing"
        elif fault["type"] == "extra_forbidden":
            near = get_close_matches(str(fault["loc"][-1]), missing, 1)
            problem = "is not a known field" + (f" (did you mean `{near[0]}`?)" if near else "")
        elif fault["type"] in ("model_type", "dataclass_type", "dict_type"):
            problem = "must hold fields with their values"
        else:
            problem = "is wrong: " + problem[0].lower() + problem[1:].replace("a valid tuple", "a list")
        problems.append(f"`{field}` {problem}" if field else f"the file {problem}")
    raise InputError(f"{path}: {'; '.join(problems)}.", remedy)


def require_format(document: Any, known: int, path: Path) -> None:
    stated = str(document.get("format", known)) if isinstance(document, dict) else str(known)
    if stated != str(known):
        raise InputError(
            f"{path} has format {stated}, and this auditor reads format {known}.", "Upgrade the auditor."
        )
