"""Exports a lock as a case file that installs it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from auditor.harnesses.interface import Proposal
from auditor.harnesses.locked_commands import package_commands
from auditor.harnesses.native.reader import FORMAT, case_of
from auditor.model.case import Case
from auditor.model.lock import Exclusion, Lock, Recipe
from auditor.model.system import PackageSource, Service
from auditor.model.times import stamp
from auditor.store.documents import adapter, read_yaml
from auditor.store.yaml_edits import with_fields


def propose(case: Case, lock: Lock, data: Mapping[str, bytes]) -> list[Proposal]:
    file, recipe, pins = case.origin or Path(), lock.recipe, f"locks/{case.id}.txt"
    document = read_yaml(file) | {"format": FORMAT, "python": recipe.python}
    document["install"] = list(package_commands(lock, f"../{pins}"))
    if recipe.system_packages:
        document["system_packages"] = [
            each.name if each.source is PackageSource.DEBIAN else f"{each.source}::{each.name}{each.versions}"
            for each in recipe.system_packages
        ]
    tests = document.setdefault("tests", {})
    command = recipe.suite_command or case.suite.command
    tests["command"] = [*case.suite.earlier, command] if case.suite.earlier else command
    tests |= {name: value for name, value in _test_fields(recipe).items() if value}
    for name in {"security", "suite"} & tests.keys():
        tests[name] = [path for path in tests[name] if path not in recipe.tests.files_left_out]
    support = {pins: lock.pins.text.encode()}
    files = {file.name: with_fields(file, document).encode(), **support}
    amended = case_of(document, file)
    return [Proposal(files, replace(amended, support={**amended.support, **support}), case.install)]


def _test_fields(recipe: Recipe) -> dict[str, Any]:
    return {
        "variables": dict(recipe.test_variables),
        "services": [
            adapter(Service).dump_python(each, mode="json", exclude_defaults=True) for each in recipe.services
        ],
        "clock": recipe.clock and stamp(recipe.clock),
        "exclusions": adapter(tuple[Exclusion, ...]).dump_python(recipe.excluded, mode="json"),
    }
