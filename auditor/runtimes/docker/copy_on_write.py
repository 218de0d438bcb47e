"""Volumes that show a snapshot's files through overlayfs, so that a test run need not copy them first."""

from dataclasses import dataclass

from auditor.runtimes.docker.engine import Engine


@dataclass
class CopyOnWrite:
    """Makes such volumes with the engine's own `local` driver.

    Some engines cannot mount one, such as those that run without root. `available` is cleared when that shows.
    """

    engine: Engine
    labels: dict[str, str]
    available: bool = True

    def create(self, name: str, snapshot_volume: str) -> None:
        lower = self.engine.volume(snapshot_volume)
        upper, work = (self.engine.create_volume(part, self.labels) for part in parts_of(name))
        folders = f"lowerdir={lower.mountpoint},upperdir={upper.mountpoint},workdir={work.mountpoint}"
        # Without `redirect_dir`, a test could not rename a folder of the snapshot.
        options = {"type": "overlay", "device": "overlay", "o": f"{folders},redirect_dir=on"}
        self.engine.create_volume(name, self.labels, options)


def parts_of(name: str) -> tuple[str, str]:
    """Return the names of the volumes in which overlayfs keeps the changes to a volume, and its own files."""
    return f"{name}-upper", f"{name}-work"
