"""The tests that tell the two trees apart, and how each does it."""

import re
from dataclasses import dataclass

from auditor.judging.causes import Raised, chain_of, explain
from auditor.judging.passes import Passes
from auditor.model.cause import CauseKind
from auditor.model.outcomes import Outcome, Outcomes, TestRun
from auditor.model.record import Change
from auditor.model.verdict import Flip, FlipKind

HANG_SECONDS = 30
HANG_FACTOR = 20
_OF_PACKAGES = (CauseKind.UNPINNED_DEPENDENCY, CauseKind.MISSING_TEST_EXTRAS, CauseKind.PYTHON_VERSION)

# In a test's own code, these say by themselves that it needs a name or signature which the fix brings.
_ABSENT = re.compile(
    r"(ImportError|ModuleNotFoundError):"
    r"|TypeError: \S+\(\) (got an unexpected keyword|takes (no|\d+|from) .*argument|missing \d+ required)"
    r"|AttributeError: (module '[\w.]+' has no attribute|<module .*> has no attribute|.* does not have the attribute)"
)
# These do so if the fix defines the name that they give.
_NAMED = (
    re.compile(
        r"AttributeError: (?!'(?:NoneType|str|bytes|int|bool|list|dict|tuple)' ).*has no attribute '(\w+)'"
    ),
    re.compile(r"AttributeError: (\w+)$"),
    re.compile(r"ImportError: cannot import name '(\w+)'"),
    re.compile(r"NameError: name '(\w+)' is not defined"),
    re.compile(r"TypeError: .*(?:unexpected keyword argument|multiple values for argument) '(\w+)'"),
    re.compile(r"TypeError: '(\w+)' is an invalid keyword argument"),
    re.compile(r"TypeError: .*?(\w+)\(\) (?:takes|missing \d+ required|got an unexpected|got multiple)"),
    re.compile(r"(?s)AssertionError: .*hasattr\(.*, '(\w+)'\)"),
)
_SLOW_TEST = re.compile(r"Failed: Timeout [>(]")


@dataclass(frozen=True)
class Flips:
    """`flaky` would have flipped, but not in every run. `killed` died in a way that proves nothing.
    `unfit` failed as the vulnerable tree's own tests do: that tree does not run in this environment."""

    flips: tuple[Flip, ...] = ()
    flaky: tuple[str, ...] = ()
    killed: tuple[str, ...] = ()
    unreached: tuple[str, ...] = ()
    unfit: tuple[str, ...] = ()


def hang_limit(fixed_seconds: float) -> float:
    return max(HANG_SECONDS, HANG_FACTOR * fixed_seconds)


def fails_before(before: TestRun, after: TestRun, *, xfail_fails: bool) -> bool:
    slow = before.outcome.passed and before.seconds > hang_limit(after.seconds)
    return before.outcome.failed or slow or (xfail_fails and before.outcome is Outcome.XFAILED)


def find_flips(
    pre_fix: Passes, post_fix: Passes, change: Change, *, xfail_fails: bool, baseline: Passes | None = None
) -> Flips:
    if not (pre_fix.whole and post_fix.whole):
        return Flips()
    fixed = _passed_anywhere(post_fix)
    runs = [each.outcomes for each in pre_fix.whole] + ([pre_fix.confirming] if pre_fix.confirming else [])
    unsteady = set(post_fix.unsteady)
    loading, of_packages = _environmental(baseline or Passes())
    flips, flaky, killed, unreached, unfit = [], [], [], [], []
    for test, after in fixed.items():
        seen = [run for outcomes in runs if (run := outcomes.get(test))]
        failures = [run for run in seen if fails_before(run, after, xfail_fails=xfail_fails)]
        if not seen:
            unreached.append(test)
        elif not failures:
            continue
        elif len(failures) < len(seen) or test in unsteady:
            flaky.append(test)
        elif any(map(_proves_nothing, failures)):
            killed.append(test)
        elif _ending(failures[0]) in (of_packages if failures[0].id == test else of_packages | loading):
            unfit.append(test)
        else:
            flips.append(Flip(test, _kind(test, failures[0], post_fix.whole[0].outcomes, change)))
    return Flips(tuple(flips), tuple(flaky), tuple(killed), tuple(unreached), tuple(unfit))


def _passed_anywhere(phase: Passes) -> dict[str, TestRun]:
    return {test: each.outcomes.tests[test] for each in phase.whole for test in each.outcomes.passed}


def _environmental(baseline: Passes) -> tuple[set[str], set[str]]:
    """How the vulnerable tree's own tests fail to load, and how they fail for want of the right packages."""
    runs = [each.outcomes for each in baseline.whole]
    loading = {
        _ending(run) for outcomes in runs for run in outcomes.collectors.values() if run.outcome.failed
    }
    failures = {_ending(run): run for outcomes in runs for run in outcomes.failures}
    return loading, {
        ending for ending, run in failures.items() if explain(run.detail, log="").cause in _OF_PACKAGES
    }


def _ending(run: TestRun) -> str:
    return next(map(_headline, chain_of(run.detail)), run.detail)


def _proves_nothing(run: TestRun) -> bool:
    return run.outcome is Outcome.KILLED or any(
        raised.name.endswith("MemoryError") for raised in chain_of(run.detail)
    )


def _kind(test: str, run: TestRun, fixed: Outcomes, change: Change) -> FlipKind:
    chain = chain_of(run.detail)
    if run.outcome is Outcome.CRASHED:
        return FlipKind.CRASH
    if (
        run.outcome is Outcome.CUT_OFF
        or run.outcome.passed
        or (chain and _SLOW_TEST.match(_headline(chain[0])))
    ):
        return FlipKind.HANG
    if fixed.in_tree(test) in change.stubbed_tests or (chain and _absent(chain[0], change)):
        return FlipKind.NEW_API
    return FlipKind.NEW_API if any(_needs_the_fix(raised, change) for raised in chain) else FlipKind.BEHAVIOUR


def _headline(raised: Raised) -> str:
    return f"{raised.name}: {raised.message}"


def _absent(raised: Raised, change: Change) -> bool:
    """Not where a function of the project asked for the name: importing what it is told to can be the bug."""
    calls = [frame.path for frame in raised.frames if frame.function not in ("", "<module>", "__getattr__")]
    in_project = any(f"/{path}".endswith(f"/{source}") for path in calls for source in change.source_files)
    return bool(_ABSENT.match(_headline(raised))) and not in_project


def _needs_the_fix(raised: Raised, change: Change) -> bool:
    if raised.name == "FileNotFoundError":
        return any(raised.message.rstrip("'\")").endswith(path) for path in change.added_files)
    names = (match[1] for pattern in _NAMED if (match := pattern.match(_headline(raised))))
    return any(name in change.new_names for name in names)
