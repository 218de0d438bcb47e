import pytest

from tests.support.projects import commit, git


@pytest.fixture
def merged(tmp_path):
    """Written in 2023, and merged in the last hour of 2024 by its author's clock."""
    folder = tmp_path / "r"
    commit(folder, {"a": "0"}, date="2020-01-01T00:00:00Z")
    git(folder, "checkout", "-qb", "fix")
    commit(folder, {"a": "1"}, date="2023-05-01T00:00:00Z")
    commit(folder, {"a": "2"}, date="2024-05-01T00:00:00Z")
    git(folder, "checkout", "-q", "main")
    commit(folder, {"b": "1"}, date="2021-01-01T00:00:00Z")
    git(folder, "merge", "-q", "--no-edit", "fix", date="2024-12-31T23:30:00-05:00")
    return folder


def test_a_merge_is_dated_by_its_commit_and_by_its_branch(merged, census, corpus):
    cutoffs = ("--cutoff", "a=b model=1 Jan 2024", "--cutoff", "2999-01-01")
    result = census(
        "dates", "--corpus", corpus(("merge", merged, "main"), ("plain", merged, "fix")), *cutoffs
    )
    case, summary = result["cases"]["merge"], result["summary"]
    assert (case["committed_at"], case["authored_at"]) == ("2025-01-01T04:30:00Z", "2023-05-01T00:00:00Z")
    assert summary["years"]["committed"] == {"2024": 1, "2025": 1}
    assert [(each["name"], each["committed"], each["authored"]) for each in summary["cutoffs"]] == [
        ("a=b model", 2, 1),
        ("2999-01-01", 0, 0),
    ]


def test_a_shallow_clone_does_not_say_when_a_merge_was_written(tmp_path, merged, census, corpus):
    git(tmp_path, "clone", "-q", "--depth=2", merged.as_uri(), "shallow")
    case = census("dates", "--corpus", corpus(("merge", "shallow", "main")))["cases"]["merge"]
    assert (case["committed_at"], case["authored_at"]) == ("2025-01-01T04:30:00Z", None)
    assert "shallow" in case["note"]
