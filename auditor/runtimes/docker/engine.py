"""The connection to the engine, and its failures as errors of the run."""

import os
import queue
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPException
from typing import TypeVar

import docker
from docker.errors import DockerException
from requests import RequestException
from urllib3.exceptions import HTTPError

from auditor.model.errors import RunError
from auditor.model.text import without_credentials

T = TypeVar("T")
OWNER_LABEL = "auditor.owner"
CACHE_LABEL = "auditor.cache"
IMAGE_LABEL = "auditor.image"
FAULTS = (DockerException, RequestException, HTTPError, HTTPException, ConnectionError, TimeoutError)
_PAUSES = (1.0, 4.0, 10.0)
_HEARTBEAT = 10.0


class NoEngine(RunError):
    pass


class EngineError(RunError):
    """An engine that did answer has failed us."""


def connect(longest_wait: int = sys.maxsize) -> docker.APIClient:
    try:
        timeout = min(int(os.environ.get("DOCKER_CLIENT_TIMEOUT", "120")), longest_wait)
        client = docker.from_env(timeout=timeout, max_pool_size=64).api
    except (*FAULTS, ValueError) as error:
        remedy = "Start Docker or Podman, or point DOCKER_HOST at one; --runtime local needs neither."
        if "Permission denied" in str(error):
            remedy = "Join the `docker` group, or use a rootless engine."
        where = os.environ.get("DOCKER_HOST", "its usual socket")
        raise NoEngine(f"No Docker engine answers at {without_credentials(where)}.", remedy) from None
    return client


def comes_back(cancelled: threading.Event) -> bool:
    """Whether the engine answers again within the time that a restart takes."""
    for pause in _PAUSES:
        if cancelled.wait(pause):
            break
        with suppress(NoEngine, *FAULTS), connect(longest_wait=10) as client:
            return bool(client.ping())
    return False


def watched(client: docker.APIClient, start: Callable[[], Iterable[T]]) -> Iterator[T]:
    """A stream from the engine. The SDK waits for those for ever, so in a silence ask whether it lives."""
    arrived: queue.Queue[tuple[T] | Exception | None] = queue.Queue(16)
    left = threading.Event()

    def read() -> None:
        try:
            for item in start():
                arrived.put((item,))
                if left.is_set():
                    return
            arrived.put(None)
        except Exception as error:  # noqa: BLE001 - raised again below, in the caller's thread
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    try:
        while True:
            try:
                found = arrived.get(timeout=_HEARTBEAT)
            except queue.Empty:
                client.ping()
                continue
            if isinstance(found, Exception):
                raise found
            if found is None:
                return
            yield found[0]
    finally:
        left.set()
        while not arrived.empty():
            arrived.get()


@contextmanager
def engine_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except FAULTS as error:
        reason = without_credentials(str(getattr(error, "explanation", None) or error))
        raise EngineError(
            f"The Docker engine failed while {doing}: {reason}.",
            "Run `auditor doctor`, then repeat the command with --resume.",
        ) from None
