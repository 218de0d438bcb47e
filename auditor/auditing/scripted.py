"""The install of a harness that lays out the project with scripts of its own."""

import shlex
from collections.abc import Sequence

from auditor.auditing.installing import Commands, Plan
from auditor.auditing.job import Job
from auditor.auditing.workshop import Workshop
from auditor.index.view import View
from auditor.model.case import Scripts, Side
from auditor.model.errors import SourceError

_AS_URL = """#!/bin/sh
for word; do
  shift
  case "$word" in {path}|{path}/|{path}.git) [ -e "$word" ] || word="file://$word";; esac
  set -- "$@" "$word"
done
exec "$AUDITOR_GIT" "$@"
"""


def scripted_plan(job: Job, scripts: Scripts, view: View) -> Plan:
    def commands(workshop: Workshop, name: str, lines: Sequence[str]) -> Commands:
        workshop.put({f"files/{path}": content for path, content in scripts.files.items()})
        workshop.lines = f"export AUDITOR_FILES={workshop.scratch('files')}\n"
        if scripts.clones:
            workshop.put({"origin": job.subject.trees[Side.FIXED].folder / ".git"})
            workshop.lines += _redirect(scripts.clones, workshop)
        return [(f"{name}-{number}", line) for number, line in enumerate(lines, start=1)]

    def shared(workshop: Workshop) -> Commands:
        workshop.put_support()
        return commands(workshop, "setup", scripts.setup)

    def each(workshop: Workshop, side: Side) -> Commands:
        return commands(workshop, "switch", scripts.switch[side])

    if isinstance(base := job.own_base(), str):
        raise SourceError(base)
    return Plan(base, view, shared, each, system=True, scripts=scripts)


def _redirect(address: str, workshop: Workshop) -> str:
    """Shell that has git take our copy for the address, with or without its `.git`."""
    plain, scratch = address.rstrip("/").removesuffix(".git"), workshop.sandbox.scratch
    url = f"file://{plain}" if plain.startswith("/") else plain
    variables = ["GIT_CONFIG_COUNT=2"]
    for number, spelling in enumerate((url, f"{url}.git")):
        variables += [
            f"GIT_CONFIG_KEY_{number}=url.{scratch}/origin.insteadOf",
            f"GIT_CONFIG_VALUE_{number}={spelling}",
        ]
    lines = f"export {shlex.join(variables)}\n"
    if url != plain:  # git looks for a bare path before it reads those rules
        workshop.put({"bin/git": _AS_URL.format(path=shlex.quote(plain)).encode()})
        lines += f'chmod +x {workshop.scratch("bin/git")}; AUDITOR_GIT="$(command -v git)"\n'
        lines += f'export AUDITOR_GIT PATH={workshop.scratch("bin")}:"$PATH"\n'
    return lines
