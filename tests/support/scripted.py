"""An experiment that needs no sandbox and no index. A test scripts the index and how each environment fails.

The trees are real, and so are the plans, the reruns, the stored files and the judging.
"""

import json
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from packaging.requirements import Requirement
from packaging.version import Version

from auditor.ecosystem.dates import parse_moment
from auditor.experiment.case_logs import CaseLogs
from auditor.experiment.cores import Cores
from auditor.experiment.fetch import fetch_case
from auditor.experiment.installation import Installed
from auditor.experiment.installs.pins import PinnedInstall, Resolution
from auditor.experiment.interface import Experiment
from auditor.experiment.lockfile import as_pins, requirements_input
from auditor.experiment.options import Options
from auditor.experiment.spec import view_of
from auditor.harnesses import read_harness
from auditor.index.client import Index, Listing
from auditor.index.responses import IndexFile
from auditor.index.settings import HostSettings
from auditor.judging import code
from auditor.model.case import Side
from auditor.model.progress import Progress
from auditor.model.project import Metadata
from auditor.model.record import Image, Inventory, PhaseRun, Step
from auditor.model.times import now
from auditor.store.locks import Locks
from tests.support import projects

OLD = {"1.0": "2020-01-01"}
TOOLS = dict.fromkeys(("pip", "setuptools", "wheel", "pytest"), OLD)
SKIPPED = "Skipped: this Python lacks the feature"
BASIC = "tests/test_basics.py::test_plain_path"


class ScriptedIndex(Index):
    """`releases` has the day of each version of each package, and after it the tag of a wheel that is not pure."""

    def __init__(self, releases, downloads):
        super().__init__(HostSettings(), downloads)
        self.releases = releases

    def listing(self, project):
        return Listing(tuple(_file(project, *release) for release in self.releases.get(project, {}).items()))


def _file(project, version, release):
    day, _, tag = release.partition(" ")
    name = f"{project}-{version}-{tag or 'py3-none-any'}.whl"
    address = f"https://example.invalid/{name}"
    return IndexFile(name, version, address, "ab", parse_moment(day), None, None, False, False, 1, "", None)


@dataclass(frozen=True)
class Run:
    """What a script is told of one run of the tests."""

    label: str
    packages: dict
    python: str
    side: Side
    variables: dict
    as_root: bool
    spec: object
    only: object

    def has(self, package, least="0"):
        return package in self.packages and Version(self.packages[package]) >= Version(least)


def raised_in(package, exception="TypeError: bad call"):
    """A traceback that ends inside an installed package."""
    frames = (
        "/case/project/tests/test_basics.py",
        f"/case/project/.venv/lib/site-packages/{package}/core.py",
    )
    lines = [f'  File "{path}", line 3, in call\n    call()\n' for path in frames]
    return f"Traceback (most recent call last):\n{''.join(lines)}{exception}\n"


@dataclass(frozen=True)
class ScriptedExperiment(Experiment):
    # Gives the traceback of each test that fails in a `Run`. The standard flip needs no mention;
    # None makes it pass, and SKIPPED skips a test.
    failures: Callable
    requires: tuple
    requires_python: str
    installs: list = field(default_factory=list)
    runs: list = field(default_factory=list)
    # The files of each Debian package.
    debian: dict = field(default_factory=dict)
    # The labels of the installs that would have changed an earlier one.
    quick: list = field(default_factory=list)

    def resolve(self, label, recipe, versions, resolver="uv"):
        view = view_of(versions, self.options.today)
        packages, absent = self._choose(requirements_input(recipe).split("\n")[:-1], view, versions.preferred)
        if absent:
            said = f"ERROR: No matching distribution found for {absent}"
            return Resolution(None, self._step(label, resolver, 1, said))
        text = "".join(f"{name}=={version} \\\n    --hash=sha256:ab\n" for name, version in packages.items())
        return Resolution(as_pins(text, resolver, recipe, versions), self._step(label, resolver))

    def metadata(self, side, python, versions):
        return Metadata("gate", requires=self.requires, requires_python=self.requires_python)

    def installable(self, python, names):
        return [name for name in names if name in self.debian]

    def debian_files(self, python, part):
        return [(name, path) for name, paths in self.debian.items() for path in paths if part in path]

    def image(self, python):
        return Image("scripted", "image", python, self.platform)

    def harness_image(self):
        return self.image(self.case.python)

    @contextmanager
    def _install(self, spec, label, trees):
        method = spec.install
        installed = Installed(spec, trees, self.harness_image(), list(method.earlier_steps), method.can_start)
        if not isinstance(method, PinnedInstall):
            # Commands that hold a lock install its pins; the harness's own take the newest of everything.
            packages = spec.view.pins or self._choose([*TOOLS, *self.requires], spec.view, {})[0]
        else:
            installed.image = self.image(method.recipe.python)
            packages = method.resolution.pins.packages if method.can_start else {}
        installed.ready &= bool(packages)
        if method.can_start:
            self.installs.append(label)
            installed.inventory = Inventory(dict(packages), {name: name for name in packages})
        yield installed

    def _install_quickly(self, spec, label, tree):
        self.quick.append(label)
        return super()._install_quickly(spec, label, tree)

    def _run_phase(self, label, installed, request):
        side, plan = request.phase.side, request.plan
        about = (installed.image.python, side, dict(installed.spec.tests.test_variables), request.as_root)
        self.runs.append(
            run := Run(label, dict(installed.inventory.packages), *about, installed.spec, request.only)
        )
        failures = {projects.FLIP: "AssertionError"} if side is Side.VULNERABLE else {}
        failures = {test: text for test, text in (failures | (self.failures(run) or {})).items() if text}
        tree = installed.tree(side).tree
        files = plan.files or [path for path in tree.paths if path.startswith("tests/")]
        sources = {path: plan.overlay.get(path) or tree.read(path) for path in files}
        tests = [f"{path}::{name}" for path in files for name in code.tests_in(code.parse(sources[path]))]
        deselected = [test for test in tests if f"--deselect {test} " in f"{plan.command} "]
        wanted = set(tests if request.only is None else request.only) - {*plan.leave_out, *deselected}
        tests = [test for test in tests if test in wanted]
        events = [{"event": "start", "root": "."}, {"event": "collected", "ids": tests}]
        events.append({"event": "deselected", "ids": deselected})
        for test in tests:
            if isinstance(seconds := failures.get(test), int):  # the time that a passing test takes
                limit = min(
                    self.case.timeout, request.test_timeout(test) if request.test_timeout else seconds
                )
                if limit < seconds:
                    step = replace(self._step(label, request.name, 137), seconds=limit, timed_out=True)
                    return self._stored(request, step, [*events, {"event": "begin", "id": test, "pid": 1}])
                del failures[test]
            outcome = (
                {"outcome": "failed", "text": failures[test]} if test in failures else {"outcome": "passed"}
            )
            if failures.get(test) == SKIPPED:
                outcome = {"outcome": "skipped", "text": failures.pop(test)}
            events.append({"event": "report", "id": test, "pid": 1, "when": "call", **outcome})
        said = "".join(failures[test] for test in tests if test in failures)
        step = self._step(label, request.name, int(bool(said)), said, plan.command)
        return self._stored(request, step, [*events, {"event": "finish"}])

    def _stored(self, request, step, events):
        path = self.logs.path(step.log).with_suffix(".jsonl")
        path.write_text("".join(json.dumps(event) + "\n" for event in events))
        return PhaseRun(request.phase, request.role, step, self.logs.relative(path))

    def _choose(self, requirements, view, preferred):
        """The newest version of each package that the view shows, and the first package that has none."""
        wanted, chosen = {}, {}
        for requirement in map(Requirement, requirements):
            wanted.setdefault(requirement.name.lower(), []).append(requirement.specifier)
        for name, ranges in sorted(wanted.items()):
            offered = [file.version for file in view.files(self.index, name)]
            if not (fitting := [version for version in offered if all(version in each for each in ranges)]):
                return {}, name
            chosen[name] = preferred[name] if preferred.get(name) in fitting else max(fitting, key=Version)
        return chosen, None

    def _step(self, label, name, exit_code=0, said="", command="scripted"):
        path = self.logs.new_file(label, name, ".log")
        path.write_text(f"{said}\n")
        return Step(name, command, exit_code, now(), 0.0, self.logs.relative(path))


def scripted(
    folder, failures=lambda _run: {}, releases=None, *, requires=(), requires_python="", options=None, **case
):
    """The experiment on the standard project, fixed on 2025-06-01. `case` goes to `projects.case_file`."""
    (harness := folder / "harness").mkdir(exist_ok=True)
    index = ScriptedIndex(TOOLS | (releases or {}), folder / "downloads")
    (cache := folder / "cache").mkdir()
    fetched = fetch_case(read_harness(projects.case_file(harness, **case))[0].load(), index, cache, None)
    options = replace(Options(out=folder / "out", today=parse_moment(projects.TODAY)), **(options or {}))
    logs = CaseLogs(folder / "run", folder / "run" / "case")
    shared = (options, index, Locks(folder / "locks"), cache, Progress(), Cores(0), "linux/amd64")
    return ScriptedExperiment(fetched, logs, *shared, failures, tuple(requires), requires_python)
