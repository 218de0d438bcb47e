"""Writes the text of the pull request that hands a lock upstream."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from auditor import __version__
from auditor.ecosystem.install_steps import VARIABLES_FILE
from auditor.judging.categories import weakening
from auditor.model.cause import CauseKind
from auditor.model.findings import Finding
from auditor.model.lock import HOST_WARNING, Lock
from auditor.model.text import count, some
from auditor.model.times import stamp
from auditor.model.verdict import Verdict
from auditor.reports import text as words
from auditor.reports.answers import failure_words
from auditor.reports.legend import verdict_terms
from auditor.reports.markup import block, code, escaped, table

PATCH, PULL_REQUEST = "upstream.patch", "PULL_REQUEST.md"
_MOST_FLIPS = 10
# Parts of commands that may surprise a reviewer, each with its reason.
_SURPRISES = {
    "xargs -r python -m pip uninstall": "The line with `pip uninstall` empties the environment, so that nothing "
    "which was installed earlier stays beside the pinned packages.",
    "--require-hashes": "`--require-hashes` makes pip refuse any file that the lock does not list.",
    " ../locks/": "`../locks/` is this benchmark's folder `locks/`. The commands run in the project's folder, and "
    "the benchmark's files are put beside that.",
    "--no-deps": "`--no-deps` keeps pip from adding or upgrading a package, since all of them are pinned.",
    "--no-build-isolation": "`--no-build-isolation` builds the project with the pinned build tools. Without it, "
    "pip would download the newest ones.",
    "editable_mode=compat": "`editable_mode=compat` puts the project on Python's path, as setuptools did at the "
    "time of the fix. Its newer import hook makes a test fail.",
    "PIP_CONSTRAINT": "`PIP_CONSTRAINT` holds every later pip command to the pinned versions.",
    "UV_CONSTRAINT": "`UV_CONSTRAINT` holds every later uv command to the pinned versions.",
    "--deselect": "`--deselect` leaves out the tests that are listed as excluded below.",
}


@dataclass(frozen=True)
class PullRequest:
    """The facts that a lock's pull request states. `replaced` and `kept` divide the old install steps."""

    project: str
    lock: Lock
    before: Verdict | None
    after: Verdict
    commands: Sequence[str]
    replaced: Sequence[str]
    kept: Sequence[str]
    note: str
    findings: Sequence[Finding]
    # The commands with which a maintainer checks the change.
    check: Sequence[str]
    # Whether the commands come on top of the harness's own, and not in their place.
    added: bool = False
    test_commands: Sequence[tuple[str, str]] = ()
    remarks: Sequence[str] = ()
    unprivileged: bool = True
    hashed: bool = True

    def text(self) -> str:
        parts = (self._summary, self._commands, self._repairs, self._tests, self._proof, self._check)
        return "\n\n".join(paragraph for part in parts for paragraph in part()) + "\n"

    def _summary(self) -> Iterator[str]:
        project = "" if self.project == self.lock.case else f" ({escaped(self.project)})"
        yield f"# Lock the test environment of {escaped(self.lock.case)}{project}"
        yield from self._why()
        if weaknesses := weakening(self.after):
            reasons = " ".join(f"{item.message} {item.remedy}" for item in weaknesses)
            yield f"With this change the case is still weak: its tests may misjudge a patch. {escaped(reasons)}"
        yield from map(escaped, self.remarks)
        shown = {name: found for name, found in (("Before", self.before), ("After", self.after)) if found}
        rows = [
            (name, found.status, found.oracle, str(len(found.flips)), escaped(words.cause_words(found.cause)))
            for name, found in shown.items()
        ]
        yield table(("", "Status", "Oracle", "Flips", "Cause"), rows)
        yield (
            "The status is what this benchmark's own rules say of the case. The oracle says whether its tests can "
            "grade a patch. A flip is a test that fails before the fix and passes after it."
        )
        terms = verdict_terms(list(shown.values()))
        yield "\n".join(f"- {code(term)}: {meaning}" for _, term, meaning in terms if term != "flip")

    def _why(self) -> Iterator[str]:
        remedy = "This change pins the packages to versions with which the case was shown to work."
        if not self.before:
            yield f"{remedy} The present set-up was not run, because its image was not available."
        elif self.before.works:
            yield f"This case works today, but a new release of a package that it installs may break it. {remedy}"
        else:
            yield f"Today this case cannot grade a patch, because {escaped(failure_words(self.before))}. {remedy}"
            if self.before.cause.cause is not CauseKind.NONE and (evidence := self.before.cause.evidence):
                yield "The present commands end with this error:"
                yield block([evidence.text])

    def _commands(self) -> Iterator[str]:
        versions, recipe = self.lock.versions, self.lock.recipe
        origin = versions.preferred_origin
        source = f", starting from the versions in {code(origin)}" if origin else ""
        date = f" from the index as it stood at {stamp(versions.date)}" if versions.date else ""
        held = "".join(f" {code(name)} is held back." for name in versions.held_back)
        yield "## What changes"
        hashes = "" if self.added or not self.hashed else " with hashes"
        pinned = f"{count(len(self.lock.pins.packages), 'package')} are pinned{hashes}"
        change = "These lines are added:" if self.added else "The install commands become:"
        yield f"{pinned}, by {self.lock.pins.resolver}{date}{source}.{held} {change}"
        yield block(self.commands)
        shown = "\n".join((*self.commands, *(new for _, new in self.test_commands)))
        if reasons := [f"- {reason}" for part, reason in _SURPRISES.items() if part in shown]:
            yield "\n".join(reasons)
        if recipe.test_variables and any(VARIABLES_FILE in command for command in self.commands):
            settings = ", ".join(code(f"{name}={value}") for name, value in recipe.test_variables.items())
            yield f"The tests need {settings}. {code(VARIABLES_FILE)} sees to that whenever Python starts."
        yield from _listing("These are replaced:", self.replaced)
        yield from _listing("These steps are kept:", self.kept)
        yield from _listing("This note is kept:", [self.note] if self.note else [])
        rows = [(code(item.requirement), escaped(words.origin_words(item))) for item in recipe.requirements]
        yield "The pins were resolved from these requirements:"
        yield table(("Requirement", "Declared in"), rows)

    def _repairs(self) -> Iterator[str]:
        lock, recipe = self.lock, self.lock.recipe
        if lock.changed_pins:
            yield f"These pins of the harness could not be kept: {escaped(lock.pin_changes)}."
        if lock.repairs:
            yield "Each of these was added because the install or the tests failed without it:"
            rows = [
                (escaped(words.repair_words(each)), escaped(some(each.tests) or "the whole run"))
                for each in lock.repairs
            ]
            yield table(("Repair", "What fails without it"), rows)
        if versions := lock.proof.system_packages:
            listed = ", ".join(code(f"{name} {version}") for name, version in versions.items())
            yield f"Installing system packages takes root, unless the image has them. The proof had {listed}."
        if any(VARIABLES_FILE in command for command in self.commands) and (recipe.services or recipe.clock):
            yield (
                "When Python is started to run tests, it starts again under a script that sets the clock or starts the "
                "services on loopback, and stops them afterwards."
            )

    def _tests(self) -> Iterator[str]:
        recipe, flips = self.lock.recipe, self.after.flips
        yield "## Tests"
        yield "These fail before the fix and pass after it:"
        more = [f"- and {len(flips) - _MOST_FLIPS} more"] if len(flips) > _MOST_FLIPS else []
        yield "\n".join([*(f"- {code(flip.test)} ({flip.kind})" for flip in flips[:_MOST_FLIPS]), *more])
        for old, new in self.test_commands:
            yield "This test command changes to the one that was proven, on the second line:"
            yield block([old, new])
        if recipe.excluded:
            yield "These are excluded. Each fails on both trees, for a reason that no package can fix:"
            if any(item.is_quarantined for item in recipe.excluded):
                yield "Those with the cause `unknown` are quarantined: nobody knows why they fail, so the case is weak."
            yield table(
                ("Test", "Cause", "Evidence"),
                [(code(item.test), item.cause, code(item.reason)) for item in recipe.excluded],
            )
        else:
            yield "No test is excluded."
        yield from _listing(
            "These files are taken off the lists, because they are not tests of the project:",
            recipe.dropped_files,
        )
        yield from _listing(
            "These test files, which the harness left out, are run again:", recipe.restored_files
        )
        yield from _listing(
            "This test data of the fix is now overlaid; without it, tests would fail for want of a file:",
            recipe.data_files,
        )

    def _proof(self) -> Iterator[str]:
        image = self.after.image
        privileges = " and with only an ordinary user's privileges" if self.unprivileged else ""
        yield "## Proof"
        yield (
            f"The commands were run from scratch, after the harness's own set-up, with all its phases: "
            f"on {image.platform} ({'emulated' if image.emulated else 'not emulated'}), Python {image.python}, "
            f"in the {image.runtime} runtime, {'with' if self.after.network else 'without'} the network for the tests"
            f"{privileges}. The installed versions are the lock's. Other platforms are not proven."
        )
        if self.lock.proof.may_lean_on_host:
            yield HOST_WARNING
        if findings := dict.fromkeys((*self.findings, *self.after.findings)):
            yield "\n".join(f"- {escaped(item.message)}" for item in findings)

    def _check(self) -> Iterator[str]:
        yield "## How to check it"
        status = code(self.after.status)
        if self.check[0].startswith("auditor "):
            yield (
                f"`auditor` is the tool that wrote this change, in version {__version__}. It runs the case in a "
                "sandbox, and keeps its logs in `.auditor/`, which does not belong in a commit."
            )
        yield f"Apply the change, and run this in the benchmark's folder. Expect the status {status}."
        yield block(self.check)


def _listing(heading: str, lines: Sequence[str]) -> list[str]:
    """Return a heading and a block of lines, or nothing if there are no lines."""
    return [heading, block(lines)] if lines else []
