"""The search for a lock of a project that does not build."""

from contextlib import contextmanager

import pytest

from auditor.repair.repairs.pure_python import switches_in
from auditor.repair.search import Search
from tests.support import projects
from tests.support.scripted import ScriptedExperiment, scripted

NOT_CLONED = "fatal: unable to access 'https://a.example/lib.git/': Could not resolve host: a.example"
NOT_BUILT = "ERROR: Failed building wheel for gate"


class BuildsOnOlderPythons(ScriptedExperiment):
    @contextmanager
    def _install(self, spec, label, trees):
        with super()._install(spec, label, trees) as installed:
            recipe = getattr(spec.install, "recipe", None)
            if recipe and recipe.preparation:
                installed.steps.append(self._step(label, "prepare", 1, NOT_CLONED, recipe.preparation[0]))
            elif installed.image.python == self.case.python:
                installed.steps.append(self._step(label, "project", 1, NOT_BUILT))
            installed.ready &= not any(step.exit_code for step in installed.steps)
            yield installed


def test_a_submodule_that_cannot_be_fetched_does_not_stay_in_the_recipe(tmp_path):
    projects.commit(tmp_path / "harness/gate-1-repository/vendor", {"lib.c": ""})
    before = {".gitmodules": '[submodule "lib"]\npath = vendor\nurl = https://a.example/lib.git\n'}
    found = Search(BuildsOnOlderPythons(**vars(scripted(tmp_path, before=before)))).run()
    assert [each.cause.cause for each in found.attempts if "submodules" in each.step] == ["network_required"]
    assert found.best.works
    assert not found.best.recipe.preparation


class BuildsWithoutExtensions(ScriptedExperiment):
    @contextmanager
    def _install(self, spec, label, trees):
        with super()._install(spec, label, trees) as installed:
            if "GATE_NO_EXTENSIONS" not in spec.install.settings.variables:
                installed.steps.append(self._step(label, "project", 1, NOT_BUILT))
                installed.ready = False
            yield installed


@pytest.mark.parametrize(("fix", "works"), [({}, True), ({"gate.c": "int checked;\n"}, False)])
def test_extensions_that_do_not_build_are_turned_off_unless_the_fix_is_in_them(tmp_path, fix, works):
    before = {"setup.py": 'import os\npure = os.environ.get("GATE_NO_EXTENSIONS")\n', "gate.c": ""}
    found = Search(BuildsWithoutExtensions(**vars(scripted(tmp_path, before=before, fix=fix)))).run()
    assert found.best.works is works
    assert [each.subject for each in found.repairs] == ["compiled extensions"] * works
    assert ("GATE_NO_EXTENSIONS" in found.best.recipe.test_variables) is works


@pytest.mark.parametrize(
    ("line", "switches"),
    [
        ("os.getenv('PURE_PYTHON')", ["PURE_PYTHON"]),
        ('environ["DISABLE_GATE_CEXT"]', ["DISABLE_GATE_CEXT"]),
        ("'GATE_NO_SPEEDUPS' not in os.environ", ["GATE_NO_SPEEDUPS"]),
        ("os.environ.get('REQUIRE_GATE_CEXT') or os.environ.get('GATE_EXTENSION')", []),
        ("os.getenv('NO_CONTEXT') or os.getenv('PURELIB') or os.getenv('NO_EXTRAS')", []),
        ("NO_EXTENSIONS = False", []),
    ],
)
def test_only_a_variable_that_turns_extensions_off_is_set(line, switches):
    assert switches_in(line) == switches
