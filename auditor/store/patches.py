"""Making patches for `git apply` from the contents of files before and after a change."""

import stat
import tempfile
from collections.abc import Mapping
from pathlib import Path

from auditor.model.edits import Edits, File
from auditor.store.edits import write_edits
from auditor.store.git import git, git_text

_PLAIN = ("--binary", "--no-color", "--no-ext-diff", "--no-renames", "--src-prefix=a/", "--dst-prefix=b/")
# Whatever a .gitattributes among the files says.
_VERBATIM = "* -text -filter -ident !working-tree-encoding !diff\n"


def patch_for(root: Path | None, files: Mapping[str, bytes]) -> bytes:
    """Return the patch that turns the files under `root` into `files`. `root` is only read."""
    paths = {name: root / name for name in files if root and (root / name).is_file()}
    # `git apply` warns of a file whose mode is not the one that the patch states.
    programs = {name for name, path in paths.items() if path.stat().st_mode & stat.S_IXUSR}
    before = {name: File(path.read_bytes(), name in programs) for name, path in paths.items()}
    return patch_between(before, {name: File(content, name in programs) for name, content in files.items()})


def patch_between(before: Mapping[str, File], edits: Edits) -> bytes:
    """Return the patch that makes `edits`. `before` need hold only the files that are edited."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        git(folder, "init", "--quiet", "--template=")
        write_edits(folder, {".git/info/attributes": File(_VERBATIM.encode())})
        trees = []
        for files in (before, edits):
            write_edits(folder, files)
            git(folder, "add", "--all", "--force")
            trees.append(git_text(folder, "write-tree"))
        return git(folder, "diff-tree", "--patch", *_PLAIN, *trees)
