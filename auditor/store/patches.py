"""A patch that `git apply` takes, from files before and after."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from auditor.store.git import git, git_text

_PLAIN = ("--binary", "--no-color", "--no-ext-diff", "--no-renames", "--src-prefix=a/", "--dst-prefix=b/")


def patch_for(root: Path | None, files: Mapping[str, bytes]) -> bytes:
    """What turns the files under `root` into `files`. `root` is only read."""
    before = {name: (root / name).read_bytes() for name in files if root and (root / name).is_file()}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        git(folder, "init", "--quiet", "--template=")
        trees = []
        for contents in (before, files):
            for path, content in contents.items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(content)
            git(folder, "add", "--all", "--force")
            trees.append(git_text(folder, "write-tree"))
        return git(folder, "diff-tree", "--patch", *_PLAIN, *trees)
