from types import SimpleNamespace

from auditor.auditing.trials import suspects


def test_the_closest_candidate_is_mended_first_even_on_a_guess():
    far = SimpleNamespace(merit=(0,), blamed=["far"], on_the_stack=[])
    near = SimpleNamespace(merit=(1,), blamed=[], on_the_stack=["near"])
    later = SimpleNamespace(merit=(0,), blamed=["blamed"], on_the_stack=["guessed"])
    assert [name for _, name in suspects([far, near, later])] == ["near", "blamed", "guessed", "far"]
