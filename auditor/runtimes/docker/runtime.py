"""Containers, volumes and images on a real engine."""

import contextlib
import re
import shlex
import socket
import threading
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from docker.errors import APIError, NotFound

from auditor.model.case import Build
from auditor.model.errors import NoImage, NoSuchPython, RunError
from auditor.model.keys import key_of
from auditor.model.progress import Progress
from auditor.model.record import Image
from auditor.runtimes.docker.builder import Builder
from auditor.runtimes.docker.engine import CACHE_LABEL, OWNER_LABEL, EngineError, connect, engine_errors
from auditor.runtimes.docker.images import as_build, case_image
from auditor.runtimes.docker.sandbox import DockerSandbox
from auditor.runtimes.docker.upkeep import Images
from auditor.runtimes.interface import ARCHITECTURES, Access, Command, Limits, Sandbox, Snapshot
from auditor.runtimes.runtime import Resource, Runtime

_DESCRIBE = (
    "import os, platform, sys; print(platform.python_version() + ' ' + os.path.realpath(sys.executable))"
)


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
        self._bases: dict[tuple[Path | Build, str], Snapshot | RunError] = {}
        self._building = threading.Lock()
        self.images = Images(self._client)

    def base(self, dockerfile: Path | Build, python: str) -> Snapshot:
        with self._building:
            if (dockerfile, python) not in self._bases:
                try:
                    self._bases[dockerfile, python] = self._build(as_build(dockerfile), python)
                except EngineError:  # it may come back
                    raise
                except RunError as error:
                    self._bases[dockerfile, python] = error
        found = self._bases[dockerfile, python]
        if isinstance(found, RunError):
            raise found
        self.images.used(found.system)
        return found

    def _build(self, build: Build, python: str) -> Snapshot:
        image_id, stand_in = case_image(self._builder, build, python, self.cache, self.progress)
        image = partial(Image, self.name, image_id, platform=self.platform, emulated=self._builder.emulated)
        ask = partial(self._ask, Snapshot(image(python), "", image_id))
        names = f"python{'.'.join(python.split('.')[:2])} python3 python"
        describe = shlex.quote(_DESCRIBE)
        own = ask(f"{build.interpreter} -c {describe}").split(maxsplit=1) if build.interpreter else []
        found = ask(f"for name in {names}; do $name -c {describe} && break; done").split(maxsplit=1) or own
        if build.interpreter and len(own) != 2:
            raise NoImage(f"The project's Python does not start in the image from {build.origin}.")
        if not own and (len(found) != 2 or not f"{found[0]}.".startswith(f"{python}.")):
            raise NoSuchPython(
                f"The image from {build.origin} has no Python {python}.",
                "Install it there, or start the Dockerfile from the official `python` image.",
            )
        root = ask(build.root) if build.root else None
        if root is not None and not re.fullmatch(r"/.*[^/]", root):
            raise NoImage(
                f"The image from {build.origin} has no folder that holds the case's files.",
                "Copy them into a folder of their own, and make that the WORKDIR.",
            )
        return Snapshot(image((own or found)[0], stand_in=stand_in), found[1], image_id, root=root)

    def _ask(self, image: Snapshot, shell: str) -> str:
        """The last line that a command prints. An image always gives the same answer, so it is kept."""
        memo = self.cache / "interpreters" / key_of(image.system, shell)
        if memo.exists() and (known := memo.read_text()):
            return known
        said = bytearray()
        with engine_errors("looking at an image"):
            workdir = self._client.inspect_image(image.system)["Config"]["WorkingDir"] or "/"
        with self.open(image, Access.OFFLINE) as sandbox:
            sandbox.run(Command(f"exec 2>/dev/null; {shell}", workdir, 300), said.extend)
        answer = said.decode(errors="replace").strip().rpartition("\n")[2]
        memo.parent.mkdir(exist_ok=True)
        memo.write_text(answer)
        return answer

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

    def sweep(self, budget: int) -> int:
        removed = super().sweep(budget)
        self.images.trim(self.limits.images)
        return removed

    def close(self) -> None:
        super().close()
        self.images.close()

    def _quietly(self, method: str, name: str, **options: bool) -> None:
        """Remove something, unless it is gone already or still in use."""
        with engine_errors("cleaning up"), contextlib.suppress(APIError):
            getattr(self._client, method)(name, force=method != "remove_image", **options)
