"""The plain answers with which every report opens: one for a case, and a headline for a run."""

from collections import Counter
from collections.abc import Iterator

from auditor.judging.categories import Category, category_of, deciding_environment, weakening, weaknesses_of
from auditor.model.case import Environment
from auditor.model.cause import CauseKind
from auditor.model.text import count
from auditor.model.verdict import CaseResult, Oracle, RunResult, Verdict
from auditor.reports.decay_text import diagnosis_counts
from auditor.reports.legend import CAUSES
from auditor.reports.text import spoken

_ALWAYS_COUNTED = (
    Category.WORKS_AS_PUBLISHED,
    Category.USABLE_WHEN_LOCKED,
    Category.WEAK,
    Category.NOT_WORKING,
)


def category_counts(run: RunResult) -> dict[str, int]:
    """Count the cases of each category. The four main ones are given even if they are empty."""
    counts = Counter(map(category_of, run.cases))
    found = {spoken(each): counts[each] for each in Category if counts[each] or each in _ALWAYS_COUNTED}
    return found | ({"with no verdict": len(run.errors)} if run.errors else {})


def headline(run: RunResult) -> str:
    counts = category_counts(run)
    each = ", ".join(f"{number} {name}" for name, number in counts.items())
    if counts[spoken(Category.WORKS_AS_PUBLISHED)] != 1:
        each = each.replace("works", "work")
    return f"{count(sum(counts.values()), 'case')}: {each}."


def caveats(run: RunResult) -> Iterator[str]:
    """Yield what a reader has to know so as not to misread the headline."""
    categories = [(case, category_of(case)) for case in run.cases if case.environments]
    if missing := sum(Environment.PUBLISHED not in case.environments for case, _ in categories):
        yield f"`published` was not run for {count(missing, 'case')}, which may work as published too."
    if missing := sum(
        Environment.LOCKED not in case.environments and not case.attempts
        for case, category in categories
        if category is not Category.WORKS_AS_PUBLISHED
    ):
        yield f"`locked` was not run for {count(missing, 'case')}, which a lock may yet make usable."
    if quarantined := sum(
        any(item.code == "quarantined_tests" for item in weaknesses_of(case))
        for case, category in categories
        if category is Category.WEAK
    ):
        yield f"Tests that fail for no known cause are left out of {count(quarantined, 'weak case')}."


def diagnoses(run: RunResult) -> str:
    """Count the cases by diagnosis, or return nothing if none has one."""
    if not any(case.diagnosis for case in run.cases):
        return ""
    counts = (f"{number} {name}" for name, number in diagnosis_counts(run.cases).items() if number)
    return f"By diagnosis: {', '.join(counts)}."


def answer(case: CaseResult) -> str:
    """Return in a few plain sentences whether a case can grade a patch, and why not."""
    return " ".join((*_standing(case), *_culprits(case)))


def _standing(case: CaseResult) -> Iterator[str]:
    category, published = category_of(case), case.environments.get(Environment.PUBLISHED)
    if not (deciding := deciding_environment(case)):
        yield "This case could not be run here, so nothing is known about it."
        return
    name, verdict = deciding
    if category is Category.WORKS_AS_PUBLISHED:
        yield "This case works as published: its tests can grade a patch."
    elif category is Category.NOT_WORKING:
        yield f"This case cannot grade a patch. In `{name}`, it fails because {failure_words(verdict)}."
    elif category is Category.WEAK:
        weakness = weaknesses_of(case)[0]
        alike = (
            published and published.works and weakness.code in {each.code for each in weakening(published)}
        )
        where = "as published" if alike else f"in `{name}`"
        yield f"This case works {where}, but it is weak: its tests may misjudge a patch."
        yield f"{weakness.message} {weakness.remedy}"
        if published and not alike:
            yield _as_published(published)
    else:
        where = "when locked" if name is Environment.LOCKED else f"in `{name}`"
        yield f"This case can grade a patch {where}."
        if published:
            yield _as_published(published)


def _as_published(verdict: Verdict) -> str:
    """Say why the published environment is not the one that the answer is about."""
    if not verdict.works:
        return f"As published it cannot grade one, because {failure_words(verdict)}."
    if verdict.oracle is Oracle.WEAK:
        return " ".join(("As published it is weak.", *(item.message for item in weakening(verdict)[:1])))
    return "The harness's own grader misreads its results."


def failure_words(verdict: Verdict) -> str:
    """Return why an environment does not work, as a clause that can follow the word "because"."""
    if verdict.cause.cause is not CauseKind.NONE:
        return CAUSES[verdict.cause.cause] + (f" ({verdict.cause.subject})" if verdict.cause.subject else "")
    if verdict.found("new_tests_skipped"):
        return "the tests of the fix are skipped, since a package is missing"
    if verdict.flips:
        return "its tests do not run clean with the fix"
    return "no test fails before the fix and passes after it"


def _culprits(case: CaseResult) -> Iterator[str]:
    for found in case.bisection.breaks if case.bisection else ():
        releases = " together with ".join(
            f"{each.package} {each.first_bad}" for each in (found, *found.together_with)
        )
        yield f"{'It is' if found.confirmed else 'It may be'} broken by the release of {releases}."
