"""The rows of the table that no real log reaches, and the near misses that they must leave alone."""

import re
import time
from pathlib import Path

import pytest

from auditor.judging.causes import Context, classify, explain
from auditor.judging.causes.rules import RULES
from auditor.model.cause import Cause, CauseKind, Evidence

EXAMPLES = (Path(__file__).parent / "examples.txt").read_text().strip().split("\n\n")[1:]
MARK = "  <-"


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda text: re.sub(r"\W+", "-", text)[:70])
def test_example(example: str) -> None:
    heading, *marked = example.replace("@", "/env/site-packages/").split("\n")
    kind, subject, *options = heading.split()
    settings = dict(option.split("=") for option in options)
    context = Context(frozenset(settings.get("own", "").split()), python=settings.get("python"))
    row = next((row for row, line in enumerate(marked) if line.endswith(MARK)), len(marked) - 1)
    lines = [line.removesuffix(MARK) for line in marked]

    if any(line.startswith(("E  ", "tests/")) for line in lines):
        cause = explain("\n".join(lines), log="log", context=context)
    else:
        (cause,) = classify(lines, log="log", exit_code=1, context=context)

    assert cause.cause == kind
    assert (cause.subject or "-").replace(" ", "_") == subject
    assert cause.evidence == Evidence("log", row + 1, None, lines[row].strip())


def test_installed_metadata_outranks_the_table_and_the_guess_that_a_module_is_the_projects() -> None:
    context = Context(distributions={"yaml": "ruyaml", "utils": "handy"})
    for module, name in context.distributions.items():
        cause = explain(f"AttributeError: module '{module}' has no attribute 'x'", log="log", context=context)
        assert (cause.cause, cause.subject, cause.tests) == (CauseKind.UNPINNED_DEPENDENCY, name, 1)


def test_a_fixture_that_an_installed_plugin_dropped() -> None:
    context = Context(distributions={"pytest_asyncio": "pytest-asyncio"})
    cause = explain("E   fixture 'event_loop' not found", log="log", context=context)
    assert (cause.cause, cause.subject) == (CauseKind.UNPINNED_DEPENDENCY, "pytest-asyncio")


def test_a_circle_of_fixtures_is_not_blamed_on_a_plugin_that_is_installed():
    context = Context(distributions={"pytest_mock": "pytest-mock"})
    cause = explain(
        "E   recursive dependency involving fixture 'mocker' detected", log="log", context=context
    )
    assert cause.cause is CauseKind.UNKNOWN


def test_the_test_id_names_the_file() -> None:
    assert explain("MemoryError", log="log", test="a/check.py::T::test").subject == "a/check.py"


def test_an_empty_failure_has_no_evidence() -> None:
    assert explain("", log="log") == Cause(CauseKind.UNKNOWN, tests=1)


def test_evidence_is_cut_short() -> None:
    evidence = explain("OSError: " + "x" * 5000, log="log").evidence
    assert evidence and len(evidence.text) == 1000


@pytest.mark.parametrize("piece", ["a", " ", "a-", "a.", "1 ", "/", "'"])
def test_no_pattern_is_slow_on_a_long_line(piece: str) -> None:
    started = time.process_time()
    for rule in RULES:
        rule.regex.search(piece * 8000)
    assert time.process_time() - started < 2


@pytest.mark.parametrize(
    ("error", "kind", "subject"),
    [
        ("AttributeError: module 'pytest' has no attribute 'OldWarning'", "unpinned_dependency", "pytest"),
        ("ModuleNotFoundError: No module named 'trio'", "missing_test_extras", "trio"),
        ("AttributeError: module 'gate' has no attribute 'NewWarning'", "unknown", None),
        ("ModuleNotFoundError: No module named 'gate'", "unknown", None),
    ],
)
def test_a_warning_filter_whose_class_is_not_found_blames_its_package(error, kind, subject):
    frame = 'Traceback (most recent call last):\n  File "/env/site-packages/_pytest/config.py", line 1, in f\n    f()'
    words = "while parsing the following warning configuration:\n\n  ignore::a.B\n\n"
    words += f"This error occurred:\n\n{frame}\n{error}"
    context = Context(frozenset({"gate"}))
    recorded = explain(f"{frame}\npytest.UsageError: {words}", log="log", context=context)
    (logged,) = classify(f"ERROR: {words}".split("\n"), log="log", exit_code=4, context=context)
    assert {(cause.cause, cause.subject) for cause in (recorded, logged)} == {(kind, subject)}
