"""The install of exact pins, which serves `completed`, `locked` and every search."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from auditor import __version__
from auditor.declared import static_metadata
from auditor.declared.requirement import ranges_of
from auditor.ecosystem.paths import is_compiled
from auditor.ecosystem.pins import hashes
from auditor.experiment.fetched_case import NamedTree
from auditor.experiment.installer import Installer
from auditor.experiment.installs.interface import Install, InstallCommands, InstallSettings
from auditor.experiment.layouts import Layout, VenvLayout
from auditor.experiment.session import Session
from auditor.index.view import View
from auditor.model.case import Side
from auditor.model.keys import key_of
from auditor.model.lock import PIP_BUILD_TOOLS, Pins, Recipe, keeping_changes, project_install
from auditor.model.project import RequirementKind
from auditor.model.record import Step
from auditor.runtimes.interface import Snapshot
from auditor.runtimes.runtime import Runtime

# Packages are compiled once, or each phase would compile them in its own copy. Tests seldom import these.
_NOT_COMPILED = "/site-packages/(pip|setuptools|pygments/lexers|.+/tests)/"


@dataclass(frozen=True)
class Resolution:
    """The pins for a recipe, and the step that made them, if one did. `pins` is None if that step failed."""

    pins: Pins | None
    step: Step | None = None


@dataclass(frozen=True)
class PinnedInstall(Install):
    """Installs pins without resolving them again, and then the project without its dependencies."""

    recipe: Recipe
    resolution: Resolution
    # Whether many variants of the tree will be installed on these packages in this run.
    for_many_trees: bool = False
    # Whether it serves a single test run, so that compiling ahead would gain nothing.
    for_one_run: bool = False

    @property
    def layout(self) -> Layout:
        return VenvLayout(self.case.workdir)

    @property
    def settings(self) -> InstallSettings:
        recipe = self.recipe
        own_steps = bool(recipe.preparation or recipe.finishing or recipe.setup_steps)
        return InstallSettings(
            recipe.build_variables, recipe.build_setup, tree_changes_system=own_steps, check_cutoff=False
        )

    @property
    def earlier_steps(self) -> tuple[Step, ...]:
        return (self.resolution.step,) if self.resolution.step else ()

    @property
    def can_start(self) -> bool:
        return self.resolution.pins is not None

    @property
    def undated(self) -> tuple[str, ...]:
        return (*self._pins.undated, *self.recipe.indexes)

    def base(self, runtime: Runtime) -> Snapshot:
        return runtime.base(self.case.dockerfile, self.recipe.python)

    def shared_commands(self, installer: Installer) -> InstallCommands:
        venv = ("venv", f"{installer.python} -m venv --without-pip .venv")
        return [venv] if self.recipe.preparation else [venv, self._packages(installer)]

    def tree_commands(self, installer: Installer, tree: NamedTree) -> InstallCommands:
        installer.put_tree(tree)
        commands = [("prepare", line) for line in self.recipe.preparation]
        if commands:  # a preparation step may install a library that a package needs to build
            commands.append(self._packages(installer))
        commands += self._older_packages(installer, tree)
        commands += [self._project(installer), *(("finish", line) for line in self.recipe.finishing)]
        return [*commands, *(("set-up", keeping_changes(line)) for line in self.recipe.setup_steps)]

    def setup_key(self, session: Session, start: Snapshot, view: View) -> str | None:
        if self.for_many_trees:
            return key_of(self.case.id, start, self._contents, view)
        shares = self.case.alike and session.runtime.copies_at_once and not self.for_one_run
        return key_of(start, self.case.workdir, self._contents, view) if shares else None

    def update_key(self, tree: NamedTree) -> str | None:
        recipe, pins = self.recipe, self._pins
        if self.settings.tree_changes_system or pins.undated:
            return None
        # The project is not built again, so compiled code must have been built against the same packages.
        compiled = any(map(is_compiled, tree.tree.paths))
        built_with = [
            pins.packages.get(item.name) for item in recipe.requirements if item.kind is RequirementKind.BUILD
        ]
        return key_of(self._contents[0], compiled and built_with)

    def update_commands(self, installer: Installer, tree: NamedTree) -> InstallCommands:
        before, installer.installed = installer.installed, self._pins.packages
        if before is None:
            return super().update_commands(installer, tree)
        name, line = self._packages(installer)
        if extra := sorted(before.keys() - self._pins.packages.keys()):
            line = f"{installer.scratch('uv')} pip uninstall --no-config {shlex.join(extra)} && {line}"
        return [(name, line)]

    def cache_key(self, start: Snapshot, trees: Sequence[NamedTree]) -> str | None:
        if self.for_many_trees or self.for_one_run:
            return None
        files = [(each.name, each.tree.folder, sorted(each.support.items())) for each in trees]
        return key_of(__version__, start, self.case.workdir, files, self._contents)

    @property
    def _pins(self) -> Pins:
        return self.resolution.pins or Pins("", {}, "")

    @property
    def _contents(self) -> tuple[object, ...]:
        """All that decides what is installed. The pins stand for the recipe's requirements."""
        build, pins = replace(self.recipe.without_test_changes(), requirements=(), overriding=()), self._pins
        return build, sorted(pins.packages.items()), sorted(hashes(pins.text)), pins.undated

    def _packages(self, installer: Installer) -> tuple[str, str]:
        installer.put_uv()
        installer.put({"requirements.txt": self._pins.text.encode()})
        uv = f"{installer.scratch('uv')} pip install --no-config --no-deps"
        uv += " --index-strategy unsafe-best-match" if self.recipe.indexes else ""
        pinned = f"--require-hashes -r {installer.scratch('requirements.txt')}"
        line = f"{uv} {pinned}"
        if self.recipe.packages_need_pip:
            tools = [
                f"{name}=={version}"
                for name, version in self._pins.packages.items()
                if name in PIP_BUILD_TOOLS
            ]
            line = f"{uv} {shlex.join(tools)} && python -m pip install --no-compile --no-deps {pinned}"
        line += f" && {uv} {shlex.join(self._pins.undated)}" if self._pins.undated else ""
        return "packages", line if self.for_one_run else f"{line} && {_compiling(_backends(installer.trees))}"

    def _older_packages(self, installer: Installer, tree: NamedTree) -> InstallCommands:
        """Give a tree the vulnerable version of each dependency that the fix raises, unless it rules that out too."""
        older = self.recipe.vulnerable_pins if tree.name != Side.FIXED else {}
        if older and tree.side is Side.FIXED:  # a patched tree
            stated = static_metadata(tree.tree)
            ranges = ranges_of(stated.requires if stated else (), self.recipe.python)
            older = {name: version for name, version in older.items() if version in ranges.get(name, ())}
        if not older:
            return []
        installer.put_uv()
        wanted = shlex.join(f"{name}=={version}" for name, version in older.items())
        # Where they no longer install, the tests tell whether the case can do without them.
        return [("older-packages", f"{installer.scratch('uv')} pip install --no-config {wanted} || true")]

    def _project(self, installer: Installer) -> tuple[str, str]:
        # With a stated backend, pip and uv make the same calls to it, and uv starts seconds sooner.
        if None in _backends(installer.trees) or self.recipe.build_flags or self.recipe.needs_pip:
            return "project", project_install(self.recipe)
        installer.put_uv()
        options = "--no-config --no-sources --no-deps --no-build-isolation"
        return "project", f"{installer.scratch('uv')} pip install {options} -e ."


def _backends(trees: Sequence[NamedTree]) -> set[str | None]:
    """Return the build backend that each tree states, with None for a tree that states none."""
    files = (each.tree.read("pyproject.toml") or b"" for each in trees)
    found = (re.search(rb"""(?m)^build-backend\s*=\s*["'](\w+)""", file) for file in files)
    return {stated[1].decode() if stated else None for stated in found}


def _compiling(backends: set[str | None]) -> str:
    """Return a command that compiles the packages, and of pip and setuptools just what an install imports."""
    used = ["pip._internal.commands.install"] if None in backends else []
    used += ["setuptools.build_meta"] if backends & {None, "setuptools"} else []
    importing = "".join(f"python -c 'import {module}'; " for module in used)
    return f"{{ python -m compileall -qq -j 0 -x '{_NOT_COMPILED}' .venv/lib; {importing}true; }} 2>/dev/null"
