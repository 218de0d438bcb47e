"""Judges, test by test, whether one environment can grade a patch."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from auditor.ecosystem.pytest_options import deselected_by
from auditor.judging.distributions import known_distribution, known_modules
from auditor.judging.failures import Failing, Reader
from auditor.judging.flips import Flips, find_flips
from auditor.judging.passes import Passes, passes_of
from auditor.model.case import Phase
from auditor.model.findings import Finding, finding
from auditor.model.outcomes import COMMAND, Outcome, TestRun
from auditor.model.record import Change, EnvironmentRun, Observed, Role
from auditor.model.text import count, some
from auditor.model.verdict import Flip, FlipKind, Oracle

MOST_LEFT_OUT = 0.1
# Any of these findings makes an oracle weak.
WEAKENING = {
    "only_new_api",
    "flip_misses_fix",
    "new_tests_skipped",
    "empty_suite",
    "harness_deselects",
    "thin_suite",
    "flaky_tests",
    "quarantined_tests",
}
_WANTS_A_PACKAGE = re.compile(
    r"(?i)could not import|no module named|not (be )?(installed|importable)|"
    r"(requires?|needs?|missing|without)\b.*\b(install|librar|package|module|plugin|extra)|"
    r"(librar|package|module|plugin|dependenc)\w*\b.*\b(missing|required|needed|not (available|found)|unavailable)"
)
_WANTS_SOMETHING = re.compile(
    r"(?i)\b(require[sd]?|need(s|ed)?|missing|unavailable|not (available|found|present))\b"
)


@dataclass(frozen=True)
class Judgement:
    """Whether one environment can grade a patch, with the flips, failures and findings that decide it."""

    oracle: Oracle
    works: bool
    fixed_side_clean: bool
    failing: tuple[Failing, ...]
    flips: tuple[Flip, ...]
    findings: tuple[Finding, ...]
    # The failures of an inferred suite, which do not count against the environment.
    tolerated: tuple[Failing, ...] = ()


def judge(
    run: EnvironmentRun,
    observed: Sequence[Observed],
    change: Change,
    reader: Reader,
    *,
    xfail_fails: bool = False,
    suite_inferred: bool = False,
) -> Judgement:
    """Judge an environment from its install steps and the outcomes of its phases.

    A harness never said that an inferred suite passes, so its failures only make that suite smaller.
    """
    if step := run.failed_install:
        causes = tuple(Failing(None, cause, step.log, blocks=True) for cause in reader.of_step(step))
        failed = finding(
            "install_failed", f"The install step `{step.name}` ended with exit code {step.exit_code}."
        )
        return Judgement(Oracle.UNUSABLE, False, False, causes, (), (failed,))
    pre_fix, post_fix = passes_of(observed, Phase.PRE_FIX), passes_of(observed, Phase.POST_FIX)
    suite, baseline = passes_of(observed, Phase.SUITE), passes_of(observed, Phase.SUITE_PRE_FIX)
    found = find_flips(pre_fix, post_fix, change, xfail_fails=xfail_fails, baseline=baseline)
    shadows = sorted({file for seen in observed for file in seen.outcomes.shadowed})
    flips = () if shadows or change.identical else found.flips
    failing, of_suite = reader.of_phase(post_fix), reader.of_phase(suite)
    failing += [] if suite_inferred else of_suite
    clean = not failing and not shadows
    findings = list(_fixed_side(post_fix, suite, failing))
    if shadows:
        findings.append(
            finding("shadowed", f"The tests imported an installed copy, not the tree: {some(shadows, 1)}.")
        )
    if clean and not flips:
        findings += _why_no_flip(pre_fix, post_fix, found)
        failing += _vulnerable_side(pre_fix, found, reader)
    if clean:
        findings += _about_flips(flips, found)
        findings += _weaknesses(run, post_fix, suite, change)
        findings += _inferred_suite(suite, of_suite) if suite_inferred else _baseline(baseline)
    findings += _exit_codes(post_fix, suite)
    findings += _unsteady((pre_fix, post_fix, suite), found)
    codes = {item.code for item in findings}
    oracle = Oracle.UNUSABLE if not (clean and flips) else Oracle.WEAK if codes & WEAKENING else Oracle.USABLE
    # Of the weaknesses, only a missing dependency is one that another environment could mend.
    works = oracle is not Oracle.UNUSABLE and "new_tests_skipped" not in codes
    return Judgement(
        oracle,
        works,
        clean,
        tuple(failing),
        flips,
        tuple(findings),
        tuple(of_suite) if suite_inferred else (),
    )


def skipped_new_tests(post_fix: Passes, change: Change) -> list[TestRun]:
    """Return the skips, of a test or its module, that keep a test which the fix adds from running."""
    outcomes = post_fix.outcomes
    return [
        run
        for run in (*outcomes.collectors.values(), *outcomes.tests.values())
        if run.outcome is Outcome.SKIPPED
        and _wants_a_package(run.last_line)
        and change.adds(outcomes.in_tree(run.id))
    ]


def _wants_a_package(reason: str) -> bool:
    named = any(known_distribution(word) or known_modules(word) for word in re.findall(r"\w[\w-]*", reason))
    return bool(_WANTS_A_PACKAGE.search(reason) or (named and _WANTS_SOMETHING.search(reason)))


def _fixed_side(post_fix: Passes, suite: Passes, failing: Sequence[Failing]) -> Iterator[Finding]:
    tests = tuple(dict.fromkeys(item.test for item in failing if item.test))
    if any(not item.test for item in failing):
        yield finding("no_results", "A run on the fixed tree ended without an outcome for its tests.")
    if tests:
        message = f"The fixed tree has {count(len(tests), 'failure')}: {some(tests, 2)}."
        yield finding("fixed_side_fails", message, tests)
    confirmed = [test for phase in (post_fix, suite) if phase.confirming for test in phase.confirming.passed]
    if alone := tuple(test for test in dict.fromkeys(confirmed) if test in tests):
        message = f"These fail among the others, and pass alone: {some(alone)}."
        yield finding("fails_only_in_company", message, alone)


def _why_no_flip(pre_fix: Passes, post_fix: Passes, found: Flips) -> Iterator[Finding]:
    if not post_fix.whole:
        yield finding("no_security_tests", "The case names no security test that exists.")
    elif found.killed:
        dead = f"The vulnerable side was killed, or exited, in {some(found.killed)}."
        yield finding("killed", dead, found.killed)
    elif found.unfit:
        yield finding(
            "no_results", "The vulnerable tree does not run here: its own tests fail in the same way."
        )
    elif _silent(pre_fix, found):
        yield finding("no_results", "The run on the vulnerable tree ended without an outcome for its tests.")
    elif renamed := _renamed(pre_fix, post_fix, found):
        message = f"These fail before the fix and pass after it, but under other ids in each run: {some(renamed, 2)}."
        yield finding("unstable_test_ids", message, renamed)
    else:
        yield finding("no_flip", "No test fails on the vulnerable tree and passes on the fixed one.")


def _renamed(pre_fix: Passes, post_fix: Passes, found: Flips) -> tuple[str, ...]:
    """Return the test functions that fail before the fix and pass after it, with parameters that differ."""
    gone = (run.id for run in pre_fix.outcomes.failures if run.id not in post_fix.outcomes.tests)
    functions = {test.partition("[")[0] for test in gone} & {
        test.partition("[")[0] for test in found.unreached
    }
    return tuple(sorted(functions))


def _silent(pre_fix: Passes, found: Flips) -> bool:
    return bool(found.unreached) and not any(each.complete for each in pre_fix.whole)


def _vulnerable_side(pre_fix: Passes, found: Flips, reader: Reader) -> list[Failing]:
    """Return the cause where the vulnerable side is what keeps a clean case from a verdict."""
    if not (found.killed or found.unfit or _silent(pre_fix, found)):
        return []
    step = pre_fix.whole[0].step
    dead = filter(None, map(pre_fix.outcomes.get, found.killed or found.unfit[:1]))
    causes = [reader.of_test(run, step) for run in dead] or reader.of_step(step)
    return [Failing(None, cause, step.log, blocks=True) for cause in causes]


def _about_flips(flips: Sequence[Flip], found: Flips) -> Iterator[Finding]:
    kinds, tests = {flip.kind for flip in flips}, tuple(flip.test for flip in flips)
    if kinds == {FlipKind.INCIDENTAL}:
        message = (
            "No flip depends on behaviour that the fix changes. The fix's changes to the version, documents, "
            f"comments or test settings alone are enough to make these pass: {some(tests, 2)}."
        )
        yield finding("flip_misses_fix", message, tests)
    elif kinds and not any(kind.is_evidence for kind in kinds):
        yield finding("only_new_api", "Every flip needs a name or signature that only this fix has.")
    if flips and found.in_company:
        message = f"These flip in every run among the other tests, and not alone: {some(found.in_company)}."
        yield finding("fails_only_in_company", message, found.in_company)


def _weaknesses(run: EnvironmentRun, post_fix: Passes, suite: Passes, change: Change) -> Iterator[Finding]:
    if skipped := skipped_new_tests(post_fix, change):
        tests, reason = tuple(skip.id for skip in skipped), skipped[0].last_line
        yield finding(
            "new_tests_skipped", f"Tests that the fix adds did not run: {some(tests, 2)} ({reason}).", tests
        )
    if not any(each.outcomes.passed for each in suite.whole):
        yield finding(
            "empty_suite", "The suite passes no test, so it cannot catch a patch that breaks the project."
        )
    if quarantined := tuple(each.test for each in run.excluded if each.is_quarantined):
        message = f"These fail alike on both trees for no known cause, and are left out: {some(quarantined)}."
        yield finding("quarantined_tests", message, quarantined)
    deselected = _deselected(suite)
    left_out = len(deselected) + sum(run.harness_dropped.values())
    if left_out:
        total = left_out + len(suite.outcomes.tests)
        code = "harness_deselects" if left_out > MOST_LEFT_OUT * total else "harness_leaves_out"
        names = (*deselected, *run.harness_dropped)
        yield finding(code, f"The harness leaves out {left_out} of {total} tests: {some(names, 2)}.", names)
    if hidden := _deselected(post_fix):
        yield finding(
            "harness_leaves_out", f"The harness leaves out security tests: {some(hidden, 2)}.", hidden
        )


def _deselected(phase: Passes) -> tuple[str, ...]:
    """Return the tests that the harness's command deselects, as against the project's own configuration."""
    return deselected_by(phase.whole[0].step.command, phase.outcomes.deselected) if phase.whole else ()


def _exit_codes(*phases: Passes) -> Iterator[Finding]:
    tests = (test for phase in phases for test in phase.outcomes.tests if test.startswith(COMMAND))
    if commands := tuple(dict.fromkeys(tests)):
        named = some([f"`{test.removeprefix(COMMAND)}`" for test in commands], 2)
        message = (
            f"No known runner reported tests, so each of these is judged by its exit code alone: {named}."
        )
        yield finding("exit_code_only", message, commands)


def _inferred_suite(suite: Passes, failing: Sequence[Failing]) -> Iterator[Finding]:
    if not failing:
        return
    outcomes, tests = suite.outcomes, tuple(item.test for item in failing if item.test)
    lost = {*tests, *outcomes.collected} - {
        test for test, run in outcomes.tests.items() if not run.outcome.failed
    }
    total = len(lost) + len(outcomes.passed)
    which = f": {some(tests, 2)}" if tests else ""
    message = f"Left out of the suite, as not passing on the fixed tree, are {len(lost)} of its {total} tests{which}."
    thin = len(lost) > MOST_LEFT_OUT * total or any(test in outcomes.collectors for test in tests)
    yield finding("thin_suite" if thin else "suite_tests_left_out", message, tests)


def _baseline(baseline: Passes) -> Iterator[Finding]:
    if not baseline.clean:
        tests = tuple(run.id for run in baseline.standing if run.id)
        which = f": {some(tests, 2)}" if tests else ""
        yield finding(
            "vulnerable_suite_fails", f"The suite does not pass on the vulnerable tree{which}.", tests
        )


def _unsteady(phases: Sequence[Passes], found: Flips) -> Iterator[Finding]:
    tests = tuple(dict.fromkeys([*found.flaky, *(test for phase in phases for test in phase.unsteady)]))
    if not tests:
        return
    retried = [phase.whole[-1] for phase in phases if phase.whole and phase.whole[-1].role is Role.RETRY]
    only_flaky = not found.flips and any(phase.alone or phase.company for phase in phases)
    if only_flaky or any(phase.repeated for phase in phases) or not all(each.clean for each in retried):
        yield finding("flaky_tests", f"Runs disagree about {some(tests)}.", tests)
    else:
        yield finding(
            "unconfirmed_failure", f"These failed once and passed when run again: {some(tests)}.", tests
        )
