"""Edits a task so that its verifier downloads nothing, and with pins, so that nothing it installs can move.

What the verifier installs is put into its image at build time, in a folder that is on no path. The verifier's own
commands stay, and find their packages there.
"""

import json
import posixpath
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from auditor.ecosystem import shell
from auditor.ecosystem.dockerfile_edits import before_first_installs, last_user, with_last_stage_named
from auditor.ecosystem.script_installs import system_packages_of, words_of
from auditor.ecosystem.task_pins import TaskPin, constraints_text, of_parts, versions_by_name
from auditor.harnesses.harbor import uv_downloads
from auditor.harnesses.task_files import TaskFiles, as_bytes
from auditor.model.task import Network, Task, TaskImage, TaskPart, TaskScript

TOOLS = "/opt/verifier"
_CONSTRAINTS_IN_IMAGE = "/opt/constraints.txt"
_APT = "apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y"
_TIDY = "rm -rf /var/lib/apt/lists/*"
_DOWNLOADERS = ("curl", "wget", "ca-certificates")


@dataclass
class Mending:
    """The edits to one task. Without `pins`, its installers are still free to choose their versions."""

    files: TaskFiles
    pins: Sequence[TaskPin] | None
    edits: dict[str, bytes] = field(default_factory=dict, init=False)
    # What the verifier used to install with apt, and its image now has.
    system_packages: list[str] = field(default_factory=list, init=False)

    def task(self) -> Task:
        """Make the edits, and return the task that has them."""
        task = self.files.task
        self._mend_solution(task.solution)
        tools = self._mend_verifier(task)
        images = {task.verifier_image.folder: task.verifier_image, task.environment.folder: task.environment}
        for image in images.values():
            self._mend_dockerfile(image, tools if image.folder == task.verifier_image.folder else None)
        # Until there are pins, even a verifier that may not use the index has to show what it would take from it.
        network = task.verifier.network
        network = Network.INDEX if network is Network.NONE and self.pins is None else network
        return replace(
            task,
            environment=self._built(task.environment),
            separate=task.separate and self._built(task.separate),
            verifier=replace(task.verifier, network=network),
            edits=self.edits,
            offline=self.pins is not None,
        )

    def _built(self, image: TaskImage) -> TaskImage:
        """Return the image without its prebuilt one, which would win over the Dockerfile."""
        has_dockerfile = image.dockerfile in self.edits or self.files.dockerfile(image)
        return replace(image, prebuilt=None, uploads=()) if has_dockerfile else image

    def _pins_of(self, *parts: TaskPart) -> list[TaskPin]:
        return of_parts(self.pins or (), parts)

    @property
    def _newest_uv(self) -> str | None:
        return next(reversed(versions_by_name(self.pins or ()).get("uv", ())), None)

    def _edit(self, name: str, before: str | None, after: str) -> None:
        if after != before:
            self.edits[name] = as_bytes(after)

    def _constraints(self, folder: str, pins: Sequence[TaskPin]) -> str:
        """Write a folder's constraints under a name that the task does not use, and return that name."""
        name = "constraints.txt"
        while self.files.read(f"{folder}/{name}") is not None:
            name = f"locked-{name}"
        self.edits[f"{folder}/{name}"] = constraints_text(pins).encode()
        return name

    def _mend_solution(self, script: TaskScript) -> None:
        for name, before in self.files.scripts(script).items():
            text = uv_downloads.from_index(before, self._newest_uv)
            if name == script.path and (pins := self._pins_of(TaskPart.SOLUTION)):
                path = f"/{script.folder}/{self._constraints(script.folder, pins)}"
                text = _with_header(text, f"export {_constraining(path)}")
            self._edit(name, before, text)

    def _mend_verifier(self, task: Task) -> "_Tools":
        """Take the downloads out of the verifier's scripts, and return what its image must have in their place."""
        before, packages = self.files.scripts(task.verifier), list[str]()

        def without_apt(command: shell.SimpleCommand) -> dict[int, str]:
            if (named := system_packages_of(command)) is None:
                return {}
            packages.extend(named)
            return dict.fromkeys(range(len(command.words)), "") | {0: "true"}

        uv = next(
            filter(None, (uv_downloads.requirement_in(each, self._newest_uv) for each in before.values())),
            None,
        )
        after = {
            name: _without_idle_lines(
                shell.edit(uv_downloads.from_folder(text, f"{TOOLS}/uv/bin"), without_apt), text
            )
            for name, text in before.items()
        }
        self.system_packages = [
            name for name in dict.fromkeys(packages) if not (uv and self._only_downloads(name, after))
        ]
        tools = _Tools(uv, _python_asked_of_uv(before.values()), self._pins_of(TaskPart.VERIFIER))
        if (lines := self._verifier_header(task, tools)) and task.verifier.path in after:
            after[task.verifier.path] = _with_header(after[task.verifier.path], *lines)
        for name, text in after.items():
            self._edit(name, before[name], text)
        return tools

    def _only_downloads(self, package: str, scripts: dict[str, str]) -> bool:
        """Return whether a package served only to download uv, since nothing else of the verifier names it."""
        verifier = self.files.task.verifier
        others = (f"{verifier.folder}/{name}" for name in verifier.files if name.endswith(".py"))
        code = (re.sub(r"(?m)^\s*#.*", "", text) for text in scripts.values())
        texts = (*code, *(self.files.text(name) or "" for name in others))
        return package in _DOWNLOADERS and not any(re.search(rf"\b{package}\b", text) for text in texts)

    def _verifier_header(self, task: Task, tools: "_Tools") -> list[str]:
        lines = [f"export UV_PYTHON_INSTALL_DIR={TOOLS}/python"] if tools.python else []
        if not tools.wheels:
            return lines
        folder, wheels = task.verifier.folder, f"{TOOLS}/wheels"
        # An image that holds the tests may not copy a constraints file. The wheels alone then hold the versions.
        if not task.has_tests_in_image:
            lines.append(f"export {_constraining(f'/{folder}/{self._constraints(folder, tools.wheels)}')}")
        return [
            "# The packages are in the image, so this needs no network.",
            f"export PIP_INDEX_URL=file://{wheels} PIP_FIND_LINKS={wheels} UV_FIND_LINKS={wheels} UV_OFFLINE=1",
            *lines,
        ]

    def _mend_dockerfile(self, image: TaskImage, tools: "_Tools | None") -> None:
        before = self.files.dockerfile(image) or f"FROM {image.prebuilt}\n"
        text = uv_downloads.from_index(before, self._newest_uv)
        part = (
            TaskPart.ENVIRONMENT
            if image.folder == self.files.task.environment.folder
            else TaskPart.VERIFIER_IMAGE
        )
        # The verifier's uv is installed by the build too, and is pinned where that is done.
        pins = [pin for pin in self._pins_of(part) if pin.name != "uv" or re.search(r"\buv\b", before)]
        copying = f"COPY {{}} {_CONSTRAINTS_IN_IMAGE}\nARG {_constraining(_CONSTRAINTS_IN_IMAGE)}"
        if pins and before_first_installs(text, "#") != text:
            text = before_first_installs(text, copying.format(self._constraints(image.folder, pins)))
        if tools:
            text = self._with_tools(text, tools)
        if text != before:
            # Harbor uploads the folder only where there is no Dockerfile.
            copied = "".join(
                f"COPY {json.dumps([name, posixpath.join(image.workdir or '.', name)])}\n"
                for name in image.uploads
            )
            self.edits[image.dockerfile] = as_bytes(text + copied)

    def _with_tools(self, text: str, tools: "_Tools") -> str:
        system, building = [], tools.commands()
        if self.system_packages:
            system.append(f"RUN {_APT} {shlex.join(self.system_packages)} && {_TIDY}")
        if tools.uv and not tools.python and "python" not in text.lower():  # uv would have downloaded one
            system.append(f"RUN command -v python3 || {{ {_APT} python3 && {_TIDY}; }}")
            self.system_packages.append("python3")
        if system and (user := last_user(text)):
            system = ["USER root", *system, f"USER {user}"]
        text = text.rstrip("\n") + "\n"
        text += (
            "".join(f"\n{line}" for line in ("# The verifier needs these.", *system, "")) if system else ""
        )
        if not building:
            return text
        # The verifier has its own environment, and may need other versions than the image's constraints allow.
        if re.search(r"\b(PIP|UV)_CONSTRAINT\b", text):
            building = ["unset PIP_CONSTRAINT UV_CONSTRAINT", *building]
        text, stage = with_last_stage_named(text, "task")
        lines = [
            "# What the verifier installs is fetched here, so that it needs no network.",
            f"FROM {stage} AS verifier-tools",
            "USER root",
            " \\\n && ".join(
                (f"RUN {{ python3 -m pip --version || {{ {_APT} python3-pip; }}; }}", *building)
            ),
            "",
            f"FROM {stage}",
            f"COPY --from=verifier-tools {TOOLS} {TOOLS}",
        ]
        return text + "".join(f"\n{line}" for line in lines) + "\n"


@dataclass(frozen=True)
class _Tools:
    """What a verifier needs in its image: a requirement of uv, the Python that it asks uv for, and its packages."""

    uv: str | None
    python: str | None
    wheels: Sequence[TaskPin]

    def commands(self) -> list[str]:
        lines, python = [], "python3"
        if self.uv:
            lines.append(f"python3 -m pip install --target {TOOLS}/uv {self.uv}")
        if self.python:
            lines.append(f'export UV_PYTHON_INSTALL_DIR={TOOLS}/python PATH="{TOOLS}/uv/bin:$PATH"')
            lines.append(
                f"mkdir -p {TOOLS} && {{ uv python find {self.python} || uv python install {self.python}; }}"
            )
            python = f'"$(uv python find --system {self.python})"'
        left = {name: list(versions) for name, versions in versions_by_name(self.wheels).items()}
        while left:  # one call to pip takes one version of a package
            pins = [f"{name}=={versions.pop()}" for name, versions in left.items()]
            lines.append(f"{python} -m pip wheel --no-deps --wheel-dir {TOOLS}/wheels {shlex.join(pins)}")
            left = {name: versions for name, versions in left.items() if versions}
        return lines


def _constraining(path: str) -> str:
    return f"PIP_CONSTRAINT={path} UV_CONSTRAINT={path}"


def _with_header(script: str, *lines: str) -> str:
    """Add lines below the comments that open a script, which may name its interpreter and carry a canary."""
    opening = re.match(r"(?:#.*\n)*", script)
    at = opening.end() if opening else 0
    return script[:at] + "".join(f"\n{line}" for line in lines) + "\n" + script[at:]


def _without_idle_lines(script: str, original: str) -> str:
    """Drop the top-level lines of which only `true` is left, unless the script had such lines of its own."""
    idle = r"(?m)^true(?: && true)*(?: *[12&]?> *(?:/dev/null|&1))* *\n"
    shorter = re.sub(idle, "", script)
    return (
        shorter
        if not re.search(idle, original) and not re.search(r"(?m)(then|else|do|[{(|&\\])\s*\ntrue", script)
        else script
    )


def _python_asked_of_uv(scripts: Iterable[str]) -> str | None:
    commands = (words_of(command) for script in scripts for command in shell.commands(script))
    lines = (" ".join(words) for words in commands if words[:1] in (["uv"], ["uvx"]))
    found = (
        re.search(r" (?:-p|--python|python pin|python install)[ =](?:python)?(3\.[\d.]+)\b", line)
        for line in lines
    )
    return next((each[1] for each in found if each), None)
