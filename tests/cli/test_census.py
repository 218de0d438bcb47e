import csv
import io
import json
import shutil
from pathlib import Path

import pytest

from tests.support import projects

OWN = "CVE-2024-1234"
HOSTILE = f"=1+1 <img src=x> [red]\x1b[2J {OWN}"
SHOWN = rf"=1+1 <img src=x> [red]\x1b[2J {OWN}"


@pytest.fixture
def corpus(tmp_path):
    _, fixed = projects.repository(tmp_path / "=r é", fix={"tests/test_a.py": f"{HOSTILE}\n"})
    text = f"Vuln ID;Repo URL;Fix Commit\r\n{OWN};=r é/;{fixed}\r\nlost;nowhere;{fixed}\r\n"
    (tmp_path / "corpus.csv").write_text(text, encoding="utf-16")
    return "corpus.csv"


def test_every_format_names_the_error_and_keeps_text_as_text(auditor, corpus):
    done = {
        form: auditor("census", "leaks", "--corpus", corpus, "--format", form)
        for form in ("table", "jsonl", "csv", "html")
    }
    assert {each.code for each in done.values()} == {2}
    assert all("is not a git repository" in each.out and "\x1b" not in each.out for each in done.values())
    assert SHOWN in done["table"].out
    assert "tests/test_a.py:1" in done["html"].out
    assert "<img" not in done["html"].out
    assert [json.loads(line)["either"] for line in done["jsonl"].out.splitlines()] == [True, None]
    good, lost = csv.DictReader(io.StringIO(done["csv"].out))
    assert (good["project"], good["own_id.either"], lost["either"]) == ("'=r é", "true", "")


def test_the_html_report_has_the_censuses_of_its_own_harness(auditor, tmp_path, corpus):
    stored = next((Path(__file__).parents[1] / "store" / "format-1").rglob("run.json"))
    run = shutil.copytree(stored.parent, tmp_path / ".auditor" / "runs" / stored.parent.name)

    def report(harness):
        (run / "run.json").write_text(json.dumps(json.loads(stored.read_text()) | {"harness": str(harness)}))
        return auditor("report", "--format", "html").out

    auditor("census", "leaks", "--corpus", corpus)
    assert "1 of 1" in auditor("census", "dates", "--corpus", corpus, "--cutoff", "mine=2025-01-01").out
    page = report(tmp_path)
    assert "Leaks in 2 cases; 1 could not be resolved" in page
    assert "After each cutoff" in page
    assert "Leaks in" not in report(tmp_path / "another")


def test_an_ambiguous_cutoff_is_refused(auditor, corpus):
    done = auditor("census", "dates", "--corpus", corpus, "--cutoff", "mine=01/02/2025")
    assert (done.code, done.out) == (2, "")
    assert "day-first or month-first" in done.err
