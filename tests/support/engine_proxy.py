"""A socket of our own in front of the real engine, which can stop answering."""

import contextlib
import os
import re
import socket
import tempfile
import threading
from pathlib import Path

_NO_SPACE = b'{"message": "write /auditor/uv: no space left on device"}'
_FULL = b"HTTP/1.1 500 Error\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s" % (
    len(_NO_SPACE),
    _NO_SPACE,
)


def engine_socket():
    address = os.environ.get("DOCKER_HOST", "unix:///var/run/docker.sock").removeprefix("unix://")
    return address if Path(address).is_socket() else None


class EngineProxy:
    """A fault is "hang" to swallow everything, "cut" to hang up for good, "restart" to miss one request, or
    "full" to refuse every upload as an engine with a full disk does."""

    def __init__(self):
        self._folder = tempfile.TemporaryDirectory()
        self._listener = socket.create_server(f"{self._folder.name}/s", family=socket.AF_UNIX)
        self._engine, self._links = engine_socket(), []
        self.address = f"unix://{self._folder.name}/s"
        self.fault = None
        threading.Thread(target=self._accept, daemon=True).start()

    def fail(self, fault):
        self.fault = fault
        if fault == "cut":
            self.close()
        if fault == "restart":
            _hang_up(list(self._links))

    def close(self):
        _hang_up((self._listener, *self._links))
        self._folder.cleanup()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, far = self._listener.accept()[0], socket.socket(socket.AF_UNIX)
                if self.fault == "restart":
                    self.fault = None
                    _hang_up((near, far))
                    continue
                far.connect(self._engine)
                self._links += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if self.fault == "full" and re.match(rb"PUT \S+/archive", data):
                    source.sendall(_FULL)
                    target = None
                if target and self.fault in (None, "full"):
                    target.sendall(data)
            if target and self.fault in (None, "full"):
                target.shutdown(socket.SHUT_WR)


def _hang_up(links):
    for link in links:
        with contextlib.suppress(OSError):
            link.shutdown(socket.SHUT_RDWR)
        link.close()
