"""The auditor's own memory and time as a corpus grows: python -m tests.bench.many_cases [SIZE...]

Each size is one `auditor audit --env locked --runtime local --jobs 4 --json` of that many light cases, whose one
environment is installed beforehand. Linux only.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support import light
from tests.support.index import OwnIndex

# The peak that wait4 reports would be that of this process, which it is forked from, or of a child.
_MEASURED = """
import atexit, json, os, re, sys
from auditor.cli import main

def report(path=sys.argv.pop(1)):
    peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
    times = os.times()
    with open(path, "w") as file:
        json.dump([peak, times.user + times.system, times.children_user + times.children_system], file)

atexit.register(report)
main()
"""


def measure(folder, pattern, size, flags, variables):
    """Peak bytes, and seconds: its own CPU, its children's, and by the clock."""
    arguments = [
        "audit",
        pattern,
        *flags,
        "--runtime",
        "local",
        "--jobs",
        "4",
        "--out",
        folder / f"out-{size}",
    ]
    started = time.monotonic()
    done = subprocess.run(
        [sys.executable, "-c", _MEASURED, folder / "used.json", *arguments],
        env=os.environ | variables,
        capture_output=True,
        check=False,
    )
    seconds = time.monotonic() - started
    if done.returncode or len(json.loads(done.stdout)["cases"]) != size:
        sys.exit(f"Not every case worked:\n{done.stderr.decode()[-2000:]}")
    return (*json.loads((folder / "used.json").read_text()), seconds)


def main():
    sizes = [int(size) for size in sys.argv[1:]] or [100, 1000]
    print(
        f"{'cases':>6} {'peak MB':>8} {'own CPU s':>10} {'children s':>11} {'wall s':>8} {'CPU ms/case':>12}"
    )
    with tempfile.TemporaryDirectory() as name:
        folder, index = Path(name), OwnIndex()
        os.environ |= {"AUDITOR_CACHE": str(folder / "cache"), "AUDITOR_CORES": "1"}
        for size in sizes:
            corpus = light.corpus(
                folder / f"cases-{size}", index, [f"case-{number}" for number in range(size)]
            )
            measure(folder, "case-0", 1, *corpus)
            peak, own, children, wall = measure(folder, "*", size, *corpus)
            each = 1000 * (own + children) / size
            print(
                f"{size:>6} {peak / 1e6:>8.0f} {own:>10.1f} {children:>11.1f} {wall:>8.1f} {each:>12.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
