"""Outcomes from a log, for runners that the recorder cannot watch and for ids that only a log has."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from auditor.judging.scopes import OTHER_NAME
from auditor.model.case import Case
from auditor.model.errors import InputError
from auditor.model.outcomes import Outcome, TestRun

PYTEST = "parse_log_pytest"
_OUTCOMES = {
    "PASSED": Outcome.PASSED,
    "XFAIL": Outcome.XFAILED,
    "SKIPPED": Outcome.SKIPPED,
    "FAILED": Outcome.FAILED,
    "ERROR": Outcome.FAILED,
}
_SUMMARY = re.compile(r"(PASSED|XFAIL|FAILED|ERROR) (\S+::.+?)(?: - .*)?")
_DESCRIBED = re.compile(r"(?m)^(\w+ \([\w.]+\))\n(.+?) \.\.\. ")
_TRACEBACK = re.compile(
    r"(?ms)^((?:[^\n]*\n){1,3})(Traceback \(most recent call last\):\n.*?)(?=^[=_-]{20,}|^_{2,} |\Z)"
)


def _parser(name: str) -> Callable[[str, None], dict[str, str]] | None:
    return (
        import_module("swebench.harness.log_parsers").PARSER_REGISTRY.get(name)
        if find_spec("swebench")
        else None
    )


def require_parser(name: str, command: str, where: Path) -> None:
    if re.search(r"\bpy\.?test\b", command) or _parser(name):
        return
    if find_spec("swebench"):
        raise InputError(
            f"{where}: the swebench package has no log parser {name!r}.", "Upgrade it, or mend `log_parser`."
        )
    raise InputError(
        f"{where}: its tests do not run under pytest.",
        "Install `auditor[swebench]`, which has their log parser.",
    )


def outcomes_in(case: Case, lines: Sequence[str]) -> list[TestRun]:
    log = "\n".join(line for line in lines if not line.startswith("[auditor] "))
    if parser := _parser(case.log_parser or PYTEST):
        statuses = parser(log, None)
    else:
        statuses = {found[2]: found[1] for line in lines if (found := _SUMMARY.fullmatch(line))}
    tracebacks = _TRACEBACK.findall(log)

    def detail(test: str) -> str:
        named = re.compile(rf"(?m)(^|[\s:]){re.escape(test)}(\s|$)")
        return next((text.strip() for heading, text in tracebacks if named.search(heading)), "")

    outcomes = {test: _OUTCOMES[status] for test, status in statuses.items() if status in _OUTCOMES}
    runs = {
        test: TestRun(test, outcome, detail=detail(test) if outcome.failed else "")
        for test, outcome in outcomes.items()
    }
    # unittest prints a test's docstring below its name, and Pythons differ in which docstrings they print.
    for name, words in _DESCRIBED.findall(log):
        if name not in runs and words in runs:
            runs[name] = replace(runs[words], id=name, detail=runs[words].detail or OTHER_NAME)
    return list(runs.values())
