"""Each repair's change to a recipe, and what a candidate reads from its failure."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from auditor.declared import Declarations
from auditor.experiment.lockfile import requirements_input
from auditor.judging.failures import Failing
from auditor.model.case import Phase
from auditor.model.cause import Cause, CauseKind
from auditor.model.project import Declared
from auditor.repair.candidate import Candidate, Stage, dependents, suspects
from auditor.repair.like_cases import is_resolved_by
from auditor.repair.proven_repairs import ProvenRepairs
from auditor.repair.repairs import ci_variable, main_index, missing_packages
from auditor.repair.repairs.interface import RecipeChange
from tests.support.locks import LOCK, RECIPE


def failed(kind, *subjects, recipe=RECIPE, tracebacks=()):
    failing = [Failing("test", Cause(kind, subject), "log") for subject in subjects or [None]]
    cell = SimpleNamespace(observed=[])
    return SimpleNamespace(recipe=recipe, pins=None, failing=failing, tracebacks=tracebacks, cell=cell)


def test_no_name_is_invented():
    declarations = Declarations(spare=(Declared("odd-name==3", "docs.txt"),))
    context = SimpleNamespace(declarations=declarations, fetched=SimpleNamespace(change=None))
    candidate = failed(CauseKind.MISSING_TEST_EXTRAS, "odd_name", "yaml", "nobody_declares_this", "lib")
    (change,) = missing_packages.propose(candidate, context)
    added = change.recipe.requirements[len(RECIPE.requirements) :]
    assert [(item.requirement, item.inferred) for item in added] == [("odd-name==3", False), ("PyYAML", True)]


def test_a_check_that_ci_does_without_is_lifted_once():
    def changes(traceback, recipe=RECIPE):
        return list(
            ci_variable.after_failure(failed(CauseKind.UNKNOWN, recipe=recipe, tracebacks=[traceback]), None)
        )

    (change,) = changes("hypothesis.errors.DeadlineExceeded: Test took 300ms")
    assert change.recipe.test_variables["CI"] == "true"
    assert changes("inline_snapshot._exceptions.UsageError: snapshot value should not change") == [change]
    assert not changes("hypothesis.errors.DeadlineExceeded", change.recipe)
    assert not changes("AssertionError")


def test_what_cannot_be_reached_is_taken_from_the_main_index():
    named = (Declared("big==2.4+cpu", "a"), Declared("fork[x] @ git+https://example.invalid/fork", "a"))
    recipe = replace(RECIPE, requirements=named, indexes=("https://example.invalid",))
    (change,) = main_index.propose(failed(CauseKind.NETWORK_REQUIRED, recipe=recipe), None)
    assert (requirements_input(change.recipe).split(), change.recipe.indexes) == (["big==2.4", "fork[x]"], ())
    assert not list(main_index.propose(failed(CauseKind.NETWORK_REQUIRED, recipe=change.recipe), None))
    assert not list(main_index.propose(failed(CauseKind.BUILD_FAILURE, recipe=recipe), None))


def test_what_brought_a_package_that_does_not_build():
    hint = "hint: `inner` (v1) was included because `outer` (v2) depends on `inner`"
    pins = "a==1 \\\n    --hash=sha256:0\n    # via\n    #   -r requirements.in\n    #   b\n"
    pins += "c==1\n    # via d\ne==1\n    # via f\n"
    assert dependents(hint, pins, ["a", "c"]) == ["outer", "b", "d"]


def test_the_closest_candidate_is_mended_first_even_on_a_guess():
    far = SimpleNamespace(merit=(0,), blamed=["far"], on_the_stack=[])
    near = SimpleNamespace(merit=(1,), blamed=[], on_the_stack=["near"])
    later = SimpleNamespace(merit=(0,), blamed=["blamed"], on_the_stack=["guessed"])
    assert [name for _, name in suspects([far, near, later])] == ["near", "blamed", "guessed", "far"]


def test_a_suite_is_too_slow_only_if_passing_tests_used_up_its_time():
    def too_slow(ran, passing):
        run = SimpleNamespace(phase=Phase.SUITE, step=SimpleNamespace(timed_out=True, seconds=ran))
        outcomes = SimpleNamespace(passed=["a"], tests={"a": SimpleNamespace(seconds=passing)})
        cell = SimpleNamespace(observed=[SimpleNamespace(run=run, outcomes=outcomes)])
        return Candidate(None, None, None, Stage.SUITE, cell).too_slow(900)

    assert too_slow(900, 800)
    assert not too_slow(900, 30)
    assert not too_slow(620, 500)  # stopped early, for a test that hung


@pytest.mark.parametrize(
    ("step", "name"),
    [("set -x\n# Fetch them.\n\nmake data\nmake more", "make data"), ("set -e; make", "set -e; make")],
)
def test_a_set_up_step_is_named_by_its_first_real_command(step, name):
    before = SimpleNamespace(recipe=RECIPE, signatures=set(), versions=None)
    after = SimpleNamespace(recipe=replace(RECIPE, setup_steps=(step,)), signatures=set(), versions=None)
    (proven := ProvenRepairs()).keep(RecipeChange("setting up", after.recipe), before, after)
    assert [label for label, _ in proven.smaller(after)] == [f"doing without {name}"]


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("needs_pip", True, "pip for the project"),
        ("packages_need_pip", True, "pip for the packages"),
        ("clock", "2020-01-01", "the clock"),
    ],
)
def test_a_repair_whose_value_is_not_a_name_is_put_in_words(field, value, words):
    before = SimpleNamespace(recipe=RECIPE, signatures=set(), versions=None)
    after = SimpleNamespace(recipe=replace(RECIPE, **{field: value}), signatures=set(), versions=None)
    (proven := ProvenRepairs()).keep(RecipeChange("changing it", after.recipe), before, after)
    assert [label for label, _ in proven.smaller(after)] == [f"doing without {words}"]


@pytest.mark.parametrize(
    ("asked", "resolved"),
    [
        (["lib>=1", "pytest"], True),
        (["Lib>0.5", "lib<2", "pytest"], True),
        (["lib>=1.1", "pytest"], False),
        (["lib[speed]>=1", "pytest"], False),
        (["lib>=1"], False),
        (["lib>=1", "pytest", "other"], False),
    ],
)
def test_the_pins_of_another_lock_serve_only_the_same_packages_within_their_ranges(asked, resolved):
    recipe = replace(RECIPE, requirements=tuple(Declared(line, "setup.py") for line in asked))
    assert is_resolved_by(recipe, LOCK) is resolved
