"""Values stored as JSON, each with the number of its format."""

import json
from pathlib import Path
from typing import Any, TypeVar

from auditor.model.errors import InputError
from auditor.store.documents import adapter, checked, read_bytes, require_format
from auditor.store.files import write_whole

T = TypeVar("T")


def save(path: Path, value: Any, number: int) -> None:
    document = {"format": number, **adapter(type(value)).dump_python(value, mode="json")}
    write_whole(path, json.dumps(document, indent=1).encode())


def load(path: Path, kind: type[T], number: int, remedy: str) -> T:
    try:
        document = json.loads(read_bytes(path, 1 << 30))
    except (ValueError, RecursionError):
        raise InputError(f"{path} is not valid JSON.", remedy) from None
    require_format(document, number, path)
    return checked(kind, document, path, remedy)
