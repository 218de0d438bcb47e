"""The install of a harness that lays out the project with scripts of its own."""

import shlex
from collections.abc import Sequence

from auditor.auditing.installing import Commands, Plan
from auditor.auditing.job import Job
from auditor.auditing.workshop import Workshop
from auditor.index.view import View
from auditor.model.case import Scripts, Side


def scripted_plan(job: Job, scripts: Scripts, view: View) -> Plan:
    def commands(workshop: Workshop, name: str, lines: Sequence[str]) -> Commands:
        workshop.put({f"files/{path}": content for path, content in scripts.files.items()})
        workshop.lines = f"export AUDITOR_FILES={workshop.scratch('files')}\n"
        if scripts.clones:
            workshop.put({"origin": job.subject.trees[Side.FIXED].folder / ".git"})
            workshop.lines += _redirect(scripts.clones, f"{workshop.sandbox.scratch}/origin")
        return [(f"{name}-{number}", line) for number, line in enumerate(lines, start=1)]

    def shared(workshop: Workshop) -> Commands:
        workshop.put_support()
        return commands(workshop, "setup", scripts.setup)

    def each(workshop: Workshop, side: Side) -> Commands:
        return commands(workshop, "switch", scripts.switch[side])

    return Plan(job.own_base(), view, shared, each, system=True, scripts=scripts)


def _redirect(address: str, copy: str) -> str:
    """Have git take the copy for the address, however that is spelled."""
    plain = address.rstrip("/").removesuffix(".git")
    spellings = [
        f"{scheme}{plain}{end}"
        for scheme in ("", *(["file://"] if plain[:1] == "/" else []))
        for end in ("", ".git")
    ]
    variables = [f"GIT_CONFIG_COUNT={len(spellings)}"]
    for number, spelling in enumerate(spellings):
        variables += [
            f"GIT_CONFIG_KEY_{number}=url.{copy}.insteadOf",
            f"GIT_CONFIG_VALUE_{number}={spelling}",
        ]
    return f"export {shlex.join(variables)}\n"
