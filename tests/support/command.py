"""The real command, in a process of its own."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out.startswith("{"), self.err
        return json.loads(self.out)

    @property
    def case(self):
        assert self.json["errors"] == []
        (case,) = self.json["cases"]
        return case


def start(cwd, *arguments, under=(), **variables):
    """`under` is a command that runs it."""
    return subprocess.Popen(
        [*map(str, under), sys.executable, "-m", "auditor", *map(str, arguments)],
        cwd=cwd,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell that started the tests in the background would have it ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def run(cwd, *arguments, **variables):
    process = start(cwd, *arguments, **variables)
    out, err = process.communicate()
    assert "Traceback" not in err
    assert "A fault in the auditor" not in err
    return Done(process.returncode, out, err)


def codes(verdict):
    return {finding["code"] for finding in verdict["findings"]}
