"""Carry many TCP connections over one pair of pipes.

Run in a container, it listens on loopback there. The auditor holds the other end of its standard input
and output, so the index proxy needs no port that anything else could reach.
"""

import contextlib
import queue
import socket
import struct
import sys
import threading
from typing import Callable, Dict, Optional

# Connection number and length. A length of zero ends the connection.
_HEADER = struct.Struct("!II")


class Relay:
    def __init__(self, write: Callable[[bytes], object]) -> None:
        self._write = write
        self._writing = threading.Lock()
        self._outboxes: Dict[int, "queue.Queue[bytes]"] = {}

    def send(self, number: int, data: bytes) -> None:
        with self._writing, contextlib.suppress(OSError, ValueError):
            self._write(_HEADER.pack(number, len(data)) + data)

    def attach(self, number: int, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # A queue for each connection: one slow reader must not hold up the others.
        self._outboxes[number] = queue.Queue()
        threading.Thread(target=self._deliver, args=(self._outboxes[number], connection), daemon=True).start()
        threading.Thread(target=self._collect, args=(number, connection), daemon=True).start()

    def _deliver(self, outbox: "queue.Queue[bytes]", connection: socket.socket) -> None:
        with contextlib.suppress(OSError):
            for data in iter(outbox.get, b""):
                connection.sendall(data)
            connection.shutdown(socket.SHUT_RDWR)

    def _collect(self, number: int, connection: socket.socket) -> None:
        with contextlib.suppress(OSError), connection:
            for data in iter(lambda: connection.recv(1 << 18), b""):
                self.send(number, data)
        self._hang_up(number)
        self.send(number, b"")

    def _hang_up(self, number: int) -> None:
        outbox = self._outboxes.pop(number, None)
        if outbox:
            outbox.put(b"")

    def pump(
        self, read: Callable[[int], bytes], connect: Optional[Callable[[], socket.socket]] = None
    ) -> None:
        """Deliver what `read` gives until it ends. `connect` opens a connection for each new number."""
        while True:
            header = read(_HEADER.size)
            if len(header) < _HEADER.size:
                break
            number, length = _HEADER.unpack(header)
            if length > 1 << 18:
                break
            if not length:
                self._hang_up(number)
                continue
            data = read(length)
            if connect and number not in self._outboxes:
                self.attach(number, connect())
            outbox = self._outboxes.get(number)
            if outbox:
                outbox.put(data)
        for number in list(self._outboxes):
            self._hang_up(number)


def main() -> None:
    def write(data: bytes) -> None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()

    def accept() -> None:
        for number in range(1, 1 << 32):
            relay.attach(number, listener.accept()[0])

    listener = socket.socket()
    listener.bind(("127.0.0.1", int(sys.argv[1])))
    listener.listen(128)
    write(b"!")
    relay = Relay(write)
    threading.Thread(target=accept, daemon=True).start()
    relay.pump(sys.stdin.buffer.read)


if __name__ == "__main__":
    main()
