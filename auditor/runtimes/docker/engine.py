"""Every call to the engine goes through here, which validates its response and turns a failure into a RunError."""

import json
import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import IO, Any, TypeVar

from docker.auth import get_config_header, resolve_repository_name
from docker.errors import APIError, NotFound
from docker.utils import parse_repository_tag
from packaging.version import Version
from pydantic import ValidationError

from auditor.model.errors import RunError
from auditor.model.text import without_credentials
from auditor.runtimes.docker import responses
from auditor.runtimes.docker.archives import only_file
from auditor.runtimes.docker.connection import CONNECTION_ERRORS, CREDENTIAL_ERRORS, Connection
from auditor.runtimes.docker.streams import ExecStream
from auditor.runtimes.interface import READ_LIMIT, Cancelled

T = TypeVar("T")
OWNER_LABEL = "auditor.owner"
CACHE_LABEL = "auditor.cache"
IMAGE_LABEL = "auditor.image"
_PAUSES = (1.0, 4.0, 10.0)
_HEARTBEAT = 10.0
_POLL = 0.2


class EngineError(RunError):
    """An engine that did answer has failed us."""


class EngineRefused(EngineError):
    """The engine is there, and has answered a request with an error."""


def comes_back(cancelled: threading.Event) -> bool:
    """Return whether the engine answers again within the time that a restart takes."""
    for pause in _PAUSES:
        if cancelled.wait(pause):
            break
        with suppress(RunError), closing(Connection(longest_timeout=10)):
            return True
    return False


@contextmanager
def engine_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, (error.title, *fault["loc"])))
        raise RunError(
            f"The Docker engine gave an answer that cannot be read while {doing} ({field}: {fault['msg']}).",
            "Report it with the output of `docker version`.",
        ) from None
    except CONNECTION_ERRORS as error:
        reason = without_credentials(str(getattr(error, "explanation", None) or error))
        raise (EngineRefused if isinstance(error, APIError) else EngineError)(
            f"The Docker engine failed while {doing}: {reason}.",
            "Run `auditor doctor`, then repeat the command with --resume.",
        ) from None


@contextmanager
def _read_to_the_end(archive: Iterable[bytes]) -> Iterator[None]:
    """Discard what the block leaves of an archive. Until it is read, the engine lets nobody remove its container."""
    try:
        yield
    finally:
        deque(archive, maxlen=0)


class Engine:
    """A Docker or Podman engine. Setting `cancelled` ends the wait for any slow call."""

    def __init__(self) -> None:
        connection = Connection()
        # The SDK's answers are plain dictionaries, which `answers` gives their types.
        self._client: Any = connection.client
        self._slow_client: Any = connection.slow_client
        self.close = connection.close
        self.about, self.is_local, self.api = connection.about, connection.is_local, Version(connection.api)
        self.native_platform = f"linux/{self.about.arch}"
        self.cancelled = threading.Event()

    def image(self, name: str, platform: str | None = None) -> responses.ImageDetails | None:
        """Return a local image: for that platform, or with none, for the one that the engine prefers."""
        with engine_errors("looking for an image"), suppress(NotFound):
            found = responses.ImageDetails.model_validate(self._client.inspect_image(name))
            if platform in (None, found.platform):
                return found
            # The containerd store holds several platforms under one name and one id.
            if platform and self.api >= Version("1.49"):
                client = self._client
                wanted = json.dumps(dict(zip(("os", "architecture"), platform.split("/"), strict=True)))
                response = client._get(client._url("/images/{0}/json", name), params={"platform": wanted})
                other = responses.ImageDetails.model_validate(client._result(response, json=True))
                return other.model_copy(update={"id": found.id}) if other.platform == platform else None
        return None

    def images(self, label: str | None = None) -> list[responses.ImageSummary]:
        with engine_errors("listing images"):
            listed = self._client.images(filters={"label": label} if label else None)
            return list(map(responses.ImageSummary.model_validate, listed or ()))

    def layers(self, image: str) -> list[responses.Layer]:
        with engine_errors("looking at an image"), suppress(NotFound):
            return list(map(responses.Layer.model_validate, self._client.history(image) or ()))
        return []

    def tag(self, image: str, name: str) -> None:
        with engine_errors("tagging an image"):
            self._client.tag(image, *parse_repository_tag(name), force=True)

    def remove_image(self, name: str) -> bool:
        return self._remove(partial(self._slow_client.remove_image, name))

    def pull(self, name: str, platform: str | None) -> Iterator[responses.Message]:
        try:
            get_config_header(self._client, resolve_repository_name(parse_repository_tag(name)[0])[0])
            credentials: dict[str, str] | None = None
        except CREDENTIAL_ERRORS:  # a public image needs none
            credentials = {}
        start = partial(
            self._slow_client.pull, name, stream=True, decode=True, platform=platform, auth_config=credentials
        )
        return self._messages("pulling an image", start)

    def build(self, context: IO[bytes], **options: Any) -> Iterator[responses.Message]:
        fixed: dict[str, Any] = {"custom_context": True, "rm": True, "forcerm": True, "decode": True}
        start = partial(self._slow_client.build, fileobj=context, **fixed, **options)
        return self._messages("building an image", start)

    def import_image(self, archive: IO[bytes], name: str, label: str) -> None:
        repository, tag = parse_repository_tag(name)
        start = partial(
            self._slow_client.import_image_from_data, archive, repository, tag, [f"LABEL {label}=1"]
        )
        for message in self._messages("importing an image", lambda: map(json.loads, start().splitlines())):
            if message.failure:
                raise RunError(f"Could not import {name}: {message.failure}.", "Run `auditor doctor`.")

    def create_volume(
        self, name: str, labels: dict[str, str], options: dict[str, str] | None = None
    ) -> responses.Volume:
        with engine_errors("starting a container"):
            created = self._client.create_volume(name, labels=labels, driver_opts=options)
            return responses.Volume.model_validate(created)

    def volume(self, name: str) -> responses.Volume:
        with engine_errors("looking for a volume"):
            return responses.Volume.model_validate(self._client.inspect_volume(name))

    def has_volume(self, name: str) -> bool:
        with engine_errors("looking for a volume"), suppress(NotFound):
            return responses.Volume.model_validate(self._client.inspect_volume(name)).name == name
        return False

    def volumes(self, label: str) -> Sequence[responses.Volume]:
        with engine_errors("listing volumes"):
            return responses.Volumes.model_validate(self._client.volumes(filters={"label": label})).volumes

    def remove_volume(self, name: str) -> bool:
        return self._remove(partial(self._slow_client.remove_volume, name, force=True))

    def start_container(self, name: str, image: str, host: Mapping[str, Any], **options: Any) -> None:
        """Create and start a container. Filling its volume from a large image can take minutes."""
        with engine_errors("starting a container"):
            client, host_config = self._slow_client, self._client.create_host_config(**host)
            create = partial(client.create_container, image, name=name, host_config=host_config, **options)
            # An interrupt waits for both, or the container would appear after we had tried to remove it.
            self._slowly(create, interruptible=False)
            self._slowly(partial(client.start, name), interruptible=False)

    def containers(self, label: str) -> list[responses.ContainerSummary]:
        with engine_errors("listing containers"):
            listed = self._client.containers(all=True, filters={"label": label})
            return list(map(responses.ContainerSummary.model_validate, listed or ()))

    def container_state(self, name: str) -> responses.ContainerState:
        with engine_errors("looking at a container"):
            return responses.ContainerState.model_validate(self._client.inspect_container(name))

    def kill(self, name: str) -> responses.ContainerState:
        with engine_errors("stopping a container"):
            with suppress(APIError):  # it has stopped by itself
                self._client.kill(name)
            self._client.wait(name, timeout=60)
        return self.container_state(name)

    def commit(self, name: str) -> str:
        with engine_errors("saving a container"):
            committed = self._slowly(partial(self._slow_client.commit, name))
            return responses.Committed.model_validate(committed).id

    def remove_container(self, name: str) -> bool:
        return self._remove(partial(self._slow_client.remove_container, name, v=True, force=True))

    def put_archive(self, container: str, archive: IO[bytes]) -> None:
        with engine_errors("copying files into a container"):
            self._slowly(partial(self._slow_client.put_archive, container, "/", archive))

    def copy_between(self, source: str, path: str, target: str, folder: str) -> None:
        """Copy a file or a folder of one container into a folder of another, if it exists."""

        def copy() -> None:
            chunks, _ = self._slow_client.get_archive(source, path)
            with _read_to_the_end(chunks):
                self._slow_client.put_archive(target, folder, chunks)

        with engine_errors("copying files between containers"), suppress(NotFound):
            self._slowly(copy)

    def leave_networks(self, container: str) -> list[str]:
        """Take a container off all its networks, and return their names."""
        with engine_errors("cutting a container's network"):
            found = responses.ContainerNetworks.model_validate(self._client.inspect_container(container))
            for network in found.networks:
                self._client.disconnect_container_from_network(container, network)
        return list(found.networks)

    def join_networks(self, container: str, networks: Iterable[str]) -> None:
        with engine_errors("restoring a container's network"):
            for network in networks:
                self._client.connect_container_to_network(container, network)

    def read_file(self, container: str, path: str) -> bytes | None:
        """Return a regular file's contents, or None if there is no such file or it is too large."""
        with engine_errors("copying a file out of a container"):
            try:
                chunks, header = self._client.get_archive(container, path)
            except NotFound:
                self.container_state(container)  # the file may be absent; the container may not
                return None

            def read() -> bytes | None:
                with _read_to_the_end(chunks):
                    stat = responses.FileStat.model_validate(header)
                    return only_file(chunks) if stat.is_regular_file and stat.size <= READ_LIMIT else None

            return self._slowly(read)

    def execute(self, container: str, command: list[str], **options: Any) -> tuple[str, ExecStream]:
        """Start a process, and return its id and the stream of its input and output."""
        with engine_errors("running a command"):
            created = self._client.exec_create(container, command, **options)
            process = responses.Created.model_validate(created).id
            terminal = options.get("tty", False)
            return process, ExecStream(self._client.exec_start(process, socket=True, tty=terminal), terminal)

    def exec_state(self, process: str) -> responses.ExecState:
        with engine_errors("running a command"):
            return responses.ExecState.model_validate(self._client.exec_inspect(process))

    def resize_terminal(self, process: str, lines: int, columns: int) -> None:
        with engine_errors("opening a shell"), suppress(APIError):  # a quick command is over already
            self._client.exec_resize(process, height=lines, width=columns)

    def wait_for(self, doing: str, work: Callable[[], T]) -> T:
        """Do work that waits for the engine with no timeout of its own."""
        with engine_errors(doing):
            return self._slowly(work)

    def _remove(self, remove: Callable[[], object]) -> bool:
        """Remove something, and return False if it is gone already or still in use."""
        with engine_errors("cleaning up"), suppress(APIError):
            self._slowly(remove, interruptible=False)
            return True
        return False

    def _messages(self, doing: str, start: Callable[[], Iterable[Any]]) -> Iterator[responses.Message]:
        """Yield the progress of an operation. A refusal at its start becomes a last message too."""
        with engine_errors(doing):
            try:
                yield from map(responses.Message.model_validate, self._watched(start))
            except APIError as error:
                yield responses.Message(error=str(error.explanation or error))

    def _slowly(self, work: Callable[[], T], *, interruptible: bool = True) -> T:
        return next(self._watched(lambda: [work()], interruptible=interruptible))

    def _watched(self, start: Callable[[], Iterable[T]], *, interruptible: bool = True) -> Iterator[T]:
        """Yield a stream that has no timeout. During a long silence, ask whether the engine still lives."""
        arrived: queue.Queue[tuple[T] | Exception | None] = queue.Queue(16)
        abandoned = threading.Event()

        def read() -> None:
            try:
                for item in start():
                    arrived.put((item,))
                    if abandoned.is_set():
                        return
                arrived.put(None)
            except Exception as error:  # noqa: BLE001 - raised again below, in the caller's thread
                arrived.put(error)

        threading.Thread(target=read, daemon=True).start()
        silence = 0.0
        try:
            while not (interruptible and self.cancelled.is_set()):
                try:
                    found, silence = arrived.get(timeout=_POLL), 0.0
                except queue.Empty:
                    if (silence := silence + _POLL) >= _HEARTBEAT:
                        self._client.ping()
                        silence = 0.0
                    continue
                if isinstance(found, Exception):
                    raise found
                if found is None:
                    return
                yield found[0]
            raise Cancelled
        finally:
            abandoned.set()
            while not arrived.empty():
                arrived.get()
