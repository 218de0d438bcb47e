"""From a working lock and a failing environment to the releases that are to blame.

It works backwards: find the moment at which today's failure began, run the phases just before that
moment, and if they fail in another way, look for the beginning of that failure too. One failure can
hide another that began later, so with the culprits held back it starts again from today.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from packaging.version import Version

from auditor.auditing.audit import Audit
from auditor.auditing.cells import finished
from auditor.auditing.installs import install_verbatim
from auditor.auditing.job import Job
from auditor.auditing.phases import Phases
from auditor.auditing.verdicts import Cell, judge_case
from auditor.decay.probing import Prober, State, Target
from auditor.decay.searching import first_bad, smallest
from auditor.index.view import View
from auditor.locking.recipes import name_of
from auditor.model.case import Environment
from auditor.model.decay import Bisection, Break, Culprit, constraints
from auditor.model.lock import Recipe, Versions
from auditor.model.project import Declared
from auditor.model.record import CaseRun
from auditor.model.text import count, some
from auditor.model.times import now
from auditor.model.verdict import CaseResult

_MOST_BREAKS = 12
_TRIES_IF_FLAKY = 4
_INSTANT = timedelta(microseconds=1)


def bisect_case(job: Job) -> tuple[CaseRun, CaseResult]:
    work = Audit(job)
    watched = work.run_watched()
    record = replace(work.record, bisection=bisect(work, watched))
    return record, judge_case(job.run_folder, record, work.cells)


def bisect(work: Audit, watched: Environment) -> Bisection:
    today, locked = work.cells[watched], work.locked
    if today.judgement.works:
        return Bisection(watched, f"`{watched}` works, so there is nothing to bisect.")
    if not (locked and locked.lock and locked.cell.judgement.works):
        return Bisection(
            watched, "No package is to blame that can be shown: the case has no lock that works either."
        )
    lock = locked.lock
    if watched is Environment.COMPLETED:
        return _Bisector(work.job, watched, today, lock.recipe, lock.versions, lock.pins.packages).run()
    dated = work.cells.get(Environment.DATED)
    good = dated.run.inventory.packages if dated and dated.judgement.works else lock.pins.packages
    recipe = _as_published(
        work.job, lock.recipe, {*good, *today.run.inventory.packages, *today.run.inventory.unpinned}
    )
    start = Versions(
        work.job.subject.curation.time, lock.versions.dates if not lock.versions.held_back else {}
    )
    return _Bisector(work.job, watched, today, recipe, start, {**lock.pins.packages, **good}).run()


def _as_published(job: Job, recipe: Recipe, installed: set[str]) -> Recipe:
    """The harness's commands as requirements, so that a probe need not run pip: without the test
    dependencies that the harness never installs, and without the pins that it never sees."""
    theirs = ("the harness", "project dependencies", "the project's build")
    requirements = [
        item if item.origin.startswith(theirs) else Declared(name_of(item.requirement), item.origin)
        for item in recipe.requirements
        if item.origin.startswith(theirs) or name_of(item.requirement) in installed
    ]
    building = {
        name: getattr(recipe, name)
        for name in (
            "overriding",
            "indexes",
            "preparation",
            "finishing",
            "build_variables",
            "build_flags",
            "build_setup",
        )
    }
    return Recipe(job.case.python, recipe.project, tuple(requirements), **building)


class _Bisector:
    def __init__(
        self,
        job: Job,
        watched: Environment,
        today: Cell,
        recipe: Recipe,
        start: Versions,
        good: Mapping[str, str],
    ) -> None:
        self.job, self.watched, self.today = job, watched, today
        self.end = job.services.options.today or now()
        self.start = replace(start, date=min(start.date or self.end, self.end), preferred=good)
        tools = set(today.run.inventory.unpinned) - today.run.inventory.packages.keys()
        tools -= {name_of(item.requirement) for item in recipe.requirements}
        self.prober = Prober(job, recipe, frozenset(tools))
        self.moments: set[datetime] = set()
        # The culprits of earlier rounds, which every further probe does without.
        self.held: dict[str, str] = {}

    def run(self) -> Bisection:
        breaks: list[Break] = []
        cell, doubt = self.today, ""
        while not (cell.judgement.works or doubt):
            found, doubt = self._backwards(cell, breaks)
            if not found:
                break
            breaks = sorted([*breaks, *found], key=lambda each: each.released or self.end)
            self.held = _ceilings(breaks)
            cell = self._held_back()
        mended = cell.judgement.works
        if not breaks:
            explanation = f"No package is to blame. {doubt}"
        elif mended:
            explanation = f"With {some(constraints(breaks), _MOST_BREAKS)}, `{self.watched}` works."
        else:
            explanation = (
                f"{count(len(breaks), 'break')} found, but holding them back is not enough. {doubt}".strip()
            )
        return Bisection(
            self.watched, explanation, tuple(breaks), mended, len(self.moments), self.prober.probes
        )

    def _backwards(self, cell: Cell, known: Sequence[Break]) -> tuple[list[Break], str]:
        """The breaks that led up to this failure, and the doubt that ended the search, if one did."""
        breaks: list[Break] = []
        until = self._at(self.end)
        while (target := Target.of(cell)) and len(known) + len(breaks) < _MOST_BREAKS:
            found = self._explain(target, until, [*breaks, *known])
            if isinstance(found, str):
                return breaks, found
            if any((found[0].package, found[0].first_bad) == (old.package, old.first_bad) for old in known):
                break
            breaks.insert(0, found[0])
            self.job.services.progress.notice(
                f"{self.job.case.id}: found {breaks[0].package} {breaks[0].first_bad}"
            )
            if (until := found[1]).versions.preferred:  # what came before it is the lock itself
                break
            cell = self.prober.run(until)
        return breaks, ""

    def _at(self, date: datetime, ceilings: Mapping[str, str] | None = None) -> State:
        floors = {name: floor for name, floor in self.start.dates.items() if floor > date}
        return self.prober.state(Versions(date, floors, ceilings=ceilings or self.held))

    def _explain(self, target: Target, until: State, later: Sequence[Break]) -> tuple[Break, State] | str:
        """The break and the state just before it, or the reason why there is none."""
        whole = replace(target, tests=None)
        plans = dict.fromkeys([(target, 1), (whole, 1), (target, _TRIES_IF_FLAKY)])
        reason = "The failure did not come back when it was looked for: it may be flaky."
        best: tuple[Break, State] | None = None
        for looking_for, tries in plans:
            self.prober.tries = tries
            if (best and looking_for != target) or not self.prober.shows(until, looking_for):
                continue
            if self.prober.shows(self.prober.state(self.start), looking_for):
                return f"The versions that once worked now fail in the same way ({_named(target)})."
            before, after = self._boundary(looking_for, until)
            if found := self._break(looking_for, before, after, later):
                best = found, before
                if found.confirmed:
                    break
            reason = f"The failure ({_named(target)}) does not follow any set of releases: it may be flaky."
        return best or reason

    def _boundary(self, target: Target, until: State) -> tuple[State, State]:
        """The states on either side of the release with which the failure begins."""
        before, after = self.prober.state(self.start), until
        searched: set[str] = set()
        # A package may come and go between the two ends; the ends of the narrowed span then show it.
        while names := {*before.packages, *after.packages} - searched:
            searched |= names
            first, last = before.versions.date or self.end, after.versions.date or self.end
            times = {
                each.time + _INSTANT
                for name in searched
                for each in self.prober.releases(name)
                if not each.yanked
            }
            dates = sorted(time for time in times if first < time <= last)
            self.moments.update(dates)
            # The lock may differ from what the index gave on its own date.
            dates = [*([first] if before.versions.preferred else []), *dates] or [last]
            place = first_bad(dates, lambda date: bool(self.prober.shows(self._at(date), target)))
            before, after = self._at(dates[place - 1]) if place else before, self._at(dates[place])
        return before, after

    def _with(self, versions: Mapping[str, str], date: datetime | None) -> State:
        """The lock, but for these versions and whatever they force."""
        pinned = {name: version for name, version in versions.items() if name not in self.prober.tools}
        old = {name: self.start.date or self.end for name in self.prober.tools if name not in versions}
        built_with = {
            name: each.time + _INSTANT
            for name in versions.keys() - pinned.keys()
            for each in self.prober.releases(name)
            if each.version == versions[name]
        }
        chosen = replace(self.start, date=date, dates={**old, **built_with})
        return self.prober.state(chosen, (f"{name}=={version}" for name, version in pinned.items()))

    def _break(self, target: Target, before: State, after: State, later: Sequence[Break]) -> Break | None:
        good, bad, date = self.prober.state(self.start).packages, after.packages, after.versions.date
        fresh = [name for name in bad if before.packages.get(name) != bad[name]]
        # A package that the lock lacks comes with its parent, unless it is itself what has just changed.
        moved = [
            name
            for name in bad
            if good.get(name, bad[name]) != bad[name] or (name in fresh and name in before.packages)
        ]
        moved.sort(key=lambda name: name not in fresh)
        if not after.pins:
            return None

        def fails(versions: Mapping[str, str]) -> Cell | None:
            return self.prober.shows(self._with(versions, date), target)

        names = smallest(moved, lambda chosen: bool(chosen and fails({name: bad[name] for name in chosen})))
        guilty = {name: bad[name] for name in sorted(names, key=moved.index)}
        if not guilty or not (shown := fails(guilty)):
            return None
        culprits, caveats = [], []
        for name, version in guilty.items():
            floor = before.packages.get(name) if name in fresh else good.get(name)
            releases = [
                each for each in self.prober.releases(name) if Version(each.version) <= Version(version)
            ]
            between = [each for each in releases if not floor or Version(each.version) > Version(floor)]
            usable = [each for each in between if not each.yanked]
            if not usable:  # the version went down, or is a pre-release
                culprits.append(
                    Culprit(name, floor, version, self.job.services.index.released(name, version))
                )
                continue
            place = first_bad(usable, lambda each: bool(fails({**guilty, name: each.version})))  # noqa: B023
            last_good, first = usable[place - 1].version if place else floor, usable[place].version
            culprits.append(Culprit(name, last_good, first, self.job.services.index.released(name, first)))
            hidden = [
                each.version
                for each in between[: between.index(usable[place])]
                if each.yanked and (not last_good or Version(each.version) > Version(last_good))
            ]
            if hidden:
                caveats.append(
                    f"{name} {some(hidden)} came in between and was yanked. The index does not say when, "
                    "so the case may have broken sooner, for as long as that was on offer."
                )
        main = culprits[0]
        down = main.last_good is not None and Version(main.last_good) > Version(main.first_bad)
        held = self._at(self.end, _ceilings([*later, main]))
        return Break(
            main.package,
            main.last_good,
            main.first_bad,
            main.released,
            constraint=f"{main.package}>={main.last_good}" if down else main.ceiling,
            failure=_named(target),
            evidence=next((cause.evidence for cause in shown.reader.grouped(shown.judgement.failing)), None),
            together_with=tuple(culprits[1:]),
            confirmed=not down and not self.prober.shows(held, target),
            caveats=tuple(caveats),
        )

    def _held_back(self) -> Cell:
        """All the phases, in the watched environment itself."""
        if self.watched is Environment.COMPLETED:
            return self.prober.run(self._at(self.end))
        view = View(self.job.services.options.today, ceilings=self.held)
        with install_verbatim(self.job, "held-back", view) as installed:
            return finished(Phases(self.job, "held-back", installed), self.watched, view.cutoff)


def _ceilings(culprits: Sequence[Culprit]) -> dict[str, str]:
    lowest_last = sorted(culprits, key=lambda culprit: Version(culprit.first_bad), reverse=True)
    return {culprit.package: culprit.first_bad for culprit in lowest_last}


def _named(target: Target) -> str:
    return some(list(map(str, sorted(target.symptoms))))
