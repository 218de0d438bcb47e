"""How long each case last took, by command. It only decides the order of cases, so its loss is no error."""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path

from auditor.model.errors import InputError
from auditor.store.documents import adapter, read_bytes, require_format
from auditor.store.files import write_whole

FORMAT = 1


class Timings:
    def __init__(self, out: Path) -> None:
        self._path = out / "timings.json"

    def of(self, command: str) -> dict[str, float]:
        return self._read().get(command, {})

    def add(self, command: str, seconds: Mapping[str, float]) -> None:
        if seconds:
            known = self._read()
            known.setdefault(command, {}).update(seconds)
            with contextlib.suppress(OSError):
                write_whole(self._path, json.dumps({"format": FORMAT, "seconds": known}, indent=1).encode())

    def _read(self) -> dict[str, dict[str, float]]:
        try:
            document = json.loads(read_bytes(self._path))
            require_format(document, FORMAT, self._path)
            return adapter(dict[str, dict[str, float]]).validate_python(document["seconds"])
        except (InputError, ValueError, KeyError, TypeError):
            return {}
