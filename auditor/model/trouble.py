"""Any exception as something to tell the user."""

import errno

from auditor.model.errors import AuditorError, RunError
from auditor.model.text import without_credentials


class Outage(RunError):
    """Every further case would meet it too, so none is started."""


def explained(error: Exception) -> AuditorError:
    if isinstance(error, AuditorError):
        return error
    if not isinstance(error, OSError):
        return RunError(
            f"A fault in the auditor: {without_credentials(repr(error))}.",
            "Set AUDITOR_DEBUG=1 for a traceback, and report it.",
        )
    problem = f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}."
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Outage(problem, "Free some space (`auditor clean` helps), then use --resume.")
    return RunError(without_credentials(problem), "Check --out, --lockfiles and AUDITOR_CACHE.")
