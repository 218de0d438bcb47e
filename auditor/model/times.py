"""UTC instants, as people write them and as results show them."""

import re
from datetime import UTC, date, datetime

_WORDED = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%d-%b-%Y", "%d-%B-%Y", "%Y/%m/%d", "%Y.%m.%d")
_YEAR_LAST = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2(\d{4})")


def now() -> datetime:
    return datetime.now(UTC)


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def parse_moment(value: str | date) -> datetime:
    """A bare date is the start of that day, and no offset means UTC. Raises ValueError with the reason."""
    moment = _parse(value.isoformat() if isinstance(value, date) else value.strip())
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _parse(text: str) -> datetime:
    try:
        return datetime.fromisoformat(re.sub(r"(?i)\s*(UTC|GMT|Z)$", "+00:00", text))
    except ValueError:
        pass
    plain = re.sub(r"(?<=\d)(st|nd|rd|th)\b|,", "", text)
    for form in (*_WORDED, "%Y-%m-%d"):
        try:
            return datetime.strptime(plain, form).replace(tzinfo=UTC)
        except ValueError:
            continue
    if match := _YEAR_LAST.fullmatch(text):
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        if first != second and max(first, second) <= 12:
            raise ValueError(f"{text!r} may be day-first or month-first; write it as YYYY-MM-DD")
        return datetime(year, min(first, second), max(first, second), tzinfo=UTC)
    raise ValueError(f"{text!r} is not a date; write it as 2025-07-20 or 2025-07-20T17:30:00Z")
