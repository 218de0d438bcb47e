"""Real logs, each with the cause that was put there, and what may be put around them without changing it."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auditor.judging.causes import classify, read_lines
from auditor.model.cause import Cause, CauseKind, Evidence

FOLDER = Path(__file__).parent / "logs"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
LOGS = {name: list(read_lines([(FOLDER / f"{name}.log").read_bytes()])) for name in EXPECTED}
STAMP = "2026-12-25T10:00:00.123Z"

names = st.sampled_from(sorted(LOGS))
seeded = settings(derandomize=True, max_examples=120, deadline=None, database=None)


def causes(lines: list[str], exit_code: int | None) -> list[Cause]:
    """Without the places of the evidence, which move when lines are added."""
    found = classify(lines, log="log", exit_code=exit_code)
    return [replace(c, evidence=c.evidence and replace(c.evidence, line=0, time=None)) for c in found]


def alone(name: str) -> list[Cause]:
    return causes(LOGS[name], EXPECTED[name]["exit_code"])


def stamped(name: str) -> list[str]:
    lines = ["[auditor] $ run", *LOGS[name], f"[auditor] exit {EXPECTED[name]['exit_code']}"]
    return [f"{STAMP} {line}" for line in lines]


def as_vul4py(name: str) -> list[str]:
    return ["$ run", f"[exit {EXPECTED[name]['exit_code']}]", "STDOUT:", *LOGS[name], "STDERR:"]


def kinds(found: list[Cause]) -> list[tuple[CauseKind, str | None, int]]:
    return [(cause.cause, cause.subject, cause.tests) for cause in found]


def summary_at(name: str) -> int | None:
    return next((row for row, line in enumerate(LOGS[name]) if "= short test summary info =" in line), None)


def with_section(name: str, title: str, lines: list[str]) -> list[str]:
    log, row = LOGS[name], summary_at(name)
    return [*log[:row], f" {title} ".center(80, "="), *lines, *log[row:]]


def test_every_log_has_a_label() -> None:
    assert {path.stem for path in FOLDER.glob("*.log")} == set(EXPECTED)


@pytest.mark.parametrize("name", EXPECTED)
def test_cause_subject_and_evidence(name: str) -> None:
    """`accepted` stands in for the label where the log alone cannot show it."""
    want = EXPECTED[name]
    cause = classify(LOGS[name], log=name, exit_code=want["exit_code"])[0]
    assert (cause.cause, cause.subject) == (want.get("accepted", want["label"]), want["subject"])
    assert cause.tests == want["tests"]
    if want["line"] is None:
        assert cause.evidence is None
    elif "\x1b" in LOGS[name][want["line"] - 1]:
        assert cause.evidence and cause.evidence.line == want["line"] and "\x1b" not in cause.evidence.text
    else:
        assert cause.evidence == Evidence(
            name, want["line"], None, LOGS[name][want["line"] - 1].strip()[:1000]
        )


@seeded
@given(names, names, st.integers(0, 200), st.sampled_from([stamped, as_vul4py]))
def test_an_earlier_command_changes_nothing_wherever_it_broke_off(
    earlier: str, name: str, cut: int, frame: Callable[[str], list[str]]
) -> None:
    assert kinds(causes([*frame(earlier)[:cut], *frame(name)], None)) == kinds(alone(name))


# With no command line between them, a killed run's header cannot be told from the next quiet run's.
ended_by_themselves = names.filter(lambda name: alone(name)[0].cause not in ("crash", "timeout", "unknown"))


@seeded
@given(ended_by_themselves, names)
def test_an_earlier_run_changes_nothing(earlier: str, name: str) -> None:
    assert causes(LOGS[earlier] + LOGS[name], EXPECTED[name]["exit_code"]) == alone(name)


with_summary = st.sampled_from([name for name in sorted(LOGS) if summary_at(name)])
noise = st.one_of(
    names.map(LOGS.get),
    st.lists(st.sampled_from(sorted({line for log in LOGS.values() for line in log})), max_size=12),
)


@seeded
@given(with_summary, noise)
def test_a_warnings_summary_changes_nothing(name: str, text: list[str]) -> None:
    lines = with_section(name, "warnings summary", ["tests/test_ok.py::test_ok", *(f"  {t}" for t in text)])
    assert causes(lines, EXPECTED[name]["exit_code"]) == alone(name)


@seeded
@given(st.sampled_from(["012", "041", "044", "tb-long-bare", "tb-native-p4", "setup-error"]), names)
def test_a_passing_tests_captured_output_changes_nothing(name: str, printed: str) -> None:
    heading = [" test_ok ".center(80, "_"), " Captured stdout call ".center(80, "-")]
    lines = with_section(name, "PASSES", [*heading, *LOGS[printed]])
    assert kinds(causes(lines, 1)) == kinds(alone(name))


@seeded
@given(st.sampled_from(["001", "021", "044", "055"]), names)
def test_a_passing_tests_live_output_changes_nothing(name: str, printed: str) -> None:
    lines = [*LOGS[name][:5], *LOGS[printed], *LOGS[name][5:]]
    assert causes(lines, EXPECTED[name]["exit_code"]) == alone(name)
