"""One container. Its root folder is a volume, because copying a volume is far quicker than a commit."""

import contextlib
import secrets
import shlex
import shutil
import sys
import threading
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import docker
from docker.errors import APIError, NotFound
from docker.types import LogConfig, Mount, Ulimit

from auditor.guest import script
from auditor.model.errors import RunError
from auditor.runtimes.docker import streams
from auditor.runtimes.docker.archives import only_file, packed
from auditor.runtimes.docker.engine import FAULTS, EngineError, engine_errors, watched
from auditor.runtimes.interface import (
    KILLED,
    READ_LIMIT,
    Access,
    Command,
    Ending,
    Limits,
    Output,
    Sandbox,
    Snapshot,
    Stop,
)

_SOURCE = "/.auditor-snapshot"
_RELAY_PORT = 3141
_HEARTBEAT = 10
_LIFETIME = 24 * 3600  # so that even a container which nobody sweeps comes to an end
# A new or removed file changes its folder's time, so the folders are enough outside /etc.
_SYSTEM_CHANGES = (
    r"find / -xdev -mindepth 1 \( -name __pycache__ -o -path {root} -o -path /tmp -o -path /auditor -o -path /proc "
    r"-o -path /sys -o -path /dev -o -path /usr/share -o -path /usr/include \) -prune -o "
    r"\( -type d -o -path '/etc/*' \) -newer /auditor/started -print -quit"
)


class DockerSandbox(Sandbox):
    scratch = "/auditor"

    def __init__(
        self,
        client: docker.APIClient,
        snapshot: Snapshot,
        access: Access,
        limits: Limits,
        labels: dict[str, str],
        cancelled: threading.Event,
    ) -> None:
        super().__init__(snapshot, access, cancelled)
        self.root = snapshot.root or "/case"
        self._client, self._limits, self._labels = client, limits, labels
        self._name = f"auditor-{secrets.token_hex(8)}"
        self._frozen = False
        self._streams: list[Any] = []

    def _start(self) -> None:
        with engine_errors("starting a container"):
            self._client.create_volume(self._name, labels=self._labels)
            self._client.create_container(
                self.snapshot.system,
                name=self._name,
                entrypoint=["sleep", str(_LIFETIME)],
                command=[],
                user="0:0",
                working_dir="/",
                hostname="localhost",
                labels=self._labels,
                volumes=["/tmp", self.scratch],
                healthcheck={"test": ["NONE"]},
                use_config_proxy=False,
                host_config=self._host_config(),
            )
            self._client.start(self._name)
        # The engine makes an empty volume for a name that it does not know.
        root, copy = shlex.quote(self.root), ""
        if self.snapshot.folder:
            copy = f'test -n "$(ls -A {_SOURCE})" && cp -a {_SOURCE}/. {root} && '
        elif self.snapshot.root and self.access is Access.INSTALL:  # tests may not override file modes
            copy = f"chown -hR 0:0 {root} && "
        self._internal(f"{copy}touch {self.scratch}/started")

    def _host_config(self) -> Any:
        # The engine fills a new volume from the image.
        mounts = [Mount(self.root, self._name, no_copy=bool(self.snapshot.folder or not self.snapshot.root))]
        if self.snapshot.folder:
            mounts.append(Mount(_SOURCE, self.snapshot.folder, read_only=True))
        return self._client.create_host_config(
            mounts=mounts,
            init=True,
            network_mode="none" if self.access in (Access.OFFLINE, Access.ROOT) else None,
            cap_drop=["NET_RAW", "MKNOD"] if self.access in (Access.INSTALL, Access.ROOT) else ["ALL"],
            security_opt=["no-new-privileges"],
            mem_limit=self._limits.memory,
            memswap_limit=self._limits.memory,
            pids_limit=self._limits.processes,
            shm_size="512m",
            ulimits=[
                Ulimit(name=name, soft=most, hard=most)
                for name, most in (("core", 0), ("fsize", self._limits.file_size))
            ],
            log_config=LogConfig(type="none"),
            # Engines before 26 turn off ::1 with the rest of the network.
            sysctls={"net.ipv6.conf.lo.disable_ipv6": "0"} if self._has_ipv6() else None,
        )

    def _has_ipv6(self) -> bool:
        return Path("/proc/net/if_inet6").exists() and self._client.base_url == "http+docker://localhost"

    def _close(self) -> None:
        # What cannot be removed now is labelled, and the next run removes it.
        with contextlib.suppress(*FAULTS):
            with contextlib.suppress(NotFound):
                self._client.remove_container(self._name, v=True, force=True)
            if not self._frozen:
                self._client.remove_volume(self._name, force=True)
        for stream in self._streams:
            with contextlib.suppress(OSError, ValueError):
                stream._response.close()
                stream.close()

    def put(self, files: Mapping[str, bytes | Path]) -> None:
        with packed(files) as archive, engine_errors("copying files into a container"):
            self._client.put_archive(self._name, "/", archive)

    def read(self, path: str) -> bytes | None:
        with engine_errors("copying a file out of a container"):
            try:
                chunks, stat = self._client.get_archive(self._name, path)
            except NotFound:
                self._client.inspect_container(self._name)  # the file may be absent; the container may not
                return None
            # Go's file mode keeps the type in its top bits.
            readable = stat["mode"] < 1 << 24 and stat["size"] <= READ_LIMIT
            return only_file(watched(self._client, lambda: chunks)) if readable else None

    def run(self, command: Command, output: Output, stop: Stop | None = None) -> Ending:
        failures: list[Exception] = []
        checked = time.monotonic()

        def forward() -> None:
            try:
                for chunk in chunks:
                    output(chunk)
            except Exception as error:  # noqa: BLE001 - raised again below, in the caller's thread
                failures.append(error)

        def watch() -> bool:
            # Reading a command's output has no time limit of its own, so ask whether the engine lives.
            nonlocal checked
            if time.monotonic() - checked > _HEARTBEAT:
                self._client.exec_inspect(process)
                checked = time.monotonic()
            return bool(stop and stop())

        with engine_errors("running a command"):
            process = self._exec(command)
            chunks = self._client.exec_start(process, stream=True)
            reader = threading.Thread(target=forward, daemon=True)
            reader.start()
            if not self._wait(reader, command.timeout, watch):
                out_of_memory = self._kill()
                reader.join(5)
                return Ending(KILLED, timed_out=True, out_of_memory=out_of_memory)
            if failures:
                raise failures[0]
            code = self._exit_code(process)
            # Old engines tell of a memory kill only once the container has stopped.
            ask = code == KILLED or (code != 0 and self.access is not Access.INSTALL)
            return Ending(code, out_of_memory=ask and self._kill())

    def interact(self, command: Command) -> int:
        terminal = sys.stdin.isatty() and sys.stdout.isatty()
        with engine_errors("opening a shell"):
            process = self._exec(command, stdin=True, tty=terminal)
            self._streams.append(self._client.exec_start(process, socket=True, tty=terminal))
            if terminal:
                size = shutil.get_terminal_size()
                with contextlib.suppress(APIError):  # a quick command is over already
                    self._client.exec_resize(process, height=size.lines, width=size.columns)
            streams.attach_terminal(self._streams[-1], terminal=terminal)
            return self._exit_code(process)

    def reach(self, port: int) -> int:
        with engine_errors("opening the way to the index"):
            relay = [self.snapshot.python, "-I", "-S", "-c", script("relay").decode(), str(_RELAY_PORT)]
            process = self._client.exec_create(self._name, relay, stdin=True)["Id"]
            self._streams.append(self._client.exec_start(process, socket=True))
            streams.open_tunnel(self._client, self._streams[-1], port)
        return _RELAY_PORT

    def freeze(self, *, system: bool) -> Snapshot:
        image = self.snapshot.system
        if system and self._internal(_SYSTEM_CHANGES.format(root=shlex.quote(self.root))):
            with engine_errors("saving a container"):
                image = self._client.commit(self._name)["Id"]
        self._frozen = True
        return replace(self.snapshot, system=image, folder=self._name)

    def _exec(self, command: Command, **options: bool) -> str:
        created = self._client.exec_create(
            self._name,
            ["/bin/sh", "-c", command.shell],
            workdir=command.cwd,
            environment=dict(command.variables),
            **options,  # type: ignore[arg-type]
        )
        return str(created["Id"])

    def _exit_code(self, process: str) -> int:
        for _ in range(200):
            state = self._client.exec_inspect(process)
            if not state["Running"] and state["ExitCode"] is not None:
                return int(state["ExitCode"])
            time.sleep(0.025)
        raise EngineError(
            "The connection to the Docker engine broke during a command.", "Repeat it with --resume."
        )

    def _kill(self) -> bool:
        """Stop the container, and say whether the kernel killed anything in it for want of memory."""
        with contextlib.suppress(APIError):  # it has stopped by itself
            self._client.kill(self._name)
        self._client.wait(self._name, timeout=60)
        return bool(self._client.inspect_container(self._name)["State"]["OOMKilled"])

    def _internal(self, shell: str) -> str:
        said = bytearray()
        if self.run(Command(shell, "/", 1800), said.extend).exit_code:
            reason = said.decode(errors="replace")[-400:].strip() or "its volume is gone"
            raise RunError(
                f"Could not set up a container: {reason}.", "Check the disk with `auditor doctor`."
            )
        return said.decode(errors="replace")
