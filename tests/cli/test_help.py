"""What the command says of itself."""

from tests.support import projects


def completions(auditor, line):
    words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    done = auditor(_AUDITOR_COMPLETE="bash_complete", **words)
    return [answer.partition(",")[2] for answer in done.out.split()]


def test_no_summary_of_a_command_is_cut_short(auditor):
    summaries = auditor("--help", COLUMNS="80").out.partition("Commands:")[2].strip().splitlines()
    assert summaries
    assert [line for line in summaries if line.endswith("...")] == []


def test_case_names_are_completed_from_the_harness_that_was_typed(auditor, tmp_path):
    assert completions(auditor, "auditor bisect STAR") == ["starlette"]
    projects.workspace(tmp_path / "bench")
    projects.workspace(tmp_path / "bench", name="GHSA-$(id)")
    assert completions(auditor, "auditor audit --harness bench g") == ["GHSA-test", "gate"]
    assert completions(auditor, "auditor audit --harness absent g") == []
