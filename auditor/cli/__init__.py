"""The `auditor` command. Commands import their work when they run, so that `--help` is quick."""

import errno
import os
import signal
import sys

import click

from auditor import __version__
from auditor.cli import auditing, census, decay, grading, housekeeping, reading
from auditor.model.errors import AuditorError, RunError

_INTERRUPTED = 130


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="auditor")
def cli() -> None:
    """Find the cases of a code-repair benchmark that can no longer grade a patch, and mend them.

    \b
    Examples:
      auditor audit starlette
      auditor audit --harness ~/vul4py --jobs 4
      auditor lock starlette --harness ~/vul4py --export upstream
    """


for module in (auditing, decay, census, grading, reading, housekeeping):
    for command in module.COMMANDS:
        cli.add_command(command)


def main() -> None:
    """The one place where errors become messages and exit codes."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        code = cli.main(prog_name="auditor", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        code = error.exit_code
    except (click.Abort, KeyboardInterrupt):
        click.echo("Interrupted. Finished cases are stored; add --resume to continue.", err=True)
        code = _INTERRUPTED
    except Exception as error:
        if os.environ.get("AUDITOR_DEBUG"):
            raise
        code = _explain(error)
    sys.exit(code or 0)


def _explain(error: Exception) -> int:
    from auditor.reports.text import inert

    if isinstance(error, OSError):
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        remedy = (
            "Free some space, then use --resume." if full else "Check --out, --lockfiles and AUDITOR_CACHE."
        )
        error = RunError(
            f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.", remedy
        )
    if not isinstance(error, AuditorError):
        error = RunError(
            f"A fault in the auditor: {error!r}.", "Set AUDITOR_DEBUG=1 for a traceback, and report it."
        )
    click.echo(f"Error: {inert(str(error))}", err=True)
    return error.exit_code
