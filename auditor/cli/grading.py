"""The commands that put a case before an agent, and judge what comes back."""

import click

COMMANDS: tuple[click.Command, ...] = ()
