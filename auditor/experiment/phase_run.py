"""Running one test command in a clean copy of an installed tree."""

import shlex
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from auditor.ecosystem.phase_setup import phase_setup
from auditor.experiment.fetched_case import FetchedCase
from auditor.experiment.installation import Installed
from auditor.experiment.network import share_network
from auditor.experiment.recorder import Recorder, RecorderOrders, TestTimeout
from auditor.experiment.runners import runner_for
from auditor.experiment.runners.exit_codes import one_by_one, with_exit_codes
from auditor.experiment.runners.interface import PhasePlan
from auditor.experiment.session import Session
from auditor.experiment.steps import StepCommand, StepRunner
from auditor.experiment.tree_edits import prepare_edits
from auditor.harnesses import format_named
from auditor.judging.causes.lines import read_lines
from auditor.model.case import Phase, Side
from auditor.model.edits import TreeEdits
from auditor.model.record import PhaseRun, Role
from auditor.runtimes.interface import Access, Sandbox
from auditor.store.logs import chunks_of


@dataclass(frozen=True)
class PhaseRequest:
    """One run of a phase, whose log is called `name`. With `only`, just those tests run."""

    phase: Phase
    role: Role
    name: str
    plan: PhasePlan
    only: Sequence[str] | None = None
    test_timeout: TestTimeout | None = None
    as_root: bool = False
    # Set when the run is no longer wanted, which stops it.
    abandoned: threading.Event = field(default_factory=threading.Event)
    # These are made after the plan's overlay.
    edits: TreeEdits | None = None


@dataclass(frozen=True)
class Rerun:
    """A further run of a phase: of `only` some tests or of all, and with `edits` to its tree or none."""

    phase: Phase
    role: Role
    only: Sequence[str] | None = None
    edits: TreeEdits | None = None


def open_phase(session: Session, installed: Installed, phase: Phase, *, as_root: bool = False) -> Sandbox:
    """Return a throwaway copy of the tree on which a phase runs."""
    usual = Access.ONLINE if session.options.allow_network else Access.OFFLINE
    snapshot = installed.snapshots[installed.tree(phase.side).name]
    return session.runtime.open(snapshot, Access.ROOT if as_root else usual)


def enter_phase(
    session: Session,
    sandbox: Sandbox,
    installed: Installed,
    plan: PhasePlan,
    more_files: Mapping[str, bytes] | None = None,
) -> tuple[str, dict[str, str]]:
    """Lay the overlay on the tree, and return the shell lines and variables with which the command starts."""
    layout = installed.spec.install.layout
    tree, variables = layout.tree(sandbox), dict(installed.spec.tests.test_variables)
    if "PYTHONPATH" in variables:
        variables["PYTHONPATH"] = ":".join(f"{tree}/{part}" for part in variables["PYTHONPATH"].split(":"))
    if sandbox.access is Access.ONLINE:
        variables |= share_network(session.index.settings, sandbox)
    if files := {f"{tree}/{path}": content for path, content in plan.overlay.items()} | dict(
        more_files or {}
    ):
        sandbox.put(files)
    programs = [f"./{path}" for path in plan.overlay if installed.tree(Side.FIXED).tree.is_executable(path)]
    executable = f"chmod +x {shlex.join(programs)}\n" if programs else ""
    return layout.activation(sandbox) + executable + phase_setup(installed.spec.tests), variables


def run_phase(
    steps: StepRunner, fetched: FetchedCase, installed: Installed, request: PhaseRequest
) -> PhaseRun:
    """Run the request, and store its log, its events and any JUnit report that the harness would read."""
    case, plan, layout = fetched.case, request.plan, installed.spec.install.layout
    runner, session = runner_for(case.scope), steps.session
    junit_option = case.junit_option if request.only is None and plan.takes_options else None
    confirming = request.role is Role.CONFIRM and request.phase is not Phase.PRE_FIX
    with open_phase(session, installed, request.phase, as_root=request.as_root) as sandbox:
        recorder, sources = Recorder(sandbox), fetched.change.source_files
        orders = RecorderOrders(
            layout.tree(sandbox), sources, plan.leave_out, request.only, confirming, plan.within, plan.listed
        )
        setup, variables = enter_phase(session, sandbox, installed, plan, recorder.files(orders))
        if request.edits:
            setup += prepare_edits(sandbox, layout, request.edits, recorder.events_file)
        setup += recorder.setup(layout.interpreter, by_pth_file=runner.may_set_python_path(plan.text()))
        options = [f"{junit_option}={recorder.junit}"] if junit_option else []
        shown, wrapped = plan.text(*options), one_by_one(plan.commands(*options), recorder.events_file)
        timeout = session.options.phase_timeout(case)
        command = StepCommand(request.name, shown, layout.cwd(sandbox), timeout, setup, variables, wrapped)
        overdue = recorder.watch(request.test_timeout, request.only)
        step = steps.run(sandbox, command, lambda: request.abandoned.is_set() or overdue())
        recorded, junit = recorder.events(), sandbox.read(recorder.junit) if junit_option else None
    log = steps.logs.path(step.log)
    events = with_exit_codes(recorded or b"", read_lines(chunks_of(log)))
    if case.log_parser:
        events = format_named(case.harness).with_logged_events(case, step, events, read_lines(chunks_of(log)))

    def store(suffix: str, content: bytes | None) -> str | None:
        if content is None:
            return None
        log.with_suffix(suffix).write_bytes(content)
        return steps.logs.relative(log.with_suffix(suffix))

    return PhaseRun(request.phase, request.role, step, store(".jsonl", events or None), store(".xml", junit))
