"""The search for a lock. A candidate is a hypothesis until all the phases have passed in it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from auditor.declared.requirement import admits
from auditor.ecosystem.pytest_options import deselecting_only
from auditor.experiment.installs.pins import Resolution
from auditor.experiment.interface import Experiment
from auditor.experiment.runners import runner_for
from auditor.model.case import Side
from auditor.model.errors import NoSuchPython
from auditor.model.lock import ProvenRepair, Recipe
from auditor.model.outcomes import file_of
from auditor.model.record import Attempt
from auditor.repair import versions
from auditor.repair.candidate import Candidate, Stage, best_of, closest_of
from auditor.repair.checks import Checker
from auditor.repair.choices import VersionChoices
from auditor.repair.first_recipe import read_first_recipe
from auditor.repair.like_cases import is_resolved_by
from auditor.repair.proven_repairs import ProvenRepairs
from auditor.repair.repairer import Repairer
from auditor.repair.repairs import proposals, with_lasting_repairs
from auditor.repair.repairs.interface import Occasion, RecipeChange, RepairContext
from auditor.repair.versions import VersionChoice

_MOST_RELAXATIONS = 4
_LEFT_OUT_BY_HARNESS = ("harness_deselects", "harness_leaves_out")


@dataclass(frozen=True)
class SearchResult:
    """The end of a search. `best` works, or else is the closest that the search came."""

    best: Candidate
    attempts: tuple[Attempt, ...]
    notes: tuple[str, ...]
    repairs: tuple[ProvenRepair, ...]
    harness_pins: Mapping[str, str]


class Search:
    """Varies versions, then the machine around the tests, then Python. It leaves tests out last."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment, self._checker, self._proven = experiment, Checker(experiment), ProvenRepairs()
        self._tried = self._checker.tried
        self._fixed_at = experiment.fetched.trees[Side.FIXED].time
        self._refuted: list[tuple[str, Candidate]] = []
        self._repairers: dict[str, Repairer] = {}
        self._first = self._start(experiment.case.python).context.first
        self._notes = list(self._first.declarations.notes)
        self._finished = False

    def run(self) -> SearchResult:
        self._try_pythons()
        # The tests that a quarantine clears away may have hidden other failures.
        while self._quarantine() and not self._finished:
            self._try_pythons()
        best = closest_of(self._tried)
        if best.works:
            best = self._restore_tests(self._take_precautions(self._take_repairs_away(best)))
        notes = tuple(dict.fromkeys(self._notes))
        repairs = self._proven.of(best) if best.works else ()
        return SearchResult(best, tuple(self._checker.attempts), notes, repairs, self._first.harness_pins)

    def _start(self, python: str) -> Repairer:
        """Return the repairer for a Python. A new one begins with the repairs that outlast a change of Python."""
        if python not in self._repairers:
            first = read_first_recipe(self._experiment, python)
            last = next(reversed(self._repairers.values()), None)
            recipe = with_lasting_repairs(first.recipe, last.recipe) if last else first.recipe
            context = RepairContext(self._experiment, first, self._tried)
            self._repairers[python] = Repairer(recipe, context, self._checker, self._proven, self._refuted)
        return self._repairers[python]

    def _try_pythons(self) -> None:
        """Search on the case's Python, and then on others of the fix's time."""
        stated, requires = self._experiment.case.python, self._first.metadata.requires_python
        others = versions.pythons_of_the_time(
            stated, self._fixed_at, self._first.declarations.pythons, requires
        )
        for python in [stated] * (admits(requires, stated) or not others) + others:
            try:
                repairer = self._start(python)
            except NoSuchPython as error:
                if not self._tried and python == others[-1]:
                    raise
                self._notes.append(f"Python {python} was not tried. {error}")
            else:
                self._try_versions(repairer)
            if self._finished or (self._tried and best_of(self._tried).works):
                return

    def _try_versions(self, repairer: Repairer) -> None:
        # A repair of the machine may lay bare a failure that versions do mend.
        for _ in range(2):
            for choice in VersionChoices(self._experiment, repairer.context.first, self._tried):
                self._try(repairer, choice)
                if self._finished:
                    return
            installs = best_of(self._tried, repairer.recipe.python).reached.is_installed
            if not (installs and self._vary_the_machine(repairer)) or self._finished:
                break
        for _ in range(_MOST_RELAXATIONS):
            if self._finished or not (found := next(self._relaxations(repairer), None)):
                break
            self._conclude(repairer.improve(repairer.apply(*found)))
        self._vary_the_machine(repairer)

    def _try(self, repairer: Repairer, choice: VersionChoice) -> None:
        """Try these versions, and again for as long as the failure suggests a change to the recipe."""
        recipe, python = repairer.recipe, repairer.recipe.python
        if choice.requirements:
            recipe = repairer.recipe = replace(recipe, requirements=choice.requirements)
        if choice.overriding is not None:
            recipe = repairer.recipe = replace(recipe, overriding=choice.overriding)
        if lock := choice.lock:
            recipe = repairer.recipe = replace(recipe, packages_need_pip=lock.recipe.packages_need_pip)
            if is_resolved_by(recipe, lock):
                self._checker.remember(recipe, choice.versions, Resolution(lock.pins))
        if all((old.recipe, old.versions) != (recipe, choice.versions) for old in self._tried):
            prefix = f"Python {python}, " if python != self._experiment.case.python else ""
            self._conclude(repairer.improve(repairer.attempt(prefix + choice.label, recipe, choice.versions)))

    def _vary_the_machine(self, repairer: Repairer) -> bool:
        """Try the repairs for a failure that versions do not explain, and return whether one was kept."""
        best = replace(best_of(self._tried, repairer.recipe.python), recipe=repairer.recipe)
        if self._finished:
            return False
        waited = self._checker.wait_longer(best) or best
        better = repairer.improve(waited, Occasion.VERSIONS_MAKE_NO_DIFFERENCE)
        if better is not best:
            self._conclude(better)
        self._finished |= self._checker.is_spent
        return better is not waited or waited.improves_on(best)

    def _relaxations(self, repairer: Repairer) -> Iterator[tuple[RecipeChange, Candidate]]:
        """Yield the repairs that remain once no versions are left, each with the candidate that calls for it."""
        stuck = [best := best_of(self._tried, repairer.recipe.python)]
        if not best.reached.is_installed:  # one that did not build got further than one that did not resolve
            unbuilt = (
                old for old in self._tried if old.recipe == repairer.recipe and old.reached is Stage.INSTALL
            )
            stuck = [*unbuilt, self._tried[-1]]
        for candidate in (replace(each, recipe=repairer.recipe) for each in stuck if not best.works):
            for change in proposals(Occasion.VERSIONS_EXHAUSTED, candidate, repairer.context):
                yield change, candidate

    def _quarantine(self) -> bool:
        """Try the last resort on the closest candidate, and return whether there was one to try."""
        best = closest_of(self._tried)
        repairer = self._repairers[best.recipe.python]
        if best.works or self._checker.is_spent or best.recipe.excluded != repairer.recipe.excluded:
            return False
        if change := next(proposals(Occasion.NOTHING_ELSE_HELPS, best, repairer.context), None):
            self._conclude(repairer.improve(repairer.apply(change, best)))
        return change is not None

    def _conclude(self, candidate: Candidate) -> None:
        """Decide whether the search ends with this candidate."""
        limit = self._checker.phase_timeout
        if candidate.works:
            # A harness may want the vulnerable tree's suite to pass too, as it did at the fix date.
            self._finished = (
                candidate.baseline_passes or (candidate.versions.date or self._fixed_at) <= self._fixed_at
            )
        elif candidate.too_slow(limit):
            self._notes.append(f"The suite needs more than {limit} s here. Allow it more with --timeout.")
            self._finished = True
        else:
            self._finished = self._checker.is_spent or self._checker.is_hopeless(candidate)

    def _take_repairs_away(self, best: Candidate) -> Candidate:
        """Leave out each repair without which the candidate still works."""
        seen: set[str] = set()
        while not self._checker.is_spent:
            if not (
                found := next((each for each in self._proven.smaller(best) if each[0] not in seen), None)
            ):
                break
            label, recipe = found
            seen.add(label)
            if all((old.recipe, old.versions) != (recipe, best.versions) for old in self._tried):
                candidate = self._checker.attempt(label, recipe, best.versions)
                best = candidate if candidate.works else best
        return best

    def _take_precautions(self, best: Candidate) -> Candidate:
        context = self._repairers[best.recipe.python].context
        if change := next(proposals(Occasion.WORKS, best, context), None):
            candidate = self._checker.attempt(change.label, change.recipe, best.versions)
            return candidate if candidate.works else best
        return best

    def _restore_tests(self, best: Candidate) -> Candidate:
        """Run the tests that the harness leaves out. What still fails and may not be excluded stays left out."""
        case, findings = self._experiment.case, best.cell.judgement.findings
        left_out = {test for item in findings if item.code in _LEFT_OUT_BY_HARNESS for test in item.tests}
        if not (left_out and runner_for(case.scope).takes_files):
            return best

        def leaving_out(recipe: Recipe, still: set[str]) -> Recipe:
            tests = sorted(test for test in still if "::" in test)
            return replace(
                recipe,
                security_command=deselecting_only(case.security.command, tests),
                suite_command=deselecting_only(case.suite.command, tests),
                restored_files=tuple(path for path in best.cell.run.harness_dropped if path not in still),
            )

        still: set[str] = set()
        repairer = self._repairers[best.recipe.python]
        change = RecipeChange(
            "restoring the tests that the harness leaves out", leaving_out(best.recipe, still)
        )
        while not self._checker.is_spent:
            if (candidate := self._checker.attempt(change.label, change.recipe, best.versions)).works:
                return candidate
            tests = {item.test or "" for item in candidate.failing}
            failing = {test if test in left_out else file_of(test) for test in tests} & left_out
            if repair := next((each for each in repairer.changes(candidate) if not each.tentative), None):
                change = repair
            elif failing - still:
                still |= failing
                label = "leaving out, as the harness does, those that still fail"
                change = RecipeChange(label, leaving_out(change.recipe, still))
            else:
                break
        return best
