"""The versions that the search tries, likeliest first."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from packaging.version import Version

from auditor.declared import Declarations
from auditor.declared.requirement import admits, minor_of, version_of
from auditor.ecosystem import python_releases
from auditor.model.lock import Lock, Versions
from auditor.model.project import Declared

# Before this, these could not make the editable install that a lock ends with.
BUILD_TOOLS = ("pip", "setuptools", "wheel", "flit-core", "poetry-core", "hatchling", "editables")
_EDITABLE_SINCE = datetime(2023, 1, 14, tzinfo=UTC)
# By then pytest 4 was out, and packages had been made to run on Python 3.7.
_OLDEST_DATE = datetime(2019, 1, 1, tzinfo=UTC)
_PYTEST_8 = datetime(2024, 3, 1, tzinfo=UTC)
_PYTEST_AND_ITS_NEEDS = ("pytest", "pluggy", "iniconfig", "exceptiongroup", "tomli")
_A_MONTH, _SIX_MONTHS, _EIGHTEEN_MONTHS = ("a month", 30), ("six months", 183), ("a year and a half", 548)


@dataclass(frozen=True)
class VersionChoice:
    """Versions to try, and the words with which the search reports them."""

    label: str
    versions: Versions
    # The requirements that go with these versions, if they are not the recipe's.
    requirements: tuple[Declared, ...] = ()
    overriding: tuple[str, ...] | None = None
    # The lock of another case, if these versions come from one.
    lock: Lock | None = None


def at_date(date: datetime, python: str) -> Versions:
    """Return the versions of a date, with build tools no older than an editable install needs."""
    floor = max(_EDITABLE_SINCE, python_releases.settled(python))
    too_old = date < max(_EDITABLE_SINCE, python_releases.released(python))
    return Versions(date, dict.fromkeys(BUILD_TOOLS, floor) if too_old else {})


def preferred(
    declarations: Declarations, python: str, date: datetime, pinned_at: datetime | None
) -> Iterator[VersionChoice]:
    """Yield the versions that the harness or the project pins, at a date by which the harness's had come out."""
    if declarations.preferred:
        origin = declarations.preferred_origin
        versions = at_date(max(date, pinned_at or date), python)
        yield VersionChoice(
            f"the versions in {origin}",
            replace(versions, preferred=dict(declarations.preferred), preferred_origin=origin),
        )


def first_dates(
    python: str, curated: datetime, fixed: datetime, pinned_at: datetime | None
) -> Iterator[VersionChoice]:
    """Yield curation time and the fix date. The day of the harness's newest pin stands in for any before it."""
    # Packages from before a Python's release seldom run on it.
    earliest = max(python_releases.settled(python), _OLDEST_DATE)
    too_old = fixed < max(python_releases.released(python), _OLDEST_DATE)
    dates = [("curation time", curated)] if curated != fixed else []
    dates.append((f"the early days of Python {python}", earliest) if too_old else ("the fix date", fixed))
    for label, date in dates:
        if pinned_at and date < pinned_at:
            label, date = "the day of the harness's newest pin", pinned_at
        yield VersionChoice(label, at_date(date, python))


def earlier_dates(python: str, fixed: datetime, pinned: Mapping[str, datetime]) -> Iterator[VersionChoice]:
    """Yield dates before the fix. The first is far enough to show whether versions matter at all.

    The packages in `pinned` keep the dates given there, so that their pins can still be met.
    """
    for words, days in (_SIX_MONTHS, _A_MONTH, _EIGHTEEN_MONTHS):
        if (date := fixed - timedelta(days=days)) > max(python_releases.released(python), _OLDEST_DATE):
            versions = at_date(date, python)
            later = {name: max(day, versions.dates.get(name, date)) for name, day in pinned.items()}
            yield VersionChoice(
                f"{words} before the fix", replace(versions, dates={**versions.dates, **later})
            )


def later_dates(
    python: str, fixed: datetime, pinned_at: datetime | None, today: datetime
) -> Iterator[VersionChoice]:
    """Yield dates after the fix, since a tree can ask for a release that came out only after it.

    A date before the harness's newest pin is left out, since its pins could not be met then.
    """
    for words, days in (_A_MONTH, _SIX_MONTHS):
        if (pinned_at or fixed) < (date := max(fixed, _OLDEST_DATE) + timedelta(days=days)) < today:
            yield VersionChoice(f"{words} after the fix", at_date(date, python))


def with_pytest_8(versions: Versions) -> Iterator[VersionChoice]:
    """Yield the same versions with pytest 8, whose ids for equal parameters a harness's lists may use."""
    if versions.date and versions.date < _PYTEST_8:
        dates = {**versions.dates, **dict.fromkeys(_PYTEST_AND_ITS_NEEDS, _PYTEST_8)}
        yield VersionChoice(
            "pytest 8, for the ids that it gives to tests", replace(versions, dates=dates, preferred={})
        )


def held_back(
    versions: Versions, package: str, pinned: str, releases: Sequence[tuple[str, datetime]], fixed: datetime
) -> Iterator[VersionChoice]:
    """Yield the package as it stood at the fix, and before the feature release to which `pinned` belongs."""
    series = Version(pinned).release[:2]
    finals = [
        (version, time)
        for text, time in releases
        if (version := version_of(text)) and not version.is_prerelease
    ]
    began = min((time for version, time in finals if version.release[:2] == series), default=None)
    if not began:
        return
    names = tuple(dict.fromkeys((*versions.held_back, package)))
    for date, words in ((fixed, "to the fix date"), (began, f"from {pinned}")):
        if date <= began and any(time < date for _, time in finals):
            yield VersionChoice(
                f"{package} held back {words}",
                replace(versions, dates={**versions.dates, package: date}, held_back=names),
            )


def pythons_of_the_time(stated: str, fixed: datetime, tested: Sequence[str], requires: str) -> list[str]:
    """Return other Pythons that had settled by the fix and that the project supports, the newest first."""
    usable = [python for python in python_releases.LOCKABLE if admits(requires, python)]
    settled = [python for python in usable if python_releases.settled(python) < fixed]
    found = [python for python in settled if python in tested] or settled or usable[:1]
    others = [python for python in reversed(found) if python != minor_of(stated)]
    # A project that runs on the stated Python gains little from a newer one.
    older = [
        python for python in others if python_releases.released(python) < python_releases.released(stated)
    ]
    return (older if older and admits(requires, stated) else others)[:2]
