"""A Docker sandbox is one container. Its root is a volume, because copying one is far quicker than a commit."""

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

from docker.types import LogConfig, Ulimit
from packaging.version import Version

from auditor.model.errors import NoImage, RunError
from auditor.runtimes.docker.archives import packed
from auditor.runtimes.docker.copy_on_write import CopyOnWrite, parts_of
from auditor.runtimes.docker.engine import Engine, EngineError, EngineRefused, engine_errors
from auditor.runtimes.docker.streams import ExecStream, attach_terminal
from auditor.runtimes.docker.tunnel import open_tunnel
from auditor.runtimes.interface import (
    KILLED,
    Access,
    Command,
    ExitStatus,
    Limits,
    Output,
    Sandbox,
    Snapshot,
    Stop,
)
from auditor.runtimes.remover import Remover

_SOURCE = "/.auditor-snapshot"
FIRST_RELAY_PORT = 3141
_HEARTBEAT = 10
LIFETIME = 24 * 3600  # so that even a container which nobody sweeps comes to an end
# A new or removed file changes its folder's time, so the folders are enough outside /etc.
_SYSTEM_CHANGES = (
    r"find / -xdev -mindepth 1 \( -name __pycache__ -o -path {root} -o -path /tmp -o -path /auditor -o -path /proc "
    r"-o -path /sys -o -path /dev -o -path /usr/share -o -path /usr/include \) -prune -o "
    r"\( -type d -o -path '/etc/*' \) -newer /auditor/started -print -quit"
)
# Tests run as root without its power over other users' files and over file modes, and so does the copy of
# the root that they start from. Unpacking an archive during an install can leave files of any owner and mode.
_MAKE_READABLE = (
    r"find {root} \( ! -user 0 -o ! -group 0 \) -exec chown -h 0:0 {{}} + && "
    r"find {root} \( -type f ! -perm -400 -o -type d ! -perm -500 \) -exec chmod u+rX {{}} +"
)


class DockerSandbox(Sandbox):
    scratch = "/auditor"

    def __init__(
        self,
        engine: Engine,
        snapshot: Snapshot,
        access: Access,
        limits: Limits,
        labels: dict[str, str],
        remover: Remover,
        copy_on_write: CopyOnWrite | None = None,
    ) -> None:
        super().__init__(snapshot, access, engine.cancelled)
        self.root = snapshot.root or "/case"
        self._engine, self._limits, self._labels = engine, limits, labels
        self._name = f"auditor-{secrets.token_hex(8)}"
        self._remover, self._copy_on_write = remover, copy_on_write
        # The further volumes of a root that is copied on write.
        self._parts: tuple[str, ...] = ()
        self._frozen = self._shared = False
        self._unsent: dict[str, bytes | Path] = {}
        self._streams = contextlib.ExitStack()
        self._ports: dict[int, int] = {}

    def _start(self) -> None:
        volumes, source = self._copy_on_write, self.snapshot.folder
        # A sandbox with root's powers may be frozen, and a snapshot must not depend on another.
        if not (volumes and volumes.available and source and self.access in (Access.OFFLINE, Access.ONLINE)):
            self._start_on_copy()
            return
        try:
            self._parts = parts_of(self._name)
            volumes.create(self._name, source)
            self._start_on_volume()
        except EngineRefused:
            self._remove()
            self._parts = ()
            self._start_on_copy()
            volumes.available = False

    def _start_on_copy(self) -> None:
        self._engine.create_volume(self._name, self._labels)
        self._start_on_volume()

    def _start_on_volume(self) -> None:
        image = self.snapshot.image
        self._engine.start_container(
            self._name,
            self.snapshot.system,
            self._host_settings(),
            entrypoint=["sleep", str(LIFETIME)],
            command=[],
            user="0:0",
            working_dir="/",
            hostname="localhost",
            labels=self._labels,
            volumes=["/tmp", self.scratch],
            healthcheck={"test": ["NONE"]},
            use_config_proxy=False,
            platform=image.platform if image.emulated and self._engine.api >= Version("1.41") else None,
        )
        root, prepare = shlex.quote(self.root), "true"
        if self.snapshot.folder:
            # The engine makes an empty volume for a name that it does not know.
            prepare = f'test -n "$(ls -A {_SOURCE})"'
            prepare += "" if self._parts else f" && cp -a {_SOURCE}/. {root}"
        elif self.snapshot.root and self.access is Access.INSTALL:  # git refuses another user's repository
            prepare = f"chown -hR 0:0 {root}"
        try:
            self._internal(f"{prepare} && touch {self.scratch}/started")
        except RunError:
            self._require_running()
            raise

    def _require_running(self) -> None:
        state, image = self._engine.container_state(self._name), self.snapshot.image
        if not state.running and state.exit_code not in (0, KILLED):
            remedy = "The image needs `sh` and `sleep`."
            if image.emulated:
                remedy = f"To run {image.platform} images, register QEMU with the engine."
            raise NoImage(
                f"A container of the image stops at once, with exit code {state.exit_code}.", remedy
            )

    def _host_settings(self) -> dict[str, Any]:
        # Without `nocopy`, the engine fills a new volume from the image. Podman heeds it only in this form.
        from_image = self.snapshot.root and not self.snapshot.folder
        binds = [f"{self._name}:{self.root}:{'rw' if from_image else 'nocopy'}"]
        binds += [f"{self.snapshot.folder}:{_SOURCE}:ro"] if self.snapshot.folder else []
        # The engine keeps a volume from being pruned only while a container has it.
        binds += [f"{part}:/.{part}:ro" for part in self._parts]
        return {
            "binds": binds,
            "init": True,
            "network_mode": "none" if self.access in (Access.OFFLINE, Access.ROOT) else None,
            # Many machines leave this name for loopback to their resolver, which a cut network takes away.
            "extra_hosts": {"localhost.localdomain": "127.0.0.1"},
            "cap_drop": ["NET_RAW", "MKNOD"] if self.access in (Access.INSTALL, Access.ROOT) else ["ALL"],
            "security_opt": ["no-new-privileges"],
            "mem_limit": self._limits.memory,
            "memswap_limit": self._limits.memory,
            "pids_limit": self._limits.processes,
            "shm_size": "512m",
            "ulimits": [
                Ulimit(name=name, soft=most, hard=most)
                for name, most in (("core", 0), ("fsize", self._limits.file_size))
            ],
            "log_config": LogConfig(type="none"),
            # Engines before 26 turn off ::1 with the rest of the network.
            "sysctls": {"net.ipv6.conf.lo.disable_ipv6": "0"} if self._must_enable_ipv6() else None,
        }

    def _must_enable_ipv6(self) -> bool:
        engine = self._engine
        return engine.api < Version("1.45") and engine.is_local and Path("/proc/net/if_inet6").exists()

    def _close(self) -> None:
        self._remover.remove(self._remove, after_others=self._shared)

    def _remove(self) -> None:
        with self._streams:
            self._engine.remove_container(self._name)
            if not self._frozen:
                for volume in (self._name, *self._parts):
                    self._engine.remove_volume(volume)

    def put(self, files: Mapping[str, bytes | Path]) -> None:
        # Each archive costs the engine a tenth of a second, so small files wait until they are needed.
        self._unsent |= files
        if any(isinstance(content, Path) for content in files.values()):
            self._send_files()

    def _send_files(self) -> None:
        files, self._unsent = self._unsent, {}
        if files:
            with packed(files, self._cancelled) as archive:
                self._engine.put_archive(self._name, archive)

    def read(self, path: str) -> bytes | None:
        self._send_files()
        return self._engine.read_file(self._name, path)

    def run(self, command: Command, output: Output, stop: Stop | None = None) -> ExitStatus:
        failures: list[Exception] = []
        checked = time.monotonic()

        def forward() -> None:
            try:
                with engine_errors("running a command"):
                    for _, chunk in stream.frames():
                        output(chunk)
            except Exception as error:  # noqa: BLE001 - raised again below, in the caller's thread
                failures.append(error)

        def watch() -> bool:
            # Reading a command's output has no time limit of its own, so ask whether the engine lives.
            nonlocal checked
            if time.monotonic() - checked > _HEARTBEAT:
                self._engine.exec_state(process)
                checked = time.monotonic()
            return bool(stop and stop())

        process, stream = self._execute(command)
        reader = threading.Thread(target=forward, daemon=True)
        reader.start()
        if not self._wait(reader, command.timeout, watch):
            out_of_memory = self._engine.kill(self._name).out_of_memory
            reader.join(5)
            return ExitStatus(KILLED, timed_out=True, out_of_memory=out_of_memory)
        stream.close()
        if failures:
            raise failures[0]
        code = self._exit_code(process)
        # Old engines tell of a memory kill only once the container has stopped.
        ask = code == KILLED or (code != 0 and self.access is not Access.INSTALL)
        return ExitStatus(code, out_of_memory=ask and self._engine.kill(self._name).out_of_memory)

    def interact(self, command: Command) -> int:
        terminal = sys.stdin.isatty() and sys.stdout.isatty()
        process, stream = self._execute(command, stdin=True, tty=terminal)
        if terminal:
            size = shutil.get_terminal_size()
            self._engine.resize_terminal(process, size.lines, size.columns)
        attach_terminal(stream, terminal=terminal)
        return self._exit_code(process)

    def reach(self, port: int) -> int:
        if port not in self._ports:
            inside = FIRST_RELAY_PORT + len(self._ports)
            tunnel = open_tunnel(self._engine, self._name, self.snapshot.python, inside, port)
            self._streams.callback(tunnel.close)
            self._ports[port] = inside
        return self._ports[port]

    def freeze(self, *, system: bool) -> Snapshot:
        shell = f"{_MAKE_READABLE} && {_SYSTEM_CHANGES}" if system else _MAKE_READABLE
        changed = self._internal(shell.format(root=shlex.quote(self.root)))
        image = self._engine.commit(self._name) if system and changed else self.snapshot.system
        self._frozen = True
        return replace(self.snapshot, system=image, folder=self._name)

    def share(self) -> Snapshot:
        self._internal(_MAKE_READABLE.format(root=shlex.quote(self.root)))
        self._shared = True
        return replace(self.snapshot, folder=self._name)

    def _execute(self, command: Command, **options: bool) -> tuple[str, ExecStream]:
        self._send_files()
        process, stream = self._engine.execute(
            self._name,
            ["/bin/sh", "-c", command.shell],
            workdir=command.cwd,
            environment=dict(command.variables),
            **options,
        )
        self._streams.callback(stream.close)
        return process, stream

    def _exit_code(self, process: str) -> int:
        for _ in range(200):
            state = self._engine.exec_state(process)
            if not state.running and state.exit_code is not None:
                return state.exit_code
            time.sleep(0.025)
        raise EngineError(
            "The connection to the Docker engine broke during a command.", "Repeat it with --resume."
        )

    def _internal(self, shell: str) -> str:
        said = bytearray()
        if self.run(Command(shell, "/", 1800), said.extend).exit_code:
            reason = said.decode(errors="replace")[-400:].strip() or "its volume is gone"
            raise RunError(
                f"Could not set up a container: {reason}.", "Check the disk with `auditor doctor`."
            )
        return said.decode(errors="replace")
