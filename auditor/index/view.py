"""The index as it stood at one moment."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from auditor.index.client import File, Index


@dataclass(frozen=True)
class View:
    """Shows files uploaded before `cutoff`; None shows everything.

    `dates` gives single packages another cutoff, and `pins` shows one version whatever its date.
    `ceilings` hides a package from one version up.
    """

    cutoff: datetime | None = None
    dates: Mapping[str, datetime] = field(default_factory=dict)
    pins: Mapping[str, str] = field(default_factory=dict)
    ceilings: Mapping[str, str] = field(default_factory=dict)

    def files(self, index: Index, project: str) -> list[File]:
        project = canonicalize_name(project)
        cutoff, pin = self.dates.get(project, self.cutoff), self.pins.get(project)
        if cutoff and not pin:
            index.require_upload_times(project)
        allowed = SpecifierSet(
            f"<{self.ceilings[project]}" if project in self.ceilings else "", prereleases=True
        )

        def shown(file: File) -> bool:
            in_time = not cutoff or bool(file.uploaded and file.uploaded < cutoff)
            return (in_time and (not allowed or file.version in allowed)) or bool(
                pin and file.is_version(pin)
            )

        return list(filter(shown, index.files(project)))

    def escapes(self, index: Index, installed: Mapping[str, str]) -> list[str]:
        """The installed packages that this view could not have given."""
        return [
            f"{name} {version}"
            for name, version in sorted(installed.items())
            if not any(file.is_version(version) for file in self.files(index, name))
        ]
