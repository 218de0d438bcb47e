"""The commands that count what a benchmark gives away."""

import click

COMMANDS: tuple[click.Command, ...] = ()
