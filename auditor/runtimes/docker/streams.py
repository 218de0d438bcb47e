"""Two-way streams to a process in a container: the tunnel to the index proxy, and the user's terminal."""

import contextlib
import os
import select
import socket
import sys
import termios
import threading
import tty
from collections.abc import Iterator
from typing import Any

import docker
from docker.utils.socket import STDERR, SocketError, frames_iter

from auditor.guest.relay import Relay
from auditor.runtimes.docker.engine import EngineError, watched


def raw_socket(stream: Any) -> socket.socket:
    """The SDK hands out a read-only wrapper for a Unix socket."""
    raw: socket.socket = getattr(stream, "_sock", stream)
    raw.settimeout(None)
    return raw


def _frames(stream: Any, *, terminal: bool = False) -> Iterator[tuple[int, bytes]]:
    with contextlib.suppress(OSError, ValueError, SocketError):
        yield from frames_iter(stream, terminal)


def open_tunnel(client: docker.APIClient, stream: Any, port: int) -> None:
    """Join the relay at the far end of `stream` to a port on our loopback, until the stream ends."""
    frames, pending, errors = _frames(stream), bytearray(), bytearray()

    def read(size: int) -> bytes:
        while len(pending) < size and (frame := next(frames, None)):
            (errors if frame[0] == STDERR else pending).extend(frame[1])
        data = bytes(pending[:size])
        del pending[:size]
        return data

    def pump() -> None:
        with contextlib.suppress(OSError):
            Relay(raw.sendall).pump(read, lambda: socket.create_connection(("127.0.0.1", port)))

    raw = raw_socket(stream)
    if next(watched(client, lambda: [read(1)])) != b"!":
        raise EngineError(
            f"The relay to the index did not start in the container: {errors.decode(errors='replace')}"
        )
    threading.Thread(target=pump, daemon=True).start()


def attach_terminal(stream: Any, *, terminal: bool) -> None:
    raw, keyboard = raw_socket(stream), sys.stdin.fileno()
    done = threading.Event()

    def forward_input() -> None:
        with contextlib.suppress(OSError):
            while not done.is_set():
                if select.select([keyboard], [], [], 0.1)[0]:
                    if not (data := os.read(keyboard, 1 << 16)):
                        return raw.shutdown(socket.SHUT_WR)
                    raw.sendall(data)
        return None

    saved = termios.tcgetattr(keyboard) if terminal else None
    try:
        if terminal:
            tty.setraw(keyboard)
        threading.Thread(target=forward_input, daemon=True).start()
        for number, data in _frames(stream, terminal=terminal):
            out = sys.stderr.buffer if number == STDERR else sys.stdout.buffer
            out.write(data)
            out.flush()
    finally:
        done.set()
        if saved:
            termios.tcsetattr(keyboard, termios.TCSADRAIN, saved)
