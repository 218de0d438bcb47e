"""The command that judges stored runs again, and writes their result in one of several formats."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from auditor.cli import flags
from auditor.model.case import Environment
from auditor.model.errors import warn
from auditor.model.text import count, some

if TYPE_CHECKING:
    from auditor.model.verdict import RunResult


@click.command()
@click.argument("runs", metavar="[RUN]...", nargs=-1)
@flags.formats("terminal", "json", "markdown", "junit", "html", "tsv", "ids", "csv", "latex")
@click.option(
    "--env",
    "environment",
    type=click.Choice([each.value for each in Environment]),
    help="For `ids`: the environment in which a case has to be usable.  [default: locked]",
)
@click.option("--all", "everything", is_flag=True, help="In a terminal: every case, flip and remedy.")
@flags.common
def report(
    runs: tuple[str, ...],
    form: str,
    environment: str | None,
    everything: bool,
    out: Path,
    as_json: bool,
    **_unused: Any,
) -> int:
    """Judge stored runs again, by today's rules. Runs nothing.

    RUN is a run's id or folder; none means the latest. Several runs are joined, and each case's latest result counts.

    \b
    Examples:
      auditor report --all
      auditor report --format html > report.html
      auditor report .auditor/runs/* --format ids > usable.txt
    """
    from auditor.cli.console import show_run
    from auditor.scheduling.join import join_runs
    from auditor.scheduling.results import judge_run
    from auditor.store.runs import Run, find_run, run_folders

    form = "json" if as_json else form
    if environment and form != "ids":
        raise click.UsageError("--env goes with --format ids. The other formats show every environment.")
    stored: dict[Path, Run] = {}
    for run in (find_run(out, name) for name in runs or (None,)):
        stored.setdefault(run.folder.resolve(), run)
    result = join_runs([judge_run(run) for run in stored.values()])
    wanted = Environment(environment or Environment.LOCKED)
    if form == "terminal":
        show_run(result, everything=everything)
    else:
        click.echo(_written(result, form, wanted).encode(), nl=False)
    # These formats are mostly sent to a file unread, and the latest run may hold only a few of the cases.
    if not runs and form in ("tsv", "ids", "csv", "latex") and len(run_folders(out)) > 1:
        warn(
            f"This is the latest run alone: {result.run_id}, which is `{result.run.command}` of "
            f"{count(len(result.cases) + len(result.errors), 'case')}. For another run, give its id."
        )
    for error in result.errors if form in ("tsv", "ids") else ():
        warn(f"{error.id} has no row. {error.message}")
    if form == "ids" and (unknown := [case.id for case in result.cases if wanted not in case.environments]):
        warn(
            f"The list leaves out {count(len(unknown), 'case')} with no result in `{wanted}`: {some(unknown)}."
        )
    return 2 if result.damaged else 0


def _written(result: "RunResult", form: str, environment: Environment) -> str:
    from auditor.reports.as_json import to_json
    from auditor.reports.case_table import csv_table, latex_table, usable_ids
    from auditor.reports.html import html
    from auditor.reports.junit import junit
    from auditor.reports.markdown import markdown
    from auditor.reports.tsv import tsv
    from auditor.store.censuses import censuses_of
    from auditor.store.history import History

    out = Path(result.folder).parent.parent
    writers: dict[str, Callable[[RunResult], str]] = {
        "json": to_json,
        "markdown": markdown,
        "junit": junit,
        "tsv": tsv,
        "ids": lambda run: usable_ids(run, environment),
        "csv": csv_table,
        "latex": latex_table,
        "html": lambda run: html(
            run, History(out).curve(replay=bool(run.run.today)), censuses_of(out, run.run.harness)
        ),
    }
    return writers[form](result)


COMMANDS = (report,)
