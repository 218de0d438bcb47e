"""The auditor's own trouble. A failed install or a red test is a value, never one of these."""


class AuditorError(Exception):
    """Something to tell the user, with what to do about it."""

    exit_code = 3

    def __init__(self, problem: str, remedy: str = "") -> None:
        super().__init__(problem, remedy)
        self.problem = problem
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.problem} {self.remedy}".strip()


class InputError(AuditorError):
    """A wrong call or an unreadable input. The message names file, place and remedy."""

    exit_code = 2


class RunError(AuditorError):
    """The engine, the index or the disk failed us. It says nothing about the case."""


class NoSuchPython(RunError):
    """The runtime cannot supply that version."""


class NoImage(RunError):
    """An image could be neither pulled nor built."""


class SourceError(RunError):
    """One case's repository or image could not be had. That says nothing about the next case's."""
