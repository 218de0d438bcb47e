"""Sorts cases into the categories that every headline counts. Each case is in exactly one."""

from enum import StrEnum

from auditor.judging.oracle import WEAKENING
from auditor.model.case import Environment
from auditor.model.findings import Finding
from auditor.model.verdict import CaseResult, Diagnosis, Oracle, Verdict


class Category(StrEnum):
    WORKS_AS_PUBLISHED = "works_as_published"
    USABLE_WHEN_LOCKED = "usable_when_locked"
    WEAK = "weak"
    NOT_WORKING = "not_working"
    # Only `dated` or `completed` shows the case usable, or the harness's grader misreads tests that work.
    USABLE_AFTER_ANOTHER_CHANGE = "usable_after_another_change"
    NOT_RUN = "not_run"


def is_usable(case: CaseResult, environment: Environment) -> bool:
    verdict = case.environments.get(environment)
    return verdict is not None and verdict.oracle is Oracle.USABLE


def category_of(case: CaseResult) -> Category:
    if is_usable(case, Environment.PUBLISHED) and case.diagnosis is not Diagnosis.MISCONFIGURED:
        return Category.WORKS_AS_PUBLISHED
    if is_usable(case, Environment.LOCKED):
        return Category.USABLE_WHEN_LOCKED
    if not case.works:
        return Category.NOT_WORKING if case.environments else Category.NOT_RUN
    return Category.WEAK if weaknesses_of(case) else Category.USABLE_AFTER_ANOTHER_CHANGE


def deciding_environment(case: CaseResult) -> tuple[Environment, Verdict] | None:
    """Return the first environment that works, or else the first that ran. `locked` is first, since grades use it."""
    order = (Environment.LOCKED, Environment.PUBLISHED, Environment.COMPLETED, Environment.DATED)
    ran = [(name, case.environments[name]) for name in order if name in case.environments]
    return max(ran, key=lambda pair: pair[1].works, default=None)


def weaknesses_of(case: CaseResult) -> list[Finding]:
    """Return the findings that make the oracle of the deciding environment weak."""
    deciding = deciding_environment(case)
    return weakening(deciding[1]) if deciding else []


def weakening(verdict: Verdict) -> list[Finding]:
    """Return the findings that make a verdict's oracle weak, if it is weak."""
    return [item for item in verdict.findings if item.code in WEAKENING and verdict.oracle is Oracle.WEAK]
