"""Against git's own server, reached as over ssh."""

import shutil

import pytest

from auditor.store import git as ours
from tests.support import projects
from tests.support.projects import commit, git

OWN = "CVE-2024-1234"


@pytest.fixture
def address(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_SSH_COMMAND", "sh -c 'eval \"$2\"' ssh")
    monkeypatch.setenv("GIT_SSH_VARIANT", "simple")
    commit(tmp_path / "r", {"history.txt": "long gone"})
    projects.repository(tmp_path / "r", {"history.txt": None, "NEWS": OWN}, {"tests/test_a.py": f"# {OWN}\n"})
    for setting in ("allowFilter", "allowAnySHA1InWant"):
        git(tmp_path / "r", "config", f"uploadpack.{setting}", "true")
    return f"example.invalid:{tmp_path / 'r'}"


def test_only_what_is_read_is_fetched_and_only_once(tmp_path, address, census, corpus):
    origin = tmp_path / "r"
    file = corpus((OWN, address, git(origin, "rev-parse", "HEAD")))
    names = git(origin, "rev-parse", "HEAD~2:history.txt", "HEAD:NEWS", "HEAD:tests/test_a.py").split()
    assert census("dates", "--corpus", file)["code"] == 0
    (clone,) = (tmp_path / "cache" / "repositories").glob("*-partial")
    assert ours.missing(clone, names) == names
    census("leaks", "--corpus", file, "--published-only")
    assert ours.missing(clone, names) == names[:2]
    whole = census("leaks", "--corpus", file)["cases"]
    assert ours.missing(clone, names) == names[:1]
    assert (whole[OWN]["test_lines"], whole[OWN]["own_id_in_tree"], whole[OWN]["fix_in_git"]) == (True,) * 3
    assert "example.invalid" not in (clone / "config").read_text()
    shutil.rmtree(origin)
    assert census("leaks", "--corpus", file)["cases"] == whole


def test_newer_commits_are_fetched_and_a_lost_server_is_an_error(tmp_path, address, census, corpus):
    origin = tmp_path / "r"
    old = git(origin, "rev-parse", "HEAD")
    census("dates", "--corpus", corpus((OWN, address, old)))
    newer = commit(origin, {"tests/test_b.py": f"# {OWN}\n"})
    aside = commit(origin, {"tests/test_c.py": "\n"})
    git(origin, "reset", "-q", "--hard", newer)
    cases = census("leaks", "--corpus", corpus(("newer", address, newer), ("aside", address, aside)))["cases"]
    assert [(case["either"], case["fix_in_git"]) for case in cases.values()] == [(True, True), (False, False)]
    shutil.rmtree(origin)
    lost = census("leaks", "--corpus", corpus((OWN, address, old)))
    assert (lost["code"], lost["cases"][OWN]["either"]) == (3, None)
    assert "Could not fetch" in lost["errors"][0]["message"]
