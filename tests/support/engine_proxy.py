"""A socket of our own in front of the real engine, which can stop answering."""

import contextlib
import os
import socket
import tempfile
import threading
from pathlib import Path


def engine_socket():
    address = os.environ.get("DOCKER_HOST", "unix:///var/run/docker.sock").removeprefix("unix://")
    return address if Path(address).is_socket() else None


class EngineProxy:
    """`fault` is None, "hang" to swallow everything, or "cut" to hang up."""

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

    def close(self):
        for link in (self._listener, *self._links):
            with contextlib.suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)
            link.close()
        self._folder.cleanup()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, far = self._listener.accept()[0], socket.socket(socket.AF_UNIX)
                far.connect(self._engine)
                self._links += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if not self.fault:
                    target.sendall(data)
            if not self.fault:
                target.shutdown(socket.SHUT_WR)
