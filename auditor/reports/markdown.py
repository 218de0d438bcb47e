"""Writes a run as Markdown, for a job summary or an issue."""

from collections.abc import Iterator

from auditor.model.verdict import CaseResult, Diagnosis, RunResult
from auditor.reports import answers, decay_text, strength_text
from auditor.reports import text as words
from auditor.reports.legend import legend
from auditor.reports.markup import block, code, escaped, table
from auditor.reports.next_steps import next_commands


def markdown(run: RunResult) -> str:
    return "\n\n".join(_run(run)) + "\n"


def _run(run: RunResult) -> Iterator[str]:
    yield f"# auditor {escaped(run.run.command)}, run {escaped(run.run_id)}"
    if night := decay_text.night_headline(run):
        yield f"**{escaped(night)}**"
    yield " ".join((f"**{answers.headline(run)}**", *answers.caveats(run)))
    if diagnoses := answers.diagnoses(run):
        yield diagnoses
    if run.errors:
        yield "\n".join(
            f"- **No verdict** on {code(error.id)}: {escaped(words.error_words(run, error))}"
            for error in run.errors
        )
    cases = words.urgent_first(run.cases)
    names = words.environments_in(run)
    nights = ["Night"] if night else []
    rows = [
        [
            code(case.id),
            escaped(case.project),
            *(escaped(words.cell_words(case.environments.get(name))) for name in names),
            escaped(case.diagnosis or ""),
            *(escaped(decay_text.night_words(case.night)) if case.night else "" for _ in nights),
        ]
        for case in cases
    ]
    yield table(["Case", "Project", *names, "Diagnosis", *nights], rows)
    yield "\n".join(f"- {code(term)}: {meaning}" for _, term, meaning in legend(run))
    yield escaped(words.provenance_words(run))
    for case in cases:
        if case.diagnosis is not Diagnosis.HEALTHY or any(
            found.excluded or found.findings for found in case.environments.values()
        ):
            yield from _case(run, case)


def _case(run: RunResult, case: CaseResult) -> Iterator[str]:
    yield f"## {escaped(case.id)} ({escaped(case.project)})"
    yield escaped(f"{answers.answer(case)} {case.explanation}")
    if case.bisection:
        breaks = [f"- {escaped(decay_text.break_words(found))}" for found in case.bisection.breaks]
        yield "\n".join(breaks) or escaped(case.bisection.explanation)
        if fixes := decay_text.constraints(case):
            yield "Add:"
            yield block(fixes)
    lines = []
    for name, verdict in case.environments.items():
        lines.append(f"- **{name}**: {escaped(words.cause_or_flips(verdict))}")
        if evidence := verdict.cause.evidence:
            lines.append(f"  - {code(evidence.text[:300])} at {code(f'{evidence.log}:{evidence.line}')}")
        lines += [
            f"  - excludes {code(item.test)}: {item.cause}, {code(item.reason)}" for item in verdict.excluded
        ]
        lines += [f"  - {escaped(item.message)}" for item in words.own_findings(case, verdict)]
    if case.strength:
        lines.append(f"- Strength: {strength_text.summary_words(case.strength)}")
        lines += [f"  - {escaped(strength_text.survivor_words(each))}" for each in case.strength.survivors]
    if case.drift:
        moved = ", ".join(f"{item.package} {item.locked} to {item.unpinned}" for item in case.drift)
        lines.append(f"- Drift: {escaped(moved)}")
    lines += [f"- {escaped(item.message)}" for item in words.shared_findings(case)]
    lines += [f"- To {reason}: {code(command)}" for command, reason in next_commands(run, case)]
    yield "\n".join(lines)
