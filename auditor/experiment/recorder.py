"""Setting up the recorders, which note each test's outcome inside a sandbox."""

import json
import shlex
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

from auditor.guest import script
from auditor.judging.events import has_finished, running
from auditor.runtimes.interface import Sandbox, Stop

# Gives the seconds for which a test, named by its id, may run.
TestTimeout = Callable[[str], float]
_POLL_SECONDS = 2.0
# A thread that a failed test left behind can keep a runner from exiting after its summary.
_SECONDS_TO_EXIT = 15.0
# The guest's scripts, by the name under which each is imported in a sandbox.
_MODULES = {
    "auditor_recorder": "recorder",
    "auditor_recording": "recording",
    "auditor_unittest": "unittest_recorder",
    "auditor_startup": "startup",
    "sitecustomize": "startup",
}
_SITE = "import sysconfig; print(sysconfig.get_path('purelib'))"


@dataclass(frozen=True)
class RecorderOrders:
    """What a recorder is told. `sources` are the files of the fix, which tests must import from `tree`."""

    tree: str
    sources: Sequence[str]
    leave_out: Sequence[str]
    only: Sequence[str] | None
    watch_network: bool
    within: Sequence[str] = ()
    listed: Sequence[str] = ()


def recorder_files(orders: RecorderOrders) -> dict[str, bytes]:
    """Return the files of the recorders' folder, by name."""
    modules = {f"{name}.py": script(source) for name, source in _MODULES.items()}
    return modules | {"orders.json": json.dumps(asdict(orders)).encode()}


class Recorder:
    """The recorders' files in one sandbox."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._folder = f"{sandbox.scratch}/recorder"
        self.events_file = f"{self._folder}/events.jsonl"
        self.junit = f"{self._folder}/junit.xml"

    def files(self, orders: RecorderOrders) -> dict[str, bytes]:
        return {f"{self._folder}/{name}": content for name, content in recorder_files(orders).items()}

    def setup(self, interpreter: str, *, by_pth_file: bool) -> str:
        """Return shell lines that have the recorders loaded. A .pth file outlasts a change of PYTHONPATH."""
        folder = shlex.quote(self._folder)
        lines = f'export PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}"{folder}\n'
        lines += 'export PYTEST_PLUGINS="${PYTEST_PLUGINS:+$PYTEST_PLUGINS,}auditor_recorder"\n'
        lines += "export AUDITOR_RECORDER=1\n"
        if by_pth_file:
            site = f"$({interpreter} -c {shlex.quote(_SITE)} | tail -1)"
            loading = shlex.quote(
                "import os; 'AUDITOR_RECORDER' in os.environ and __import__('auditor_startup')"
            )
            lines += f'({{ echo {folder}; echo {loading}; }} > "{site}/auditor.pth") 2>/dev/null\n'
        return lines

    def events(self) -> bytes | None:
        return self._sandbox.read(self.events_file)

    def watch(self, timeout: TestTimeout | None, only: Sequence[str] | None) -> Stop:
        """Return a check for a run that should be stopped. It goes by our clock, which no test can freeze.

        A run is stopped once a test has exceeded its `timeout`. A run of just the tests in `only` is also
        stopped if it has reported them all and then does not exit, since nothing but their outcomes is needed.
        """
        since: dict[str, float] = {}
        looked = unfinished_at = time.monotonic()

        def overdue() -> bool:
            nonlocal since, looked, unfinished_at
            if not (timeout or only) or time.monotonic() - looked < _POLL_SECONDS:
                return False
            events = self.events() or b""
            looked = time.monotonic()
            since = {test: since.get(test, looked) for test in running(events[-(1 << 18) :])}
            if since or not (only and has_finished(events, only)):
                unfinished_at = looked
            too_slow = timeout and any(looked - began > timeout(test) for test, began in since.items())
            return too_slow or looked - unfinished_at > _SECONDS_TO_EXIT

        return overdue
