"""How long steps tell the user that they are under way."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext


class Progress:
    """Says nothing. The terminal's version shows a live line; a pipe's, plain lines."""

    def step(self, title: str) -> AbstractContextManager[Callable[[str], None]]:
        """Yields a function that takes the step's latest line of output."""
        return nullcontext(lambda _line: None)

    def notice(self, text: str) -> None:
        pass
