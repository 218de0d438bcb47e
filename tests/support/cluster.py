"""A real Dask scheduler and worker processes on loopback. With bubblewrap, a worker cannot see our folder."""

import json
import os
import shutil
import subprocess
import sys
import time


class Cluster:
    def __init__(self, folder, hidden, variables):
        self._folder, self._hidden, self._variables = folder, hidden, variables
        self.processes = {}
        file = folder / "scheduler.json"
        self._start("scheduler", "scheduler", "--port", "0", "--scheduler-file", file)
        self._wait("scheduler", lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_workers(self, *names, **variables):
        for name in names:
            hiding = ("bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", self._hidden)
            arguments = ("worker", self.address, "--nthreads", "1", "--no-nanny", "--name", name)
            own = {"AUDITOR_CACHE": str(self._folder / name), **variables}
            self._start(name, *arguments, under=hiding if shutil.which("bwrap") else (), **own)
        for name in names:
            self._wait(name, lambda name=name: "Registered to" in self._log(name).read_text())

    def running(self, case):
        """The worker that has begun that case's `suite`, once one has."""
        for _ in range(3000):
            for name in self.processes:
                if any((self._folder / name).glob(f"jobs/*/runs/*/cases/{case}*/locked/suite.log")):
                    return name
            time.sleep(0.1)
        raise TimeoutError(case)

    def jobs(self, name):
        return list((self._folder / name).glob("jobs/*"))

    def kill(self, name):
        process = self.processes.pop(name)
        process.kill()
        process.wait()

    def close(self):
        for name in list(self.processes):
            self.kill(name)

    def _log(self, name):
        return self._folder / f"{name}.log"

    def _start(self, name, *arguments, under=(), **variables):
        private = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        with self._log(name).open("w") as log:
            self.processes[name] = subprocess.Popen(
                list(map(str, (*under, sys.executable, "-m", "dask", *arguments, *private))),
                cwd=self._folder,
                env=os.environ | self._variables | variables,
                stdout=log,
                stderr=log,
            )

    def _wait(self, name, ready):
        while not ready():
            assert self.processes[name].poll() is None, self._log(name).read_text()
            time.sleep(0.1)
