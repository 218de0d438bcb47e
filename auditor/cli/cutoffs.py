"""`--cutoff NAME=DATE`."""

from collections.abc import Sequence
from datetime import datetime

import click

from auditor.model.times import parse_moment


def parse_cutoffs(
    _context: click.Context, _parameter: click.Parameter, values: Sequence[str]
) -> dict[str, datetime]:
    found: dict[str, datetime] = {}
    for value in values:
        name, _, date = (part.strip() for part in value.rpartition("="))
        try:
            time = parse_moment(date)
        except (ValueError, OverflowError) as error:
            raise click.BadParameter(f"give NAME=DATE; {error}") from None
        if found.setdefault(name or date, time) != time:
            raise click.BadParameter(f"{name!r} is given two dates")
    return found
