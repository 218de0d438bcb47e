"""The search for a task's lock, which varies only the dates at which its installers see the index."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import timedelta

from auditor.ecosystem.task_pins import read_pins
from auditor.experiment.installs.pins import Resolution
from auditor.experiment.interface import Experiment
from auditor.model.case import Environment, Phase
from auditor.model.cause import Cause, CauseKind
from auditor.model.lock import Pins, Recipe, Versions
from auditor.model.project import Declared, RequirementKind
from auditor.model.record import Attempt
from auditor.model.times import now
from auditor.repair.candidate import NOT_ABOUT_VERSIONS, Candidate, Stage, best_of
from auditor.repair.checks import TIME_BUDGET
from auditor.repair.search import Search, SearchResult
from auditor.reports.text import cause_words

_STEPS_BACK = tuple(timedelta(days=days) for days in (90, 365, 2 * 365, 4 * 365))
# These run the installs and the tests. They are held back only when blamed, since the task's pins may need them new.
_TOOLS = {"uv", "pip", "setuptools", "wheel", "pytest", "pluggy", "iniconfig", "packaging", "pygments"}
_HOPELESS = (*NOT_ABOUT_VERSIONS, CauseKind.TIMEOUT, CauseKind.OUT_OF_MEMORY, CauseKind.NO_REWARD)


def search_for(experiment: Experiment) -> "Search | TaskSearch":
    return TaskSearch(experiment) if experiment.case.task else Search(experiment)


@dataclass
class TaskSearch:
    """Tries the index of the curation time, then today's, and then ever older releases of the task's packages."""

    experiment: Experiment
    _tried: list[Candidate] = field(default_factory=list)
    _attempts: list[Attempt] = field(default_factory=list)

    def run(self) -> SearchResult:
        deadline = time.monotonic() + TIME_BUDGET
        for description, versions in self._choices():
            candidate = self._attempt(description, versions)
            spent = len(self._tried) >= self.experiment.options.attempts or time.monotonic() > deadline
            if spent or candidate.cell.judgement.fixed_side_clean or _is_hopeless(candidate):
                break
        return SearchResult(best_of(self._tried), tuple(self._attempts), (), (), {})

    def _choices(self) -> Iterator[tuple[str, Versions]]:
        today = self.experiment.options.today or now()
        date = min(self.experiment.fetched.curation.time, today)
        yield "the index at curation time", Versions(date)
        if today - date > timedelta(days=1):
            yield "today's index", Versions(today)
        for back in _STEPS_BACK:
            taken = {name for each in self._tried if each.pins for name in each.pins.packages}
            blamed = {name for each in self._tried for name in each.blamed}
            # A package that is younger than the earlier date would vanish from the view.
            names = [
                name
                for name in sorted((taken - _TOOLS) | blamed)
                if any(
                    file.uploaded and file.uploaded < date - back
                    for file in self.experiment.index.files(name)
                )
            ]
            if names:
                versions = Versions(date, dict.fromkeys(names, date - back), tuple(names))
                yield f"its packages as they were on {date - back:%Y-%m-%d}", versions

    def _attempt(self, description: str, versions: Versions) -> Candidate:
        experiment, started = self.experiment, time.monotonic()
        label = f"attempt-{len(self._attempts) + 1}"
        experiment.progress.notice(f"{experiment.case.id} {label}: {description}")
        candidate = self._try(label, versions)
        cause, seconds = (*candidate.causes, Cause(CauseKind.NONE))[0], round(time.monotonic() - started, 1)
        python, reached = candidate.recipe.python, candidate.reached.value
        self._attempts.append(
            Attempt(description, python, versions.date, reached, candidate.works, cause, seconds)
        )
        self._tried.append(candidate)
        if candidate.failing:
            experiment.progress.notice(
                f"{experiment.case.id} {label} failed at {reached}: {cause_words(cause)}"
            )
        return candidate

    def _try(self, label: str, versions: Versions) -> Candidate:
        """See what the task installs at these versions. If it then works, run it again with just those pins."""
        experiment, case = self.experiment, self.experiment.case
        recipe = Recipe(case.python, case.project, ())
        pins = experiment.resolve(label, recipe, versions).pins
        unpinned = experiment.pinned_spec(Environment.LOCKED, recipe, versions, Resolution(None))
        with experiment.open(unpinned, label) as phases:
            for phase in (Phase.POST_FIX, Phase.PRE_FIX, Phase.SUITE) if phases.installed.ready else ():
                phases.run(phase)
            cell = phases.judge()
        recipe = replace(recipe, requirements=_requirements(pins))
        if cell.judgement.works:
            cell = experiment.run(
                experiment.pinned_spec(Environment.LOCKED, recipe, versions, Resolution(pins))
            )
        return Candidate(
            recipe, versions, pins, Stage.INSTALL if cell.run.failed_install else Stage.ALL_PHASES, cell
        )


def _is_hopeless(candidate: Candidate) -> bool:
    return all(item.cause.cause in _HOPELESS for item in candidate.failing)


def _requirements(pins: Pins | None) -> tuple[Declared, ...]:
    found = (
        Declared(pin.name, f"the task's {' and '.join(pin.parts)}", kind=RequirementKind.HARNESS)
        for pin in read_pins(pins.text if pins else "")
    )
    return tuple(dict.fromkeys(found))
