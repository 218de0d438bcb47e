"""What an install left in its environment."""

import json
import re
import shlex

from packaging.utils import canonicalize_name

from auditor.auditing.job import Job
from auditor.auditing.workshop import Workshop
from auditor.guest import script
from auditor.index.view import View
from auditor.model.findings import Finding, finding
from auditor.model.record import Inventory
from auditor.model.text import some
from auditor.runtimes.interface import Command


def take_inventory(workshop: Workshop) -> tuple[Inventory, int]:
    """Also the size of the sandbox's root."""
    sandbox, said = workshop.sandbox, bytearray()
    workshop.put({"inventory.py": script("inventory")})
    python = workshop.scripts.interpreter if workshop.scripts else "python"
    shell = f"{python} {workshop.scratch('inventory.py')} {workshop.scratch('inventory.json')}"
    shell += f"; du -sk {shlex.quote(sandbox.root)}"
    sandbox.run(
        Command(workshop.job.activation(sandbox, workshop.scripts) + shell, sandbox.root, 600), said.extend
    )
    try:
        listed = json.loads(workshop.read("inventory.json") or b"[]")
    except ValueError:
        listed = []
    foreign = [
        entry
        for entry in listed
        if entry["in_site"] and not (entry["url"] or "").startswith(f"file://{sandbox.root}")
    ]
    inventory = Inventory(
        dict(sorted((canonicalize_name(entry["name"]), entry["version"]) for entry in foreign)),
        {module: entry["name"] for entry in foreign for module in entry["modules"]},
        tuple(canonicalize_name(entry["name"]) for entry in foreign if entry["url"]),
    )
    kilobytes = re.findall(rb"(?m)^(\d+)\t", said)
    return inventory, int(kilobytes[-1]) << 10 if kilobytes else 0


def escapes(job: Job, view: View, inventory: Inventory, bundled: str) -> list[Finding]:
    """What came with Python itself is no escape. A commit's date cannot be checked, and is said to be so."""
    from_index = {
        name: version
        for name, version in inventory.packages.items()
        if f"{name}-{version}-py" not in bundled and name not in inventory.direct
    }
    found = view.escapes(job.services.index, from_index) + [
        f"{name} (from an address)" for name in inventory.direct
    ]
    message = f"Installed although the index did not have it by the cutoff: {some(found)}. This cell proves nothing."
    return [finding("escaped_cutoff", message)] if found else []
