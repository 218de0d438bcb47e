"""A repair whose own step fails is undone, so that the search can go on to what does help."""

from contextlib import contextmanager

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
