"""Removing folders. On some disks that takes longer than the step that used them, so it happens aside."""

import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Or large environments could pile up faster than they go.
_MOST_WAITING = 2


def remove_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # a test left folders that may not be read
        subprocess.run(["chmod", "-R", "u+rwX", folder], capture_output=True, check=False)
        shutil.rmtree(folder, ignore_errors=True)


class Remover:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(_MOST_WAITING)
        self._room = threading.Semaphore(_MOST_WAITING)

    def remove(self, folder: Path) -> None:
        """Its name must never be used again."""
        self._room.acquire()
        try:
            self._pool.submit(remove_folder, folder).add_done_callback(lambda _: self._room.release())
        except RuntimeError:  # a sandbox outlived an interrupted run
            self._room.release()
            remove_folder(folder)

    def close(self) -> None:
        self._pool.shutdown()
