"""A run in the columns of its harness's own report."""

from auditor.model.case import Environment
from auditor.model.verdict import RunResult
from auditor.reports.text import inert


def tsv(run: RunResult) -> str:
    """A row for each case: `published` if it was run, or else the first environment that was."""
    rows = []
    for case in run.cases:
        verdict = next(filter(None, map(case.environments.get, Environment)))
        rows.append({"cve_id": case.id, "status": verdict.status, **verdict.harness_report})
    columns = list(dict.fromkeys(("cve_id", "status", *(name for row in rows for name in row))))
    lines = [columns, *([row.get(name, "") for name in columns] for row in rows)]
    return "".join("\t".join(map(_cell, line)) + "\n" for line in lines)


def _cell(text: str) -> str:
    """A spreadsheet would take some text for a formula. A negative number and a lone dash are safe."""
    text = " ".join(inert(text).replace('"', "'").split())
    formula = text.startswith(("=", "+", "@")) or (
        text.startswith("-") and text != "-" and not text[1:].isdigit()
    )
    return f"'{text}" if formula else text
