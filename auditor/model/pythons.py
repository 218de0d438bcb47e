"""When each Python came out."""

from datetime import UTC, datetime

_FIRST_RELEASES = {
    "3.6": (2016, 12, 23),
    "3.7": (2018, 6, 27),
    "3.8": (2019, 10, 14),
    "3.9": (2020, 10, 5),
    "3.10": (2021, 10, 4),
    "3.11": (2022, 10, 24),
    "3.12": (2023, 10, 2),
    "3.13": (2024, 10, 7),
    "3.14": (2025, 10, 7),
}
KNOWN = tuple(_FIRST_RELEASES)


def released(python: str) -> datetime:
    """Later versions are taken to keep to one release each October."""
    minor = int(python.split(".")[1])
    return datetime(*_FIRST_RELEASES.get(f"3.{minor}", (2011 + minor, 10, 1)), tzinfo=UTC)
