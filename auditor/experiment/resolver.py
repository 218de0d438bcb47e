"""Turning requirements into pins. It happens in a sandbox, because resolving can run a `setup.py`."""

import shlex
from collections.abc import Sequence
from datetime import UTC, datetime

from pydantic import ValidationError

from auditor.declared import static_metadata
from auditor.ecosystem.install_steps import other_steps
from auditor.experiment.fetched_case import NamedTree
from auditor.experiment.installer import Installer
from auditor.experiment.installs.pins import Resolution
from auditor.experiment.lockfile import as_pins, requirements_input
from auditor.experiment.spec import view_of
from auditor.guest import script
from auditor.index.view import View
from auditor.model.case import Case
from auditor.model.errors import RunError
from auditor.model.lock import Recipe, Versions, after_setup
from auditor.model.project import Metadata
from auditor.model.record import Step
from auditor.store.documents import adapter

# The tools are dated too, so that the same input gives the same bytes.
_TOOLS = View(datetime(2026, 12, 24, tzinfo=UTC))
_CANNOT_START = (126, 127)
# The last pip-tools for Python 3.7 does not start with the last pip for it.
_PIP_TOOLS = ("pip-tools", "pip<23.2; python_version == '3.7'")


def read_metadata(installer: Installer, case: Case, tree: NamedTree, view: View) -> Metadata:
    """Ask a tree's build backend for its metadata. If that fails, read what its files state."""
    steps = other_steps(case.install)
    installer.put_tree(tree)
    installer.reusable = not steps.preparation
    installer.put({"backend.py": script("backend"), "metadata.json": b""})
    if not _install_tool(installer, "build").exit_code:
        paths = " ".join(map(installer.scratch, ("backend.py", "tools", "uv", "metadata.json")))
        shell = after_setup(steps.setup, _after_preparation(steps.preparation, f"{installer.python} {paths}"))
        installer.run(
            f"metadata-{case.name_of(tree.side)}",
            shell,
            view,
            variables={**steps.variables, "UV_NO_CONFIG": "1"},
        )
    try:
        return adapter(Metadata).validate_json(installer.read("metadata.json") or b"")
    except ValidationError:
        return static_metadata(tree.tree) or Metadata(case.project)


def resolve(
    installer: Installer, tree: NamedTree, recipe: Recipe, versions: Versions, resolver: str
) -> Resolution:
    """Pin a recipe's requirements with uv or pip-compile.

    Both keep the pins that they find in their output file, which is how versions are preferred.
    """
    resolver = "pip-compile" if recipe.packages_need_pip else resolver
    preferred = "".join(f"{name}=={version}\n" for name, version in sorted(versions.preferred.items()))
    installer.put(
        {
            "requirements.in": requirements_input(recipe).encode(),
            "requirements.txt": preferred.encode(),
            "overriding.txt": "".join(f"{line}\n" for line in recipe.overriding).encode(),
        }
    )
    options = ["--generate-hashes", "--no-header", "--output-file", "requirements.txt"]
    options += [f"--extra-index-url={index}" for index in recipe.indexes]
    if resolver == "uv":
        installer.put_uv()
        options += ["--quiet"]
        options += ["--override", "overriding.txt"] if recipe.overriding else []
        options += ["--index-strategy", "unsafe-best-match"] if recipe.indexes else []
        program = f"./uv pip compile --no-config --python {installer.python}"
    elif (tool := _install_tool(installer, *_PIP_TOOLS)).exit_code:
        return Resolution(None, tool)
    else:
        # With an older pip, only the verbose output names a package whose metadata could not be built.
        options += ["--verbose", "--allow-unsafe", "--strip-extras", "--cache-dir=pip-tools"]
        # The last pip-tools for Python 3.6 has no choice of resolver.
        options += [] if recipe.python == "3.6" else ["--resolver=backtracking"]
        program = f"PYTHONPATH=tools {installer.python} -m piptools compile"
    shell = f"{program} {shlex.join(options)} requirements.in"
    view, variables = view_of(versions, installer.steps.session.options.today), recipe.build_variables
    step = installer.run(resolver, shell, view, in_tree=False, variables=variables, keep_builds=True)
    if step.exit_code and (recipe.preparation or recipe.build_setup):
        # A package without a wheel may need the harness's set-up steps even to give its metadata.
        installer.put_tree(tree)
        installer.reusable = False
        prepared = _after_preparation(recipe.preparation, f"cd {installer.scratch('')} && {shell}")
        step = installer.run(resolver, after_setup(recipe.build_setup, prepared), view, variables=variables)
    if resolver == "uv" and step.exit_code in _CANNOT_START:
        remedy = f"Use an image with glibc, such as Debian's; see {installer.steps.logs.path(step.log)}."
        raise RunError("uv, which resolves and installs a lock, does not run in this image.", remedy)
    output = None if step.exit_code else installer.read("requirements.txt")
    return Resolution(
        as_pins(output.decode(errors="replace"), resolver, recipe, versions) if output else None, step
    )


def _after_preparation(steps: Sequence[str], shell: str) -> str:
    """Put the harness's set-up steps before a command. One that fails is left for the install to report."""
    return "".join(f"(\n{line}\n)\n" for line in steps) + shell


def _install_tool(installer: Installer, *requirements: str) -> Step:
    installer.put_uv()
    shell = f"./uv pip install --no-config --python {installer.python} --target tools"
    return installer.run("tools", f"{shell} {shlex.join(requirements)}", _TOOLS, in_tree=False)
