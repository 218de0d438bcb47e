"""Installing both trees: by the harness's commands, or from pins."""

import json
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace

from packaging.utils import canonicalize_name

from auditor import __version__
from auditor.auditing.job import Job
from auditor.auditing.workshop import Workshop, open_workshop
from auditor.guest import script
from auditor.index.view import View
from auditor.model.case import Side
from auditor.model.errors import RunError
from auditor.model.findings import Finding, finding
from auditor.model.keys import key_of
from auditor.model.lock import Pins, Recipe, Versions, after_setup, project_install
from auditor.model.pins import hashes
from auditor.model.record import Image, Inventory, Step
from auditor.model.text import some
from auditor.runtimes.interface import Command, Snapshot
from auditor.runtimes.runtime import Kept

# Or every phase, starting from a clean copy, would compile what it imports. Packages' own tests are not.
_COMPILE = "{ python -m compileall -qq -j 0 -x '/site-packages/.+/tests/' .venv/lib 2>/dev/null || true; }"
_VENV_SIZE = 25 << 20
# A pinned package can be in a build environment too, at another version.
_BUILD_TOOLS = ("setuptools", "wheel")
# Runs its commands one by one, each as a name and a line of shell, until one fails.
Commands = Callable[[Workshop], Sequence[tuple[str, str]]]


@dataclass
class Installed:
    """`snapshots` has both sides, unless a step failed."""

    image: Image
    steps: list[Step] = field(default_factory=list)
    snapshots: dict[Side, Snapshot] = field(default_factory=dict)
    inventory: Inventory = field(default_factory=Inventory)
    findings: list[Finding] = field(default_factory=list)
    cached: bool = False
    size: int = 0

    @property
    def ready(self) -> bool:
        return len(self.snapshots) == len(Side)


@dataclass(frozen=True)
class _Plan:
    """`shared` needs no tree, and runs once for both. `system` if commands may change more than the root."""

    base: Snapshot
    view: View
    shared: Commands
    each: Commands
    system: bool
    variables: Mapping[str, str] = field(default_factory=dict)
    setup: Sequence[str] = ()


@contextmanager
def install_verbatim(job: Job, label: str, view: View) -> Iterator[Installed]:
    """Never from the cache, but for the empty virtual environment: what it installs is the question."""
    case = job.case
    shared = [(f"bootstrap-{number}", line) for number, line in enumerate(case.bootstrap, start=1)]
    each = [(f"install-{number}", line) for number, line in enumerate(case.install, start=1)]
    with ExitStack() as cleanup:
        plan = _Plan(_new_venv(job, label), view, lambda _: shared, lambda _: each, system=True)
        yield _install(job, label, plan, cleanup)


def _new_venv(job: Job, label: str) -> Snapshot:
    runtime, base = job.services.runtime, job.base(job.case.python)
    key = key_of("venv", base, job.case.workdir, runtime.copies_at_once or job.case.id)
    if kept := runtime.recall(key):
        return kept.snapshots[Side.FIXED]
    shell = (
        f"{shlex.quote(base.python)} -m venv .venv && ls .venv/lib/python*/site-packages > .venv/bundled.txt"
    )
    with open_workshop(job, label, base) as workshop:
        if (step := workshop.run("venv", shell, View())).exit_code:
            raise RunError(
                "The image cannot make a virtual environment.", f"See {job.run_folder / step.log}."
            )
        snapshot = workshop.sandbox.freeze(system=False)
    runtime.keep(key, Kept({Side.FIXED: snapshot}, Inventory(), _VENV_SIZE))
    return snapshot


def view_of(job: Job, versions: Versions) -> View:
    return View(versions.date or job.services.options.today, versions.dates, ceilings=versions.ceilings)


@contextmanager
def install_pins(job: Job, label: str, recipe: Recipe, versions: Versions, pins: Pins) -> Iterator[Installed]:
    """The view matters only to the build requirements of a dependency that has no wheel."""
    runtime, base = job.services.runtime, job.base(recipe.python)
    view = replace(view_of(job, versions), pins=pins.packages)
    steps = (recipe.preparation, recipe.finishing, recipe.build_flags, sorted(recipe.build_variables.items()))
    files = (sorted(pins.packages.items()), sorted(hashes(pins.text)), pins.undated, recipe.indexes)
    trees = [tree.folder for tree in job.subject.trees.values()]
    support = sorted(job.case.support.items())
    any_day = key_of(__version__, base, job.case.workdir, trees, steps, recipe.build_setup, files, support)
    that_day = key_of(any_day, view)
    if not job.services.options.fresh and (kept := runtime.recall(any_day) or runtime.recall(that_day)):
        yield Installed(base.image, [], dict(kept.snapshots), kept.inventory, cached=True)
        return

    def packages(workshop: Workshop) -> list[tuple[str, str]]:
        workshop.put_uv()
        workshop.put({"requirements.txt": pins.text.encode()})
        install = f"{workshop.scratch('uv')} pip install --no-config --no-deps"
        install += " --index-strategy unsafe-best-match" if recipe.indexes else ""
        line = f"{install} --require-hashes -r {workshop.scratch('requirements.txt')}"
        line += f" && {install} {shlex.join(pins.undated)}" if pins.undated else ""
        return [("packages", f"{line} && {_COMPILE}")]

    def shared(workshop: Workshop) -> list[tuple[str, str]]:
        venv = ("venv", f"{shlex.quote(base.python)} -m venv --without-pip .venv")
        return [venv] if recipe.preparation else [venv, *packages(workshop)]

    def each(workshop: Workshop) -> list[tuple[str, str]]:
        # A preparation step may install a library that a package needs to build.
        before = (
            [*(("prepare", line) for line in recipe.preparation), *packages(workshop)]
            if recipe.preparation
            else []
        )
        return [
            *before,
            ("project", project_install(recipe)),
            *(("finish", line) for line in recipe.finishing),
        ]

    plan = _Plan(
        base,
        view,
        shared,
        each,
        bool(recipe.preparation or recipe.finishing),
        recipe.build_variables,
        recipe.build_setup,
    )
    with ExitStack() as cleanup:
        installed = _install(job, label, plan, cleanup, check_cutoff=False)
        # What was built with today's tools may not build tomorrow.
        key = any_day if not installed.inventory.unpinned else that_day if view.cutoff else None
        if (
            key
            and installed.ready
            and runtime.keep(key, Kept(installed.snapshots, installed.inventory, installed.size))
        ):
            cleanup.pop_all()
        yield installed


def _install(
    job: Job, label: str, plan: _Plan, cleanup: ExitStack, *, check_cutoff: bool = True
) -> Installed:
    installed, runtime = Installed(plan.base.image), job.services.runtime
    fetched: set[str] = set()

    def run_all(workshop: Workshop, commands: Commands, suffix: str = "") -> bool:
        for name, line in commands(workshop):
            installed.steps.append(
                workshop.run(
                    name + suffix, after_setup(plan.setup, line), plan.view, variables=plan.variables
                )
            )
            fetched.update(workshop.served - plan.view.pins.keys())
            fetched.update(_BUILD_TOOLS if workshop.served_source else ())
            installed.inventory = replace(installed.inventory, unpinned=tuple(sorted(fetched)))
            if installed.steps[-1].exit_code:
                return False
        return True

    with open_workshop(job, label, plan.base) as workshop:
        if not run_all(workshop, plan.shared):
            return installed
        bundled = workshop.sandbox.read(f"{job.tree_in(workshop.sandbox)}/.venv/bundled.txt") or b""
        common = workshop.sandbox.freeze(system=False)
    try:
        for side in (Side.FIXED, Side.VULNERABLE):
            with open_workshop(job, label, common) as workshop:
                put_tree(workshop, side)
                if not run_all(workshop, plan.each, f"-{side}"):
                    return installed
                inventory, size = _take_inventory(workshop)
                installed.snapshots[side] = workshop.sandbox.freeze(system=plan.system)
            cleanup.callback(runtime.discard, installed.snapshots[side])
            installed.size += size
            if side is Side.FIXED:
                installed.inventory = replace(inventory, unpinned=installed.inventory.unpinned)
            if check_cutoff and plan.view.cutoff and not installed.findings:
                installed.findings += _escapes(job, plan.view, inventory, bundled.decode(errors="replace"))
    finally:
        runtime.discard(common)
    return installed


def put_tree(workshop: Workshop, side: Side) -> None:
    job, sandbox = workshop.job, workshop.sandbox
    support = {f"{sandbox.root}/{path}": content for path, content in job.case.support.items()}
    sandbox.put({job.tree_in(sandbox): job.subject.trees[side].folder, **support})


def _take_inventory(workshop: Workshop) -> tuple[Inventory, int]:
    job, sandbox, said = workshop.job, workshop.sandbox, bytearray()
    code = shlex.quote(script("inventory").decode())
    shell = f"python -c {code} {workshop.scratch('inventory.json')}; du -sk {shlex.quote(sandbox.root)}"
    sandbox.run(Command(job.activation(sandbox) + shell, sandbox.scratch, 600), said.extend)
    try:
        listed = json.loads(workshop.read("inventory.json") or b"[]")
    except ValueError:
        listed = []
    foreign = [
        entry
        for entry in listed
        if entry["in_site"] and not (entry["url"] or "").startswith(f"file://{sandbox.root}")
    ]
    inventory = Inventory(
        dict(sorted((canonicalize_name(entry["name"]), entry["version"]) for entry in foreign)),
        {module: entry["name"] for entry in foreign for module in entry["modules"]},
        tuple(canonicalize_name(entry["name"]) for entry in foreign if entry["url"]),
    )
    kilobytes = re.findall(rb"(?m)^(\d+)\t", said)
    return inventory, int(kilobytes[-1]) << 10 if kilobytes else 0


def _escapes(job: Job, view: View, inventory: Inventory, bundled: str) -> list[Finding]:
    """What came with Python itself is no escape. A commit's date cannot be checked, and is said to be so."""
    from_index = {
        name: version
        for name, version in inventory.packages.items()
        if f"{name}-{version}.dist-info" not in bundled and name not in inventory.direct
    }
    found = view.escapes(job.services.index, from_index) + [
        f"{name} (from an address)" for name in inventory.direct
    ]
    message = f"Installed although the index did not have it by the cutoff: {some(found)}. This cell proves nothing."
    return [finding("escaped_cutoff", message)] if found else []
