"""Shows a run in a terminal. Everything goes through `Text`, so nothing in it is read as markup."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from packaging.utils import canonicalize_name
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from auditor.model.case import Environment
from auditor.model.cause import CauseKind, Evidence
from auditor.model.findings import Finding
from auditor.model.project import Declared
from auditor.model.record import Attempt
from auditor.model.text import count, some
from auditor.model.times import stamp
from auditor.model.verdict import CaseResult, Oracle, RunResult, Verdict
from auditor.reports import answers, decay_text, strength_text
from auditor.reports import text as words
from auditor.reports.inert import inert
from auditor.reports.legend import legend
from auditor.reports.next_steps import next_commands, next_for_run

_STYLES = {Oracle.USABLE: "green", Oracle.WEAK: "yellow", Oracle.UNUSABLE: "red"}
_MOST_DETAILED = 3
_MOST_DRIFT = 6
_MOST_REQUIREMENTS = 20


def plain(text: str, style: str = "") -> Text:
    return Text(inert(text), style)


class Screen:
    """Prints a run's result: the answer, a table if there are several cases, details for a few, and a legend."""

    def __init__(
        self, console: Console, run: RunResult, *, everything: bool = False, program: str = "auditor"
    ) -> None:
        self.console, self.run, self.program = console, run, program
        self.everything = everything
        self.most = None if everything else 3

    def show(self) -> None:
        cases = self.run.cases
        if night := decay_text.night_headline(self.run):
            self._line(0, f"{night}\n", "bold")
        if len(cases) > 1:
            self._summary()
        detailed = [
            case
            for case in words.urgent_first(cases)
            if self.everything or len(cases) <= _MOST_DETAILED or (case.night and case.night.newly_broken)
        ]
        for case in detailed:
            self._case(case)
        for case in self.run.unfinished:
            self._unfinished(case)
        self._legend(detailed=bool(detailed))
        for error in self.run.errors:
            self._parts(0, plain(f"{error.id}: ", "bold red"), plain(error.message))
        if cases:
            self._line(0, words.provenance_words(self.run), "dim")
        for folder, manifest in (self.run.joined or {self.run.folder: self.run.run}).items():
            self._line(0, f"Run {manifest.run_id}: {folder}", "dim", wrap=False)

    def _line(self, indent: int, text: str, style: str = "", *, wrap: bool = True) -> None:
        self._parts(indent, plain(text, style), wrap=wrap)

    def _parts(self, indent: int, *parts: Text, wrap: bool = True) -> None:
        """Print an indented line. Paths and commands pass `wrap=False`, so that they can be copied."""
        line = Text.assemble(*parts)
        if wrap and self.console.is_terminal:
            self.console.print(Padding(line, (0, 0, 0, indent), expand=False))
        else:
            self.console.print(Text.assemble(" " * indent, line), soft_wrap=True)

    def _field(self, label: str, value: str, style: str = "", *, wrap: bool = True) -> None:
        self._hanging(plain(f"  {label:<11}", "bold"), plain(value, style), wrap=wrap)

    def _hanging(self, label: Text, value: Text, *, wrap: bool = True) -> None:
        """Print a label and a value. In a terminal, the value's further lines start below its first."""
        if wrap and self.console.is_terminal:
            grid = Table.grid()
            grid.add_column(width=len(label))
            grid.add_row(label, value)
            self.console.print(grid)
        else:
            self._parts(0, label, value, wrap=False)

    def _list(self, lines: list[str]) -> None:
        for line in lines[: self.most]:
            self._line(13, line)
        if self.most and len(lines) > self.most:
            self._line(13, f"and {len(lines) - self.most} more (`auditor report --all` lists them)", "dim")

    def _case(self, case: CaseResult) -> None:
        self._parts(0, plain(case.id, "bold"), plain(f"  {case.project}"))
        self._line(0, answers.answer(case), "bold")
        self._next(next_commands(self.run, case, self.program))
        self._environments(case)
        self._lock(case)
        self._export(case)
        if case.diagnosis:
            self._field("Diagnosis", case.diagnosis, "bold")
            self._line(13, case.explanation)
        if case.drift:
            moved = [f"{item.package} {item.locked} -> {item.unpinned}" for item in case.drift]
            listed = some(moved, len(moved) if self.everything else _MOST_DRIFT)
            self._field("Drift", f"locked -> {case.watched}: {listed}")
        self._decay(case)
        self._strength(case)
        for item in words.shared_findings(case):
            self._field("Note", self._finding(item))
        source = words.DATE_SOURCES[case.curation_source]
        self._line(2, f"Curation time {stamp(case.curation_time)}: {source}", "dim")
        self.console.line()

    def _next(self, commands: Iterable[tuple[str, str]]) -> None:
        for command, reason in commands:
            self._field("Next", f"{command}  # {reason}", wrap=False)
        self.console.line()

    def _legend(self, *, detailed: bool) -> None:
        if not (terms := list(legend(self.run, detailed=detailed))):
            return
        self._line(0, "Legend", "bold")
        width = max(len(term) for _, term, _ in terms)
        for kind, group in groupby(terms, key=lambda term: term[0]):
            for number, (_, term, meaning) in enumerate(group):
                label = plain(f"  {'' if number else kind:<13}{term:<{width}}  ")
                self._hanging(label, plain(meaning, "dim"))
        self.console.line()

    def _unfinished(self, case: CaseResult) -> None:
        self._parts(
            0, plain(case.id, "bold"), plain(f"  {case.project}  "), plain("UNFINISHED", "bold yellow")
        )
        self._line(0, case.explanation, "dim")
        self._environments(case)

    def _environments(self, case: CaseResult) -> None:
        shown: set[str] = set()
        if case.environments:
            self._line(13, f"{'status':<14}{'oracle':<10}cause or flips", "dim")
        for name, verdict in case.environments.items():
            self._environment(case, name, verdict, shown)
        self.console.line()

    def _finding(self, item: Finding) -> str:
        return f"{item.message} [{item.code}]" + (f" {item.remedy}" if self.everything else "")

    def _environment(self, case: CaseResult, name: Environment, verdict: Verdict, shown: set[str]) -> None:
        style = _STYLES[verdict.oracle]
        failed = verdict.cause.cause is not CauseKind.NONE
        head = (plain(f"{name:<11}", "bold"), plain(f"{verdict.status:<14}{verdict.oracle:<10}", style))
        self._parts(2, *head, plain(words.cause_or_flips(verdict)))
        self._evidence(case, verdict.cause.evidence, shown)
        self._list([f"also {words.cause_words(cause)}" for cause in verdict.causes[1:]])
        flips = sorted(verdict.flips, key=lambda flip: not flip.kind.is_evidence)
        lines = [f"flips  {flip.test} ({flip.kind})" for flip in flips if not failed]
        if repr(lines) not in shown:
            self._list(lines)
        shown.add(repr(lines))
        # Every exclusion is listed, though only once.
        if verdict.excluded and repr(verdict.excluded) in shown:
            self._line(13, f"excludes the same {count(len(verdict.excluded), 'test')}")
        else:
            for left in verdict.excluded:
                self._line(13, f"excludes  {left.test} ({left.cause}: {_shorten(left.reason, 70)})")
        shown.add(repr(verdict.excluded))
        if verdict.dropped_files and name is Environment.LOCKED:
            self._list([f"drops  {path} (not among the project's tests)" for path in verdict.dropped_files])
        for item in words.own_findings(case, verdict):
            self._line(13, self._finding(item))

    def _evidence(self, case: CaseResult, evidence: Evidence | None, shown: set[str]) -> None:
        if evidence:
            if evidence.text not in shown:
                self._line(13, _shorten(evidence.text, 300))
            shown.add(evidence.text)
            log = decay_text.logs_folder(self.run, case) / evidence.log
            self._line(13, f"{log}:{evidence.line}", "dim", wrap=False)

    def _requirements(self, requirements: Iterable[Declared]) -> Iterator[tuple[str, str]]:
        """Yield each requirement with its origin. A long list from one place, such as a `pip freeze`, is counted."""
        by_origin: dict[str, list[Declared]] = {}
        for item in requirements:
            by_origin.setdefault(words.origin_words(item), []).append(item)
        for origin, items in by_origin.items():
            # A bare name adds nothing where the same place also gives a version of the package.
            pinned = {item.name for item in items if "==" in item.requirement.partition(";")[0]}
            lines = [item.requirement for item in items if canonicalize_name(item.requirement) not in pinned]
            if len(lines) > _MOST_REQUIREMENTS and not self.everything:
                yield count(len(lines), "requirement"), f"{origin}; `{self.program} report --all` lists them"
            else:
                yield from ((line, origin) for line in lines)

    def _lock(self, case: CaseResult) -> None:
        if not (lock := case.lock):
            return
        detailed = self.run.run.command == "lock" or self.everything
        if detailed:
            self._table("Requires", list(self._requirements(lock.requirements)))
            for note in lock.notes:
                self._line(13, note, "dim")
        if detailed or not lock.path:
            numbered = enumerate(case.attempts, start=1)
            self._table("Tried", [(f"{number}. {each.step}", _outcome(each)) for number, each in numbered])
        if lock.path:
            about = [f"Python {lock.python}", f"{lock.resolver} as of {lock.date:%Y-%m-%d}"]
            about += [f"versions from {lock.preferred_origin}"] if lock.preferred_origin else []
            about += [f"{name} held back" for name in lock.held_back]
            label = "New lock" if lock.new else "Lock"
            self._field(label, f"{words.nearby(lock.path)} ({', '.join(about)})", wrap=False)
        for repair in lock.repairs:
            self._field("Repair", words.repair_words(repair))

    def _decay(self, case: CaseResult) -> None:
        if case.night:
            self._field("Night", f"{case.night.watched}: {decay_text.night_words(case.night)}")
        if not (bisection := case.bisection):
            return
        for found in bisection.breaks:
            self._field("Break", decay_text.break_words(found))
            self._evidence(case, found.evidence, set())
        effort = f" ({count(bisection.probes, 'probe')} over {count(bisection.moments, 'release')})"
        self._field("Bisection", bisection.explanation + (effort if bisection.probes else ""))
        for constraint in decay_text.constraints(case):
            self._field("Add", constraint, "bold")

    def _strength(self, case: CaseResult) -> None:
        if not (strength := case.strength):
            return
        self._field("Mutants", strength_text.mutant_words(strength))
        self._list([f"survivor  {strength_text.survivor_words(each)}" for each in strength.survivors])
        if strength.survivors:
            self._line(13, strength_text.SURVIVOR_CAVEAT, "dim")
        if strength.unrun:
            self._field("Unrun", f"No flip runs {count(len(strength.unrun), 'statement')} of the fix.")
            self._list(strength_text.unrun_lines(strength))
        self._field("Variants", strength_text.variant_words(strength))
        self._field("Cheats", strength_text.cheats_words(strength))
        for cheat in (cheat for cheat in strength.cheats if cheat.accepted):
            self._line(13, strength_text.cheat_words(cheat))
        for found in strength.too_strict:
            self._field("Too strict", strength_text.too_strict_words(found))
        for note in strength.notes:
            self._field("Note", note)
        if strength.exported:
            self._field("Export", count(len(strength.exported), "patch", "patches"))
            self._list(list(map(words.nearby, strength.exported)))

    def _export(self, case: CaseResult) -> None:
        if not (export := case.export):
            return
        proof = export.proof
        outcome = "proven from scratch" if export.files else "NOT written"
        self._field("Export", f"{outcome}: {proof.status}, {proof.oracle}, {words.flip_words(proof)}")
        for path in export.files:
            self._line(13, words.nearby(path), wrap=False)
        self._evidence(case, proof.cause.evidence, set())
        for item in export.findings:
            self._line(13, self._finding(item))

    def _table(self, label: str, rows: list[tuple[str, str]]) -> None:
        width = min(44, max((len(left) for left, _ in rows), default=0))
        for number, (left, right) in enumerate(rows):
            self._field("" if number else label, f"{left:<{width}}  {right}")

    def _summary(self) -> None:
        cases = self.run.cases
        self._line(0, answers.headline(self.run), "bold")
        if diagnoses := answers.diagnoses(self.run):
            self._line(0, diagnoses)
        for caveat in answers.caveats(self.run):
            self._line(0, caveat)
        brief = not self.everything and len(cases) > _MOST_DETAILED
        self._next(next_for_run(self.run, self.program) if brief else ())
        names = words.environments_in(self.run)
        nights = ["night"] if any(case.night for case in cases) else []
        measured = ["strength"] if any(case.strength for case in cases) else []
        diagnosed = ["diagnosis"] if not measured or any(case.diagnosis for case in cases) else []
        headings = ("case", "project", *names, *diagnosed, *measured, "cause", *nights)
        table = Table(*headings, box=None, pad_edge=False)
        for case in cases:
            cells: list[RenderableType] = []
            for verdict in map(case.environments.get, names):
                style = _STYLES[verdict.oracle] if verdict else "dim"
                cells.append(plain(words.cell_words(verdict) or "not run", style))
            causes = [
                found.cause for found in case.environments.values() if found.cause.cause is not CauseKind.NONE
            ]
            cause = words.cause_words(causes[0 if case.works else -1]) if causes else ""
            night = [plain(decay_text.night_words(case.night))] if case.night else []
            table.add_row(
                plain(case.id),
                plain(case.project),
                *cells,
                *(plain(case.diagnosis or "") for _ in diagnosed),
                *(plain(strength_text.summary_words(case.strength)) for _ in measured),
                plain(cause),
                *night,
            )
        self.console.print(table)
        self.console.line()
        shared = (item for case in cases for item in words.shared_findings(case) if item not in case.findings)
        for item in dict.fromkeys(shared) if brief else ():
            self._line(0, f"{self._finding(item)}\n")


def _outcome(attempt: Attempt) -> str:
    if attempt.works:
        return "works"
    if attempt.cause.cause is CauseKind.NONE:
        return f"{attempt.reached}: the tests pass, but cannot grade a patch"
    return f"{attempt.reached}: {words.cause_words(attempt.cause)}"


def _shorten(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."
