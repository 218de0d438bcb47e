"""Containers, volumes and images on a real engine."""

import contextlib
import socket
import threading
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from docker.errors import APIError, NotFound

from auditor.model.errors import NoSuchPython, RunError
from auditor.model.keys import key_of
from auditor.model.progress import Progress
from auditor.model.record import Image
from auditor.runtimes.docker.builder import Builder
from auditor.runtimes.docker.engine import CACHE_LABEL, IMAGE_LABEL, OWNER_LABEL, connect, engine_errors
from auditor.runtimes.docker.images import case_image
from auditor.runtimes.docker.sandbox import DockerSandbox
from auditor.runtimes.interface import ARCHITECTURES, Access, Command, Limits, Sandbox, Snapshot
from auditor.runtimes.runtime import Resource, Runtime

_DESCRIBE = "import os, platform, sys; print(platform.python_version(), os.path.realpath(sys.executable))"


class DockerRuntime(Runtime):
    name = "docker"

    def __init__(
        self,
        cache: Path,
        limits: Limits,
        progress: Progress,
        *,
        platform: str | None = None,
        ca_bundle: Path | None = None,
        build_arguments: Mapping[str, str] | None = None,
    ) -> None:
        self._client = connect()
        with engine_errors("describing itself"):
            about = self._client.version()
        super().__init__(cache, limits, progress)
        self.version = f"{about['Version']} (API {about['ApiVersion']})"
        self.native = f"linux/{ARCHITECTURES.get(about['Arch'], about['Arch'])}"
        self.platform = platform or self.native
        self._builder = Builder(
            self._client,
            self.platform,
            emulated=self.platform != self.native,
            ca_bundle=ca_bundle.read_bytes() if ca_bundle else None,
            arguments=build_arguments or {},
        )
        self._labels = {OWNER_LABEL: self.owner, CACHE_LABEL: key_of(socket.gethostname(), str(cache))[:16]}
        self._bases: dict[tuple[Path, str], Snapshot | RunError] = {}
        self._building = threading.Lock()

    def base(self, dockerfile: Path, python: str) -> Snapshot:
        with self._building:
            if (dockerfile, python) not in self._bases:
                try:
                    self._bases[dockerfile, python] = self._build(dockerfile, python)
                except RunError as error:
                    self._bases[dockerfile, python] = error
        found = self._bases[dockerfile, python]
        if isinstance(found, RunError):
            raise found
        return found

    def _build(self, dockerfile: Path, python: str) -> Snapshot:
        image_id, stand_in = case_image(self._builder, dockerfile, python, self.cache, self.progress)
        image = partial(Image, self.name, image_id, platform=self.platform, emulated=self._builder.emulated)
        memo = self.cache / "interpreters" / key_of(image_id, python)
        found = memo.read_text().split() if memo.exists() else []
        if len(found) != 2:
            said = bytearray()
            names = f"python{'.'.join(python.split('.')[:2])} python3 python"
            ask = f"for name in {names}; do $name -c '{_DESCRIBE}' 2>/dev/null && break; done; true"
            with self.open(Snapshot(image(python), "", image_id), Access.OFFLINE) as sandbox:
                sandbox.run(Command(ask, "/", 120), said.extend)
            found = said.decode(errors="replace").split()
            if len(found) != 2 or not f"{found[0]}.".startswith(f"{python}."):
                raise NoSuchPython(
                    f"The image from {dockerfile} has no Python {python}.",
                    "Install it there, or start the Dockerfile from the official `python` image.",
                )
            memo.parent.mkdir(exist_ok=True)
            memo.write_text(" ".join(found))
        return Snapshot(image(found[0], stand_in=stand_in), found[1], image_id)

    def open(self, snapshot: Snapshot, access: Access) -> Sandbox:
        return DockerSandbox(self._client, snapshot, access, self.limits, self._labels, self.cancelled)

    def discard(self, snapshot: Snapshot) -> None:
        if snapshot.folder:
            with contextlib.suppress(RunError):
                self._quietly("remove_volume", snapshot.folder)

    def _exists(self, snapshot: Snapshot) -> bool:
        with engine_errors("looking for a volume"):
            try:
                self._client.inspect_volume(snapshot.folder or "")
            except NotFound:
                return False
        return bool(self._builder.find(snapshot.system))

    def _resources(self) -> Iterator[Resource]:
        ours = {"label": f"{CACHE_LABEL}={self._labels[CACHE_LABEL]}"}
        with engine_errors("listing containers"):
            kinds: tuple[tuple[Any, str, str, dict[str, bool]], ...] = (
                (self._client.containers(all=True, filters=ours), "Id", "remove_container", {"v": True}),
                (self._client.volumes(filters=ours)["Volumes"] or [], "Name", "remove_volume", {}),
                (self._client.images(filters=ours), "Id", "remove_image", {}),
            )
        for found, key, method, options in kinds:
            for item in found:
                remove = partial(self._quietly, method, item[key], **options)
                yield Resource(item["Labels"][OWNER_LABEL], item[key], remove)

    def remove_images(self) -> int:
        """Remove the images that the auditor built, and none that it pulled."""
        with engine_errors("listing images"):
            found = self._client.images(filters={"label": IMAGE_LABEL})
        tags = [tag for image in found for tag in image["RepoTags"] or []]
        doomed = [tag for tag in tags if tag.startswith(("auditor-case:", "auditor-stand-in:"))]
        for tag in doomed:
            self._quietly("remove_image", tag)
        return len(doomed)

    def _quietly(self, method: str, name: str, **options: bool) -> None:
        """Remove something, unless it is gone already or still in use."""
        with engine_errors("cleaning up"), contextlib.suppress(APIError):
            getattr(self._client, method)(name, force=method != "remove_image", **options)
