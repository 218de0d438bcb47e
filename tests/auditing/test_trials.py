from types import SimpleNamespace

from auditor.auditing.trials import Trial, Trials, suspects
from auditor.judging.failures import Failing
from auditor.model.case import Phase
from auditor.model.cause import Cause, CauseKind


def test_the_closest_candidate_is_mended_first_even_on_a_guess():
    far = SimpleNamespace(merit=(0,), blamed=["far"], on_the_stack=[])
    near = SimpleNamespace(merit=(1,), blamed=[], on_the_stack=["near"])
    later = SimpleNamespace(merit=(0,), blamed=["blamed"], on_the_stack=["guessed"])
    assert [name for _, name in suspects([far, near, later])] == ["near", "blamed", "guessed", "far"]


def tried(recipe, passed=(), failed=(), cause=CauseKind.UNKNOWN, version="1"):
    return SimpleNamespace(
        recipe=SimpleNamespace(python="3.11", name=recipe),
        pins=SimpleNamespace(packages={"lib": version}),
        cell=SimpleNamespace(outcomes=lambda _phase: SimpleNamespace(passed=passed)),
        failing=[Failing(test, Cause(cause), "log") for test in failed],
    )


def test_a_failure_is_put_down_to_chance_once_and_only_where_it_passed_with_the_same_versions():
    def by_chance(*later):
        return Trials(None, tried=[tried("first", passed=["a"]), *later]).by_chance(later[-1])

    assert by_chance(tried("next", failed=["a"])) == ("a",)
    assert not by_chance(tried("next", failed=["a"]), tried("next", failed=["a"]))
    assert not by_chance(tried("next", failed=["a", "b"]))
    assert not by_chance(tried("next", failed=["a"], version="2"))
    assert not by_chance(tried("next", failed=["a"], cause=CauseKind.MISSING_TEST_EXTRAS))


def test_a_suite_is_too_slow_only_if_passing_tests_used_up_its_time():
    def too_slow(ran, passing):
        run = SimpleNamespace(phase=Phase.SUITE, step=SimpleNamespace(timed_out=True, seconds=ran))
        outcomes = SimpleNamespace(passed=["a"], tests={"a": SimpleNamespace(seconds=passing)})
        cell = SimpleNamespace(observed=[SimpleNamespace(run=run, outcomes=outcomes)])
        return Trial(None, None, None, "suite", cell).too_slow(900)

    assert too_slow(900, 800)
    assert not too_slow(900, 30)
    assert not too_slow(620, 500)  # stopped early, for a test that hung
