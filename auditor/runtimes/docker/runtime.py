"""The Docker runtime keeps snapshots as images and volumes, and opens containers on them."""

import re
import shlex
import socket
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from auditor.model.case import Build
from auditor.model.errors import NoImage, NoSuchPython, RunError
from auditor.model.keys import key_of
from auditor.model.progress import Progress
from auditor.model.record import Image
from auditor.runtimes.docker.builder import Builder
from auditor.runtimes.docker.copy_on_write import CopyOnWrite
from auditor.runtimes.docker.engine import CACHE_LABEL, OWNER_LABEL, Engine, EngineError
from auditor.runtimes.docker.image_cache import ImageCache
from auditor.runtimes.docker.images import CaseImage, CaseImages, as_build
from auditor.runtimes.docker.sandbox import DockerSandbox
from auditor.runtimes.docker.task_container import TaskContainer
from auditor.runtimes.docker.task_images import TaskImages
from auditor.runtimes.interface import Access, Command, Limits, Sandbox, Snapshot
from auditor.runtimes.runtime import Resource, Runtime

_DESCRIBE = (
    "import os, platform, sys; print(platform.python_version() + ' ' + os.path.realpath(sys.executable))"
)
# A task's build, or an image without Python, reaches the index proxy through a container of this.
_HELPER_PYTHON = "3.11"
_HELPER = Build("the relay to the index", f"FROM python:{_HELPER_PYTHON}-slim\n")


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
        self.engine = Engine()
        super().__init__(cache, limits, progress)
        self.engine.cancelled = self.cancelled
        self.platform = platform or self.engine.native_platform
        self.images = ImageCache(self.engine)
        certificates = ca_bundle.read_bytes() if ca_bundle else None
        builder = Builder(self.engine, self.platform, certificates, build_arguments or {})
        self._case_images = CaseImages(builder, self.images, cache, self.progress)
        self._labels = {OWNER_LABEL: self.owner, CACHE_LABEL: key_of(socket.gethostname(), str(cache))[:16]}
        self.copy_on_write = CopyOnWrite(self.engine, self._labels)
        self._bases: dict[tuple[Path | Build, str], tuple[Snapshot, CaseImage] | RunError] = {}
        self._building = threading.Lock()
        helper = partial(self.base, _HELPER, _HELPER_PYTHON)
        container = partial(
            TaskContainer,
            self.engine,
            limits=limits,
            labels=self._labels,
            remover=self._remover,
            helper=helper,
        )
        self.task_images = TaskImages(self._case_images, container, helper)

    def base(self, dockerfile: Path | Build, python: str) -> Snapshot:
        with self._building:
            if (dockerfile, python) not in self._bases:
                try:
                    image = self._case_images.build(build := as_build(dockerfile), python)
                    self._bases[dockerfile, python] = self._examine(image, build, python), image
                except EngineError:  # it may come back
                    raise
                except RunError as error:
                    self._bases[dockerfile, python] = error
            found = self._bases[dockerfile, python]
        if isinstance(found, RunError):
            raise found
        snapshot, image = found
        for used in (image.id, *image.bases):
            self.images.used(used)
        return snapshot

    def release(self, builds: Iterable[Build]) -> None:
        done = set(builds)
        with self._building:
            kept = {key: found for key, found in self._bases.items() if key[0] not in done}
            if len(kept) < len(self._bases):
                self._bases = kept
                self._remover.wait()
                images = (found[1] for found in kept.values() if not isinstance(found, RunError))
                self.images.trim(
                    self.limits.images, {used for each in images for used in (each.id, *each.bases)}
                )

    def _examine(self, built: CaseImage, build: Build, python: str) -> Snapshot:
        """Find the image's Python and its root folder."""
        emulated = built.platform != self.engine.native_platform
        image = Image(
            self.name,
            built.id,
            python,
            built.platform,
            built.stand_in,
            emulated,
            other_release=built.other_release,
        )
        ask = partial(self._ask, Snapshot(image, "", built.id))
        names = f"python{'.'.join(python.split('.')[:2])} python3 python"
        describe = shlex.quote(_DESCRIBE)
        own = ask(f"{build.interpreter} -c {describe}").split(maxsplit=1) if build.interpreter else []
        found = ask(f"for name in {names}; do $name -c {describe} && break; done").split(maxsplit=1) or own
        if build.interpreter and len(own) != 2:
            raise NoImage(f"The project's Python does not start in the image from {build.origin}.")
        if not own and (len(found) != 2 or not f"{found[0]}.".startswith(f"{python}.")):
            raise NoSuchPython(
                f"The image from {build.origin} has no Python {python}.",
                "Install it there, where root can run it without overriding file modes, "
                "or start the Dockerfile from the official `python` image.",
            )
        root = ask(build.root) if build.root else None
        if root is not None and not re.fullmatch(r"/[^:]*[^/:]", root):
            raise NoImage(
                f"The image from {build.origin} has no folder that holds the case's files.",
                "Copy them into a folder of their own, and make that the WORKDIR.",
            )
        return Snapshot(replace(image, python=(own or found)[0]), found[1], built.id, root=root)

    def _ask(self, image: Snapshot, shell: str) -> str:
        """Return the last line that a command prints. An image always gives the same, so it is cached."""
        memo = self.cache / "interpreters" / key_of(image.system, shell)
        if memo.exists() and (known := memo.read_text(encoding="utf-8")):
            return known
        said, details = bytearray(), self.engine.image(image.system)
        workdir = (details and details.config.working_dir) or "/"
        with self.open(image, Access.OFFLINE) as sandbox:
            sandbox.run(Command(f"exec 2>/dev/null; {shell}", workdir, 300), said.extend)
        answer = said.decode(errors="replace").strip().rpartition("\n")[2]
        memo.parent.mkdir(exist_ok=True)
        memo.write_text(answer, encoding="utf-8")
        return answer

    def open(self, snapshot: Snapshot, access: Access) -> Sandbox:
        return DockerSandbox(
            self.engine, snapshot, access, self.limits, self._labels, self._remover, self.copy_on_write
        )

    def discard(self, snapshot: Snapshot) -> None:
        if snapshot.folder:
            self._remover.remove(partial(self.engine.remove_volume, snapshot.folder), after_others=True)

    def _exists(self, snapshot: Snapshot) -> bool:
        return self.engine.has_volume(snapshot.folder or "") and bool(self.engine.image(snapshot.system))

    def _resources(self) -> Iterator[Resource]:
        engine, ours = self.engine, f"{CACHE_LABEL}={self._labels[CACHE_LABEL]}"
        found = [(each.id, each.labels, engine.remove_container) for each in engine.containers(ours)]
        found += [(each.name, each.labels, engine.remove_volume) for each in engine.volumes(ours)]
        found += [(each.id, each.labels, engine.remove_image) for each in engine.images(ours)]
        for name, labels, remove in found:
            if OWNER_LABEL in labels:
                yield Resource(labels[OWNER_LABEL], name, partial(remove, name))

    def sweep(self, budget: int) -> int:
        removed = super().sweep(budget)
        self.images.trim(self.limits.images)
        return removed

    def close(self) -> None:
        super().close()
        self.images.close()
        self.engine.close()
