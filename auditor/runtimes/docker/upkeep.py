"""The images that the auditor built: who is using them, and which go when they pass their size limit.

Runs with different caches share an engine, so what is known of them lies in the temporary folder.
"""

import contextlib
import fcntl
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import docker
from docker.errors import APIError

from auditor.runtimes.docker.engine import IMAGE_LABEL, OWNER_LABEL, engine_errors

_CASE, _STAND_IN = "auditor-case:", "auditor-stand-in:"


class Images:
    """Each open one holds a shared lock, and an image is removed only by one that is alone."""

    def __init__(self, client: docker.APIClient, label: str = IMAGE_LABEL) -> None:
        self._client, self._label = client, label
        self._folder = Path(tempfile.gettempdir(), f"{label}-{os.getuid()}")
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self._lock = (self._folder / "in-use.lock").open("a")
        fcntl.flock(self._lock, fcntl.LOCK_SH)

    def close(self) -> None:
        self._lock.close()

    def used(self, image: str) -> None:
        (self._folder / image).touch()

    def trim(self, budget: int) -> None:
        """Remove the least recently used cases' images beyond `budget` bytes. A layer counts once."""
        with self._alone() as alone, engine_errors("listing images"):
            images = sorted(self._ours(), key=self._last_use, reverse=True) if alone else []
            if sum(image["Size"] for image in images) <= budget:
                return
            counted: set[tuple[object, ...]] = set()
            for image in images:
                layers = {
                    (layer["Id"], layer["Created"], layer["CreatedBy"]): layer["Size"]
                    for layer in self._client.history(image["Id"])
                }
                budget -= sum(size for layer, size in layers.items() if layer not in counted)
                counted |= layers.keys()
                if budget < 0:
                    self._remove(image, _CASE)

    def remove_all(self) -> int | None:
        """How many were removed; None if another run is using the engine."""
        with self._alone() as alone, engine_errors("listing images"):
            if not alone:
                return None
            return sum(self._remove(image, kind) for kind in (_CASE, _STAND_IN) for image in self._ours())

    def _ours(self) -> list[Any]:
        """Not those that belong to an installed environment, which go with it."""
        found = self._client.images(filters={"label": self._label})
        return [image for image in found if OWNER_LABEL not in image["Labels"]]

    def _last_use(self, image: Any) -> float:
        mark = self._folder / image["Id"]
        return mark.stat().st_mtime if mark.exists() else float(image["Created"])

    def _remove(self, image: Any, prefix: str) -> bool:
        """By our own tag, as someone's image that is built on ours has our label too. One without any
        is what a rebuild left behind."""
        tags = [tag for tag in image["RepoTags"] or [] if tag != "<none>:<none>"]
        names = [tag for tag in tags if tag.startswith(prefix)] if tags else [image["Id"]]
        try:
            for name in names:
                self._client.remove_image(name)
        except APIError:  # a container or another image needs it
            return False
        return bool(names)

    @contextlib.contextmanager
    def _alone(self) -> Iterator[bool]:
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            alone = False
        else:
            alone = True
        try:
            yield alone
        finally:
            fcntl.flock(self._lock, fcntl.LOCK_SH)
