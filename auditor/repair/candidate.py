"""A candidate for a lock, and what its failure says about why it does not work."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from packaging.utils import canonicalize_name

from auditor.experiment.cell import Cell
from auditor.experiment.symptoms import Symptom, symptoms
from auditor.judging.causes.installers import not_built, required_by
from auditor.judging.drift import packages_in
from auditor.judging.failures import Failing
from auditor.model.case import Phase
from auditor.model.cause import ABOUT_PYTHON, Cause, CauseKind
from auditor.model.lock import Exclusion, Pins, Recipe, Versions
from auditor.model.outcomes import Outcome, TestRun

# No choice of package versions mends a failure with one of these causes.
NOT_ABOUT_VERSIONS = (
    CauseKind.NETWORK_REQUIRED,
    CauseKind.MISSING_SYSTEM_DEPENDENCY,
    CauseKind.TIME_BOMB,
    CauseKind.NOT_A_TEST,
)


class Stage(StrEnum):
    """The checks of a candidate, in the order in which they are made. Results publish these values."""

    RESOLVE = "resolve"
    INSTALL = "install"
    EARLIER_FAILURES = "earlier failures"
    POST_FIX = "post_fix"
    PRE_FIX = "pre_fix"
    SUITE = "suite"
    ALL_PHASES = "all phases"

    @property
    def position(self) -> int:
        return list(Stage).index(self)

    @property
    def is_installed(self) -> bool:
        return self not in (Stage.RESOLVE, Stage.INSTALL)


# The earlier failures that a candidate is checked for are those of the suite.
_AS_FAR_AS = {Stage.EARLIER_FAILURES: Stage.SUITE}
_LINES_OF_A_LOG = 300


@dataclass(frozen=True)
class Signature:
    """What tells one failure from another: its test, its exception's type and origin, and what it lacks or blames."""

    test: str | None
    symptom: Symptom
    subject: str | None = None


@dataclass(frozen=True)
class Candidate:
    """A recipe and versions that have been tried. `cell` judges only the checks up to the stage `reached`."""

    recipe: Recipe
    versions: Versions
    pins: Pins | None
    reached: Stage
    cell: Cell
    # The failing tests that the rules allow a lock to leave out.
    excludable: tuple[Exclusion, ...] = ()

    @property
    def works(self) -> bool:
        return self.reached is Stage.ALL_PHASES and self.cell.judgement.works

    @property
    def baseline_passes(self) -> bool:
        """Whether the suite passes on the vulnerable tree too."""
        return not any(item.code == "vulnerable_suite_fails" for item in self.cell.judgement.findings)

    @property
    def failing(self) -> Sequence[Failing]:
        return self.cell.judgement.failing

    @property
    def failing_tests(self) -> list[str]:
        return list(dict.fromkeys(item.test for item in self.failing if item.test))

    @cached_property
    def signatures(self) -> frozenset[Signature]:
        return frozenset(
            signature
            for symptom, items in symptoms(self.cell).items()
            for signature in [Signature(item.test, symptom, item.cause.subject) for item in items]
            or [Signature(None, symptom)]
        )

    @cached_property
    def failure_text(self) -> str:
        """The tracebacks, and the end of the log of each step that failed whole. Repairs look for their signs here."""
        logs = dict.fromkeys(item.log for item in self.failing if not item.test)
        ends = (line for log in logs for line in deque(self.cell.reader.logs(log), _LINES_OF_A_LOG))
        return "\n".join((*self.tracebacks, *ends))

    @property
    def lacking(self) -> list[str]:
        """The programs, libraries and services that its failures name as missing."""
        causes = (
            item.cause for item in self.failing if item.cause.cause is CauseKind.MISSING_SYSTEM_DEPENDENCY
        )
        return list(dict.fromkeys(cause.subject for cause in causes if cause.subject))

    @property
    def is_unexplained(self) -> bool:
        return any(item.cause.cause is CauseKind.UNKNOWN for item in self.failing)

    @property
    def blames_python(self) -> bool:
        """Whether every failure is put down to Python or a Python package, which no change of the machine mends."""
        return all(item.cause.cause in ABOUT_PYTHON for item in self.failing)

    def improves_on(self, other: "Candidate") -> bool:
        """Whether it got further than the other, or as far with a failure gone and no more of them than before."""
        mine, theirs = (_AS_FAR_AS.get(each.reached, each.reached).position for each in (self, other))
        if mine != theirs:
            return mine > theirs
        blocked, was_blocked = (any(item.blocks for item in each.failing) for each in (self, other))
        no_worse = was_blocked or (not blocked and len(self.signatures) <= len(other.signatures))
        return no_worse and bool(other.signatures - self.signatures)

    @property
    def causes(self) -> tuple[Cause, ...]:
        return self.cell.causes

    @property
    def failures(self) -> list[TestRun]:
        """Every failure outside `pre_fix`, where failing is the point."""
        runs = (seen for seen in self.cell.observed if seen.run.phase is not Phase.PRE_FIX)
        return [failure for seen in runs for failure in seen.outcomes.failures]

    @property
    def tracebacks(self) -> list[str]:
        return [failure.detail for failure in self.failures]

    @property
    def blamed(self) -> list[str]:
        """The packages that the causes of its failures name."""
        blaming = (CauseKind.UNPINNED_DEPENDENCY, CauseKind.BUILD_FAILURE)
        return [
            canonicalize_name(cause.subject)
            for cause in self.causes
            if cause.cause in blaming and cause.subject
        ]

    @property
    def doubled(self) -> bool:
        """Whether pytest collected some test more than once."""
        return any(self.cell.outcomes(phase).doubled for phase in (Phase.POST_FIX, Phase.SUITE))

    @property
    def unresolvable(self) -> bool:
        """Whether the index of that date cannot meet the requirements."""
        kinds = (CauseKind.PACKAGE_UNAVAILABLE, CauseKind.RESOLUTION_CONFLICT)
        return self.reached is Stage.RESOLVE and any(cause.cause in kinds for cause in self.causes)

    @cached_property
    def _install_log(self) -> str:
        """The output of the install step that failed, on one line. It is empty if none failed."""
        step = self.cell.run.failed_install
        return " ".join(self.cell.reader.logs(step.log)) if step else ""

    @property
    def unbuildable(self) -> list[str]:
        """The packages that did not build, then those that depend on one, as uv or its pins name them."""
        if not self.cell.run.failed_install:
            return []
        names = [*self.blamed, *not_built(self._install_log)]
        return [*names, *dependents(self._install_log, self.pins.text if self.pins else "", names)]

    @property
    def dependents_of_unavailable(self) -> list[str]:
        """The packages that depend on one that the index does not have, as the installer names them."""
        return [name for package in self.cell.unavailable for name in required_by(self._install_log, package)]

    @property
    def on_the_stack(self) -> list[str]:
        """The innermost package in the traceback of each unexplained failure."""
        unexplained = {item.test for item in self.failing if item.cause.cause is CauseKind.UNKNOWN}
        failures = [
            run for phase in (Phase.POST_FIX, Phase.SUITE) for run in self.cell.outcomes(phase).failures
        ]
        stacks = (
            packages_in(run.detail, self.cell.reader.context) for run in failures if run.id in unexplained
        )
        return list(dict.fromkeys(stack[0] for stack in stacks if stack))

    def too_slow(self, limit: float) -> bool:
        """Whether the suite's time went to tests that passed, and not to one that hung."""
        return any(
            sum(seen.outcomes.tests[test].seconds for test in seen.outcomes.passed)
            > seen.run.step.seconds / 2
            for seen in self.cell.observed
            if seen.run.phase is Phase.SUITE and seen.run.step.timed_out and seen.run.step.seconds >= limit
        )

    @property
    def merit(self) -> tuple[int, ...]:
        """A key that sorts candidates by how close they came to working."""
        blocked = any(item.blocks for item in self.failing)
        return (
            self.works,
            self.works and self.baseline_passes,
            self.cell.judgement.fixed_side_clean,
            self.reached.is_installed,
            # A candidate with a quarantine has got past the failures of those without.
            sum(each.is_quarantined for each in self.recipe.excluded),
            not blocked,
            all(item.cause.cause in NOT_ABOUT_VERSIONS for item in self.failing),
            -len({item.test for item in self.failing}),
        )


def best_of(tried: Sequence[Candidate], python: str | None = None) -> Candidate:
    """Return the best candidate, on one Python or any. Of equals, it is the first that got furthest."""
    chosen = (each for each in tried if python in (None, each.recipe.python))
    return max(chosen, key=lambda each: (each.merit, each.reached.position))


def closest_of(tried: Sequence[Candidate]) -> Candidate:
    """Return the best candidate, unless it is clean only by skipping security tests that another has passed.

    That happens on a Python that lacks the feature which the fix is about, where no test can flip.
    """
    best = best_of(tried)
    if not best.cell.judgement.fixed_side_clean or best.cell.judgement.flips:
        return best
    runs = best.cell.outcomes(Phase.POST_FIX).tests.values()
    skipped = {run.id for run in runs if run.outcome is Outcome.SKIPPED}

    def passes_them(other: Candidate) -> bool:
        outcomes = other.cell.outcomes(Phase.POST_FIX)
        return not (outcomes.failures or skipped.isdisjoint(outcomes.passed))

    return best_of([each for each in tried if passes_them(each)] or tried)


def dependents(log: str, pins: str, packages: Sequence[str]) -> list[str]:
    """Return the packages that brought these in, as uv's hints or the comments of the pins name them."""
    hinted = re.findall(r"was included because `([\w.-]+)`", log)
    entries = (entry for entry in re.split(r"(?m)^(?=\w)", pins) if entry.partition("==")[0] in packages)
    return [
        *hinted,
        *(name for entry in entries for name in re.findall(r"(?m)#(?: via)? +(?!via$)(\w[\w.-]*)$", entry)),
    ]


def suspects(candidates: Sequence[Candidate]) -> list[tuple[Candidate, str]]:
    """Return the packages that may be at fault, from the best candidate down.

    Those that a cause blames come before those that an unexplained failure came out of. A guess does no harm
    here, since the phases will test it.
    """
    ranked = sorted(candidates, key=lambda each: each.merit)[::-1]  # of equals, the latest first
    return [(each, name) for each in ranked for name in (*each.blamed, *each.on_the_stack)]
