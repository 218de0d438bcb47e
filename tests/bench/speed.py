"""Time the auditor beside an earlier commit, a peer's command and the bare test phases.

    make bench PEER='python ~/vul4py/scripts/vul4py.py --workspace-root "$WORKSPACES" scan'

Each round runs all the work once, with the auditor and with what it is compared with in turn, so that a ratio
compares like with like. The peer gets a copy of the workspaces of its own, in $WORKSPACES.
"""

import argparse
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from auditor.experiment.options import Options
from auditor.experiment.session import open_session
from auditor.model.progress import Progress
from tests.bench.activities import profile
from tests.bench.overhead import beyond_tests
from tests.bench.workspaces import bare_phases, lay_out

CHECKOUT = Path(__file__).parents[2]
WORKSPACE_CASES = ("h11", "jinja2", "starlette")
# Each is a row of the report, the row that it is compared with, and whether it should be the quicker.
RATIOS = (
    *((row, f"{row}, baseline", True) for row in ("bisect h2", "bisect starlette", "lock", "first audit")),
    *((row, "peer", True) for row in ("locked, not built", "published, cold", "nightly, unchanged")),
    ("locked, cached", "bare phases", False),
)


@dataclass(frozen=True)
class Done:
    seconds: float
    output: str
    # The share of the time for which the machine's cores were busy.
    busy: float

    def figures(self, row):
        """Return the seconds of a run that has printed JSON, and what they went to."""
        parts = profile(Path(json.loads(self.output)["folder"]))
        parts["between steps"] += self.seconds - sum(parts.values())
        parts["cores busy, in percent"] = 100 * self.busy
        return {row: self.seconds} | {f"{row}: {name}": value for name, value in parts.items()}


@dataclass(frozen=True)
class Bench:
    folder: Path
    given: argparse.Namespace

    @property
    def cache(self):
        return self.folder / "cache"

    @property
    def harness(self):
        return self.folder / "harness"

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.folder))

    def auditor(self, *arguments, source=CHECKOUT, cache=None):
        command = [sys.executable, "-m", "auditor", *arguments]
        return timed(command, source, PYTHONPATH=str(source), AUDITOR_CACHE=str(cache or self.cache))

    def both_commits(self, row, *arguments, downloads=True):
        """Time a command on this checkout and on the baseline. Neither finds an environment in its cache."""
        figures, answers = {}, []
        for name, source in ((row, CHECKOUT), (f"{row}, baseline", self.folder / "baseline")):
            cache, out = self.new_folder(), self.new_folder()
            if downloads:
                shutil.copytree(self.cache / "downloads", cache / "downloads")
                shutil.copytree(source / "lockfiles", out / "lockfiles")
            flags = ("--out", out, "--runtime", self.given.runtime, "--json")
            done = self.auditor(*arguments, *flags, source=source, cache=cache)
            forget(cache)
            result = json.loads(done.output)
            figures |= done.figures(name)
            figures |= {f"{name}: {kind}": seconds for kind, seconds in overheads(result)}
            answers.append(list(map(answer, result["cases"])))
        if answers[0] != answers[1]:
            print(f"The answers to `{row}` differ from the baseline's: {answers}", file=sys.stderr)
        return figures


def answer(case):
    verdicts = {name: (each["status"], each["oracle"]) for name, each in case["environments"].items()}
    breaks = (case.get("bisection") or {}).get("breaks", ())
    culprits = [(each["package"], each["last_good"], each["first_bad"], each["confirmed"]) for each in breaks]
    return case["id"], case["diagnosis"], verdicts, culprits


def overheads(result):
    """Yield the median seconds that a probe, and a failed candidate, took beyond its tests."""
    probes, candidates = [], []
    for case in result["cases"]:
        folder = Path(result["folder"], "cases", case["id"])
        probes += beyond_tests(folder, [path.name for path in folder.glob("probe-*")])
        failed = [number for number, each in enumerate(case["attempts"], start=1) if not each["works"]]
        candidates += beyond_tests(folder, [f"attempt-{number}" for number in failed])
    for kind, seconds in (("probe", probes), ("failed candidate", candidates)):
        if seconds:
            yield kind, statistics.median(seconds)


def idle_seconds():
    """Return how long the average core has been idle since Linux started."""
    return float(Path("/proc/uptime").read_text().split()[1]) / os.cpu_count()


def timed(command, cwd=None, **variables):
    started, idle = time.monotonic(), idle_seconds()
    done = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode not in (0, 1):  # 1 says that a case is broken, as the built-in ones are
        sys.exit(f"{shlex.join(map(str, command))} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    seconds = time.monotonic() - started
    return Done(seconds, done.stdout, 1 - (idle_seconds() - idle) / seconds)


def forget(cache):
    """Remove the environments of one of the benchmark's own caches."""
    shutil.rmtree(cache / "environments", ignore_errors=True)
    with patch.dict(os.environ, AUDITOR_CACHE=str(cache)), open_session(Options(), Progress()) as session:
        session.runtime.sweep(0)


def bisections(bench):
    return bench.both_commits("bisect h2", "bisect", "h2") | bench.both_commits(
        "bisect starlette", "bisect", "starlette"
    )


def locks(bench):
    return bench.both_commits("lock", "lock", "--refresh")


def first_audit(bench):
    return bench.both_commits("first audit", "audit", "starlette", downloads=False)


def workspaces(bench):
    given, root, seconds = bench.given, bench.harness, {}
    common = ("--harness", root, "--out", root / "out", "--runtime", given.runtime)
    jobs = ("--jobs", str(given.jobs))
    if not root.exists():
        lay_out(root, WORKSPACE_CASES, given.runtime)
        bench.auditor("nightly", *common)
    if given.peer:
        copy = shutil.copytree(root / "workspaces", bench.new_folder() / "workspaces")
        seconds["peer"] = timed(["sh", "-ec", f"{given.peer} || exit 2"], WORKSPACES=str(copy)).seconds
    forget(bench.cache)
    locked = ("audit", "--env", "locked", "--json", *common)
    seconds |= bench.auditor(*locked, *jobs).figures("locked, not built")
    seconds |= bench.auditor(*locked).figures("locked, cached")
    seconds["bare phases"] = bare_phases(root, given.runtime)
    seconds["nightly, unchanged"] = bench.auditor("nightly", *common, *jobs).seconds
    cold = bench.new_folder()
    published = bench.auditor("audit", "--env", "published", *common, *jobs, cache=cold)
    seconds["published, cold"] = published.seconds
    forget(cold)
    for command in ("--help", "list"):
        seconds[command] = statistics.median(bench.auditor(command).seconds for _ in range(5))
    return seconds


WORK = {"bisect": bisections, "lock": locks, "audit": first_audit, "workspaces": workspaces}


def prepare(bench):
    """Unpack the baseline, build the images of both commits, and fill the cache of downloads."""
    (baseline := bench.folder / "baseline").mkdir()
    archive = subprocess.check_output(["git", "archive", bench.given.baseline], cwd=CHECKOUT)
    subprocess.run(["tar", "-x"], input=archive, cwd=baseline, check=True)
    bench.both_commits("images", "audit", "h11", "--env", "published", downloads=False)
    for name, *arguments in (("bisect", "h2"), ("bisect", "starlette"), ("lock", "--refresh", "--jobs", "2")):
        if name in bench.given.only:
            bench.auditor(name, *arguments, "--out", bench.new_folder(), "--runtime", bench.given.runtime)


def spread(values):
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def report(rounds):
    ratios = {}
    for row, other, quicker in RATIOS:
        if row in rounds[0] and other in rounds[0]:
            values = [each[other] / each[row] if quicker else each[row] / each[other] for each in rounds]
            ratios[row] = f"{spread(values)} times {'faster than' if quicker else 'the'} {other}"
    print(f"\n{'Work':<52}{'Seconds':<30}Ratio")
    for row in rounds[0]:
        print(f"{row:<52}{spread([each[row] for each in rounds if row in each]):<30}{ratios.get(row, '')}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=WORK, default=list(WORK), help="the work to time")
    parser.add_argument("--baseline", default="62a1dbd", help="the commit to compare with")
    parser.add_argument("--peer", default=os.environ.get("PEER"), help="a line of shell")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1, help="for the rows that are compared with the peer")
    parser.add_argument("--runtime", default="docker")
    given, rounds = parser.parse_args(), []
    with tempfile.TemporaryDirectory(prefix="auditor-bench-") as name:
        bench = Bench(Path(name), given)
        bench.folder.chmod(0o755)
        os.environ["AUDITOR_CACHE"] = str(bench.cache)
        try:
            prepare(bench)
            for number in range(1, given.rounds + 1):
                rounds.append({})
                for work in given.only:
                    rounds[-1] |= (figures := WORK[work](bench))
                    rounded = {row: round(seconds, 2) for row, seconds in figures.items()}
                    print(f"Round {number}: {rounded}", file=sys.stderr, flush=True)
        finally:
            forget(bench.cache)
    report(rounds)


if __name__ == "__main__":
    main()
