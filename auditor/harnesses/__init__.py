"""One module for each harness format. Nothing outside this package knows a format by name."""

from pathlib import Path

from auditor.harnesses.cve_bench import CveBench
from auditor.harnesses.interface import Entry, Format
from auditor.harnesses.native import Native
from auditor.harnesses.swe_bench import SweBench
from auditor.harnesses.vul4py import Vul4Py
from auditor.model.errors import InputError
from auditor.shipped import shipped

FORMATS: tuple[Format, ...] = (CveBench(), Vul4Py(), SweBench(), Native())


def format_named(name: str) -> Format:
    found = next((known for known in FORMATS if known.name == name), None)
    if not found:
        raise InputError(f"This auditor does not know the harness format {name!r}.", "Upgrade the auditor.")
    return found


def read_harness(path: Path | None, *, apply_overrides: bool = False) -> list[Entry]:
    """The cases at a path; with none, the built-in cases."""
    path = (path or shipped("cases")).expanduser().resolve()
    if not path.exists():
        raise InputError(f"The harness {path} does not exist.", "Check the path given to --harness.")
    found = next((known for known in FORMATS if known.detect(path)), None)
    entries = found.entries(path, apply_overrides=apply_overrides) if found else []
    if not entries:
        raise InputError(
            f"No cases were found in {path}.",
            "Give the root of Vul4Py, CVE-Bench or a SWE-bench task repository, one of their cases, "
            "SWE-bench rows (.json, .jsonl, .parquet), or a case file (.yaml) or a folder of them.",
        )
    return entries
