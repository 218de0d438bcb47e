"""Streams generated logs through the classifier, and prints time and peak memory for each.

    python tests/bench/classify_big_log.py [--shape NAME]... [MEGABYTES]...

Fails if a cause is wrong, memory passes 200 MB, or a megabyte costs twice as much in a larger log.
"""

import argparse
import resource
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from auditor.judging.causes import classify, read_lines

MEGABYTE = 1_000_000
MEMORY_LIMIT_MB = 200


class Shape(NamedTuple):
    """`body` is repeated, with a new number in place of each `#`."""

    head: str
    body: str
    tail: str


HEADER = "=== test session starts ===\n"
FAILURES = "=== FAILURES ===\n"
FAILURE = "___ test_it ___\ntests/test_it.py:2: in test_it\nE   ModuleNotFoundError: No module named 'yaml'\n"
TOTALS = "=== 1 failed in 1.00s ===\n"
STAMP = "2026-12-25T10:00:00.123Z "
SOURCE = "        response = client.request(method, url, headers=headers, timeout=timeout)\n"
SHAPES = {
    "progress": Shape(
        HEADER,
        STAMP + "tests/test_it.py::test_number[#] \x1b[32mPASSED\x1b[0m" + " " * 30 + "[ 50%]\n",
        FAILURES + FAILURE + TOTALS,
    ),
    "output": Shape(
        HEADER,
        "DEBUG worker # sent a request and waits for its answer, as usual\n",
        FAILURES + FAILURE + TOTALS,
    ),
    "failures": Shape(
        HEADER + FAILURES,
        f"___ test_# ___\n{SOURCE * 8}E   ModuleNotFoundError: No module named 'm#'\n\n"
        "tests/test_it.py:9: \n",
        TOTALS,
    ),
    "traceback": Shape(
        HEADER + FAILURES + "___ test_it ___\n", f"deep.py:#: in again\n{SOURCE}", FAILURE + TOTALS
    ),
    "one-line": Shape(HEADER, "a line that never ends # ", "\n" + FAILURES + FAILURE + TOTALS),
}


def chunks(shape: Shape, megabytes: int) -> Iterator[bytes]:
    yield shape.head.encode()
    size = number = 0
    while size < megabytes * MEGABYTE:
        chunk = "".join(shape.body.replace("#", str(number + step)) for step in range(500)).encode()
        size, number = size + len(chunk), number + 500
        yield chunk
    yield shape.tail.encode()


def measure(name: str, megabytes: int) -> tuple[str, float, float]:
    started = time.process_time()
    cause = classify(read_lines(chunks(SHAPES[name], megabytes)), log=name, exit_code=1)[0]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return cause.cause, time.process_time() - started, peak / MEGABYTE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("megabytes", nargs="*", type=int, default=[100, 1000])
    parser.add_argument("--shape", action="append", choices=SHAPES)
    arguments = parser.parse_args()
    passed = True
    for name in arguments.shape or SHAPES:
        rates: list[float] = []
        for megabytes in sorted(arguments.megabytes):
            # A process of its own, because peak memory never falls.
            with ProcessPoolExecutor(1) as pool:
                cause, seconds, peak = pool.submit(measure, name, megabytes).result()
            rates.append(seconds / megabytes)
            passed &= cause == "missing_test_extras" and peak < MEMORY_LIMIT_MB and rates[-1] < 2 * rates[0]
            print(f"{name:10} {megabytes:5} MB {seconds:7.1f} s CPU {peak:5.0f} MB peak  {cause}", flush=True)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
