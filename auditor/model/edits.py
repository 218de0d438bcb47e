"""What a patch does to a tree, file by file."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class File:
    """The content of a `link` is its target."""

    content: bytes
    executable: bool = False
    link: bool = False


# By path from the root of the tree. None removes the file.
Edits = Mapping[str, File | None]
