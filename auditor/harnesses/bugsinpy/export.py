"""Exports a lock as a bug's own files, in the forms that BugsInPy's scripts can read."""

import re
import shlex
from base64 import b64encode
from collections.abc import Iterator, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from packaging.utils import canonicalize_name

from auditor.ecosystem.encodings import decode
from auditor.ecosystem.pins import entries, pinned_versions
from auditor.ecosystem.test_commands import Tool, runner_call
from auditor.harnesses.bugsinpy.files import BUG_INFO, CHECKOUT_SCRIPT, REQUIREMENTS, RUN_TEST, SETUP, Bug
from auditor.harnesses.bugsinpy.reader import case_of, without_tests
from auditor.harnesses.interface import Proposal
from auditor.harnesses.locked_commands import (
    phase_setup_commands,
    project_commands,
    system_commands,
    with_exclusions,
)
from auditor.model.case import Case
from auditor.model.lock import PIP_BUILD_TOOLS, Lock, Pins, Recipe

_MOST_COMMANDS = 20
_PLAIN = re.compile(r"[\w@%+=:,./\[\] -]+")
_OF_ONE_COMMIT = b"git show --name-only"
_OF_BOTH_COMMITS = b'git diff --name-only "$buggy_commit" "$fix_commit"'


def amends(case: Case) -> list[Path]:
    folder, root = (case.origin or Path()).parent, case.root or Path()
    own = [folder / name for name in (REQUIREMENTS, SETUP, RUN_TEST)]
    return [*own, folder.parent.parent / "project.info", root / "Dockerfile", root / CHECKOUT_SCRIPT]


def propose(case: Case, lock: Lock, data: Mapping[str, bytes]) -> list[Proposal]:
    """Propose the bug's own files, with a line of the checkout script where the fix would not reach its tree."""
    folder, root = (case.origin or Path()).parent, case.root or Path()
    bug = Bug.read(folder)
    files = {
        (folder / name).relative_to(root).as_posix(): content
        for name, content in _bug_files(case, bug, lock, data).items()
    }
    codes, path = {item.code for item in case.findings}, root / CHECKOUT_SCRIPT
    script = path.read_bytes() if path.is_file() else b""
    if not (codes & {"fix_not_applied", "fix_partly_applied"} and _OF_ONE_COMMIT in script):
        return [_proposal(bug, lock, files)]
    mended = _proposal(bug, lock, files | {CHECKOUT_SCRIPT: script.replace(_OF_ONE_COMMIT, _OF_BOTH_COMMITS)})
    return [mended] if "fix_not_applied" in codes else [_proposal(bug, lock, files), mended]


def _bug_files(case: Case, bug: Bug, lock: Lock, data: Mapping[str, bytes]) -> dict[str, bytes]:
    recipe = lock.recipe
    files = {
        REQUIREMENTS: _file(*_requirements(lock.pins)),
        SETUP: _file(*map(as_one_line, _setup_commands(lock))),
    }
    if (tests := tuple(_test_lines(case, bug, recipe))) != bug.tests:
        files[RUN_TEST] = _file(*tests)
    settings = {"python_version": recipe.python} if recipe.python != bug.python else {}
    if data:
        settings["test_file"] = ";".join(dict.fromkeys((*bug.test_files, *data)))
    return files | ({BUG_INFO: _with_settings(bug.folder / BUG_INFO, settings)} if settings else {})


def _proposal(bug: Bug, lock: Lock, files: Mapping[str, bytes]) -> Proposal:
    """Return a proposal whose proof runs on the stated Python, and not on that of the harness's image."""
    amended = replace(Bug.read(bug.folder, files), image_python=None)
    remarks = [
        f"The install commands are in {SETUP}, and the pins in {REQUIREMENTS}, each after its dependencies.",
        f"The scripts ignore the stated Python, so python3 has to be Python {lock.recipe.python} when they run.",
    ]
    if CHECKOUT_SCRIPT in files:
        remarks.append(
            "The checkout script misses this fix, and now copies all that differs between the commits."
        )
    changed = (("\n".join(bug.tests), "\n".join(amended.tests)),) if amended.tests != bug.tests else ()
    return Proposal(
        files,
        case_of(amended),
        bug.setup,
        commands=amended.setup,
        test_commands=changed,
        remarks=tuple(remarks),
        replacing=True,
    )


def _file(*lines: str) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _requirements(pins: Pins) -> list[str]:
    """Return the pins with dependencies first, since each line is a pip call that would take today's otherwise."""
    needs: dict[str, list[str]] = {name: [] for name in sorted(pins.packages)}
    for entry in entries(pins.text):
        users = re.findall(r"(?m)^\s*#(?: via)?\s+([\w.-]+)\s*$", entry)
        for name in pinned_versions(entry):
            for user in needs.keys() & map(canonicalize_name, users):
                needs[user].append(name)
    try:
        ordered = list(TopologicalSorter(needs).static_order())
    except CycleError:
        ordered = sorted(needs, key=lambda name: len(needs[name]))
    ordered.sort(key=lambda name: name not in PIP_BUILD_TOOLS)
    return [f"{name}=={pins.packages[name]}" for name in ordered]


def _setup_commands(lock: Lock) -> Iterator[str]:
    # The scripts run these in their own shell, and then install the requirements again.
    yield "export PIP_NO_DEPS=1"
    if packages := list(system_commands(lock.recipe)):
        yield from packages
    # A pin that has to be built may need these steps, and the project may need that pin.
    again = f"python -m pip install {shlex.join(_requirements(lock.pins))}"
    yield from project_commands(lock, again if packages or lock.recipe.preparation else None)
    yield from phase_setup_commands(lock.recipe.tests)


def _test_lines(case: Case, bug: Bug, recipe: Recipe) -> Iterator[str]:
    """Yield the test commands without tox, which would install other versions, and without the excluded tests."""
    excluded = set(recipe.tests.excluded_tests)
    commands = case.security.without_tox or case.security.commands
    # The pass rule takes "1 failed, 1 passed" for a pass, so each test that shows the bug gets a command of its own.
    hidden = [test for item in case.findings if item.code == "pass_rule_misreads" for test in item.tests]
    if (
        hidden
        and all("::" in test for test in hidden)
        and "&&" not in commands[-1]
        and (runner := without_tests(shlex.split(commands[-1])))
    ):
        for test in hidden[:_MOST_COMMANDS]:
            yield as_one_line(
                f"{runner} {test if _PLAIN.fullmatch(test) and ' ' not in test else shlex.quote(test)}"
            )
        return
    if commands == case.security.commands and not excluded:
        yield from bug.tests
        return
    for command in commands:
        call = runner_call(command)
        if not (call and excluded & set(call.arguments)):
            yield as_one_line(
                with_exclusions(command, recipe) if call and call.tool is Tool.PYTEST else command
            )


def as_one_line(command: str) -> str:
    """Write a shell command so that it outlasts the scripts, which cut at semicolons and know no quotes."""
    if _PLAIN.fullmatch(command) and not re.match(r"\w+=", command):
        return command
    if re.search(r"[;\\\n\t*?]|  ", command):
        encoded = b64encode(f"({command})".encode()).decode()
        return f'eval eval "$(echo {encoded} | base64 -d)"'
    # All the set-up lines share one shell, while each test command has its own.
    leaves = re.search(r"\b(cd|exit)\b", command) and not runner_call(command)
    return f"eval ( {command} )" if leaves else f"eval {command}"


def _with_settings(path: Path, settings: Mapping[str, str]) -> bytes:
    """Return `bug.info` with other values, and its other lines as they are."""
    content = path.read_bytes()
    lines = [
        f'{key}="{settings[key]}"' if (key := line.partition("=")[0].strip()) in settings else line
        for line in decode(content).split("\n")
    ]
    return ("\r\n" if b"\r\n" in content else "\n").join(lines).encode()
