"""UTC instants, as people write them and as results show them."""

import re
import unicodedata
from datetime import UTC, date, datetime, time

_WORDED = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%Y %B %d", "%Y %b %d", "%Y %m %d")
_YEAR_LAST = re.compile(r"(\d{1,2}) (\d{1,2}) (\d{4})")
_ZONE = r"(?:Z|(?:UTC|GMT)?[+-]\d\d(?::?\d\d)?|UTC|GMT)"
# Git and `date` put the time of day before the year, and git puts the offset after it.
_CLOCK = re.compile(
    r"(?i)(?P<day>.*?)(?:T|,? (?:at )?)(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[AP]M)?"
    rf"(?: ?(?P<zone>{_ZONE}))?(?P<year> \d{{4}})?(?: (?P<late_zone>{_ZONE}))?"
)
# Only these go to `fromisoformat`, which would read the offset in `2025-07-20+02:00` as a time of day.
_ISO = re.compile(r"\d{4}-?\d\d-?\d\d(T\d\d(:?\d\d){0,2}(\.\d+)?(Z|[+-][\d:]+)?)?")
_FILLER = re.compile(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\bof\b|(?<=\bsep)t\b")


def now() -> datetime:
    return datetime.now(UTC)


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def parse_moment(value: str | date) -> datetime:
    """A bare date is the start of that day, and no offset means UTC. Raises ValueError with the reason."""
    text = (
        value.isoformat()
        if isinstance(value, date)
        else " ".join(unicodedata.normalize("NFKC", value).split())
    )
    try:
        moment = _parse(re.sub("[\u2010-\u2013\u2212]", "-", text))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except _Ambiguous:
        raise ValueError(f"{text!r} may be day-first or month-first; write it as YYYY-MM-DD") from None
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not a date; write it as 2025-07-20 or 2025-07-20T17:30:00Z") from None


class _Ambiguous(Exception):
    pass


def _parse(text: str) -> datetime:
    if _ISO.fullmatch(text):
        return datetime.fromisoformat(text)
    if not (match := _CLOCK.fullmatch(text)):
        return datetime.combine(_day(re.sub(r"(?i) ?(UTC|GMT|Z)$", "", text)), time())
    hour = int(match["hour"])
    if match["half"]:
        if not 1 <= hour <= 12:
            raise ValueError(text)
        hour = hour % 12 + 12 * (match["half"].upper() == "PM")
    offset = re.sub("(?i)[a-z]", "", match["zone"] or match["late_zone"] or "")
    clock = time.fromisoformat(f"{hour:02}{match['rest']}{offset}")
    return datetime.combine(_day(match["day"] + (match["year"] or "")), clock)


def _day(text: str) -> date:
    plain = " ".join(re.sub("[,./年月日-]", " ", _FILLER.sub("", text)).split())
    for form in _WORDED:
        try:
            return datetime.strptime(plain, form).replace(tzinfo=UTC).date()
        except ValueError:
            continue
    if not (match := _YEAR_LAST.fullmatch(plain)):
        raise ValueError(text)
    first, second, year = map(int, match.groups())
    if first != second and max(first, second) <= 12:
        raise _Ambiguous
    return date(year, min(first, second), max(first, second))
