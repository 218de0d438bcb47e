"""Running the host's own programs, for what no sandbox exists yet to do."""

import os
import subprocess
from collections.abc import Callable, Mapping, Sequence

from auditor.model.errors import RunError
from auditor.model.text import without_credentials


def run_tool(
    command: Sequence[str],
    show: Callable[[str], None],
    purpose: str,
    variables: Mapping[str, str] | None = None,
) -> None:
    """Run one of the host's own tools, showing its output line by line."""
    lines = []
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        env=os.environ | dict(variables or {}),
    ) as process:
        try:
            for line in process.stdout or ():
                lines.append(without_credentials(line))
                show(lines[-1])
        except BaseException:
            process.terminate()
            raise
    if process.returncode:
        raise RunError(
            f"Could not {purpose}:\n{''.join(lines[-12:])}", "Check the network and proxy settings."
        )
