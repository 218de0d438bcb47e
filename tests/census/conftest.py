import json

import pytest
from click.testing import CliRunner

from auditor.cli import cli


@pytest.fixture
def census(tmp_path, monkeypatch):
    """The command's JSON, with the cases by id. In this process, as most of a run is spent starting."""
    monkeypatch.setenv("AUDITOR_CACHE", str(tmp_path / "cache"))

    def run(*arguments):
        words = ["census", *map(str, arguments), "--json", "--out", str(tmp_path / "out")]
        done = CliRunner().invoke(cli, words, catch_exceptions=False, standalone_mode=False)
        whole = json.loads(done.stdout)
        return whole | {"code": done.return_value, "cases": {case["id"]: case for case in whole["cases"]}}

    return run


@pytest.fixture
def corpus(tmp_path):
    def write(*rows):
        lines = [("vuln_id", "repo_url", "fix_commit"), *rows]
        (tmp_path / "corpus.csv").write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
        return tmp_path / "corpus.csv"

    return write
