"""Every runtime offers sandboxes, which start as a copy of a snapshot and can become one."""

import platform
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Self

from auditor.model.record import Image

Output = Callable[[bytes], object]
Stop = Callable[[], bool]
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT")
KILLED = 137
READ_LIMIT = 512 << 20


class Cancelled(Exception):
    """The user interrupted the run."""


class Access(Enum):
    """The network access and the privileges that a sandbox has."""

    INSTALL = "install"  # the network, and root's usual powers
    OFFLINE = "offline"  # loopback only, and no power to override file modes
    ONLINE = "online"  # the same with the network
    ROOT = "root"  # loopback only, with root's usual powers in Docker


@dataclass(frozen=True)
class Limits:
    memory: int = 4 << 30
    processes: int = 2048
    # pytest keeps what a test prints in a file, so an endless loop would fill the disk for every case.
    file_size: int = 8 << 30
    # For all the images that the auditor has built.
    images: int = sys.maxsize


@dataclass(frozen=True)
class Command:
    shell: str
    cwd: str
    timeout: float
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ExitStatus:
    exit_code: int
    timed_out: bool = False
    out_of_memory: bool = False


@dataclass(frozen=True)
class Snapshot:
    """A saved file system. `system` and `folder` are the runtime's names for what is outside and inside the root.

    `root` is the folder of the image that serves as the root, if one does.
    """

    image: Image
    python: str
    system: str
    folder: str | None = None
    root: str | None = None


class Sandbox(ABC):
    """A throwaway place to run commands. `freeze` saves its `root`, but not `scratch`, which is for our own files."""

    root: str
    scratch: str

    def __init__(self, snapshot: Snapshot, access: Access, cancelled: threading.Event) -> None:
        self.snapshot = snapshot
        self.access = access
        self._cancelled = cancelled

    def __enter__(self) -> Self:
        try:
            if self._cancelled.is_set():
                raise Cancelled
            self._start()
        except BaseException:
            self._close()
            raise
        return self

    def __exit__(self, *_error: object) -> None:
        self._close()

    @abstractmethod
    def _start(self) -> None: ...

    @abstractmethod
    def _close(self) -> None: ...

    @abstractmethod
    def put(self, files: Mapping[str, bytes | Path]) -> None:
        """Write files, given as bytes or as a host file or folder to copy, at absolute paths."""

    @abstractmethod
    def read(self, path: str) -> bytes | None:
        """Return a regular file's contents, or None. This works after a timeout too."""

    @abstractmethod
    def run(self, command: Command, output: Output, stop: Stop | None = None) -> ExitStatus:
        """Run a command until it ends, times out, or `stop` says so. The last two end the sandbox."""

    @abstractmethod
    def interact(self, command: Command) -> int:
        """Run with the user's terminal."""

    @abstractmethod
    def reach(self, port: int) -> int:
        """Open a way to a port on the host's loopback, and return its number inside."""

    @abstractmethod
    def freeze(self, *, system: bool) -> Snapshot:
        """End the sandbox and keep its root; with `system`, also what changed outside it.

        The sandbox must have been opened with `Access.INSTALL` or `Access.ROOT`.
        """

    @abstractmethod
    def share(self) -> Snapshot:
        """Return the root as it is now, for other sandboxes to copy. It lasts until the next command here.

        Only a runtime that has `copies_at_once` can do this.
        """

    def python_on_path(self) -> str:
        """Return shell that puts the snapshot's `python` on PATH. An image needs none."""
        return ""

    def _wait(self, worker: threading.Thread, timeout: float, stop: Stop | None) -> bool:
        """Return whether the worker ended before the timeout, and before `stop` said so."""
        deadline = time.monotonic() + timeout
        while True:
            worker.join(0.2)
            if self._cancelled.is_set():
                raise Cancelled
            if not worker.is_alive():
                return True
            if time.monotonic() > deadline or (stop and stop()):
                return False


def host_platform() -> str:
    machine = platform.machine().lower()
    return f"{platform.system().lower()}/{ARCHITECTURES.get(machine, machine)}"
