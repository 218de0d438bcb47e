"""Git on the host. In someone else's repository it only reads, and runs none of its hooks or filters."""

import os
import re
import subprocess
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from auditor.model.errors import InputError, RunError, SourceError
from auditor.model.keys import key_of
from auditor.model.text import without_credentials
from auditor.store.files import new_folder

_SETTINGS = (
    "safe.directory=*",
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.autocrlf=false",
    "core.quotePath=false",
    "log.showSignature=false",
    "gc.auto=0",
    "maintenance.auto=false",
)
UPLOAD_PACK = "--upload-pack=git -c 'safe.directory=*' upload-pack"
_VARIABLES = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LFS_SKIP_SMUDGE": "1",
    # A partial clone would otherwise fetch into the user's repository.
    "GIT_NO_LAZY_FETCH": "1",
    "LC_ALL": "C",
}
_INHERITED_BY_HOOKS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class GitError(RunError):
    pass


def git(
    folder: Path, *arguments: str | Path, stdin: bytes = b"", variables: Mapping[str, str] | None = None
) -> bytes:
    settings = [part for setting in _SETTINGS for part in ("-c", setting)]
    inherited = {name: value for name, value in os.environ.items() if name not in _INHERITED_BY_HOOKS}
    try:
        done = subprocess.run(
            ["git", "-C", folder, *settings, *arguments],
            input=stdin,
            capture_output=True,
            env=inherited | _VARIABLES | dict(variables or {}),
            check=False,
        )
    except FileNotFoundError:
        raise RunError("git is not installed.", "Install it and put it on PATH.") from None
    if done.returncode:
        said = without_credentials(done.stderr.decode(errors="replace")).strip()[-600:]
        raise GitError(f"git {arguments[0]} failed: {said}")
    return done.stdout


def git_text(folder: Path, *arguments: str | Path) -> str:
    return os.fsdecode(git(folder, *arguments)).strip()


def commit_of(repository: Path, revision: str) -> str | None:
    try:
        return git_text(repository, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except GitError:
        return None


def committed_at(repository: Path, commit: str) -> datetime:
    return datetime.fromtimestamp(int(git_text(repository, "log", "-1", "--format=%ct", commit)), UTC)


def blobs(repository: Path, commit: str) -> dict[str, str]:
    """Every file of a commit, with the id of its contents."""
    entries = (
        entry.partition("\t") for entry in os.fsdecode(git(repository, "ls-tree", "-rz", commit)).split("\0")
    )
    return {path: about.split()[2] for about, _, path in entries if " blob " in about}


def is_repository(folder: Path) -> bool:
    return (folder / ".git").exists() or ((folder / "HEAD").is_file() and (folder / "objects").is_dir())


def locate(repository: str, relative_to: Path) -> str:
    """An address without its trailing slash, or a local path made absolute."""
    if re.match(r"[\w+.-]+://|[^/]+:", repository) or not repository:
        return repository.rstrip("/")
    return os.path.normpath(relative_to.absolute() / os.path.expanduser(repository))  # noqa: PTH111


def obtain(repository: str, revision: str, cache: Path) -> tuple[Path, str]:
    """A local repository that has the revision, cloned into the cache if need be, and the full commit."""
    shown = without_credentials(repository)
    # This applies the user's `insteadOf` rules.
    address = git_text(cache, "ls-remote", "--get-url", "--", repository).removeprefix("file://")
    if address.startswith("/"):
        spellings = (address, address.removesuffix(".git"), f"{address}.git")
        folder = next((Path(path) for path in spellings if is_repository(Path(path))), None)
        if not folder:
            raise InputError(f"{address} is not a git repository.", "Mend the case's repository.")
        commit = commit_of(folder, revision)
    else:
        folder = cache / "repositories" / key_of(shown.lower().removesuffix(".git"))[:24]
        with FileLock(f"{folder}.lock"):
            commit = _fetch(repository, revision, folder)
    if not commit:
        raise InputError(
            f"{shown} has no single commit {revision}.", "Give the full id of a commit that it has."
        )
    return folder, commit


def _fetch(repository: str, revision: str, folder: Path) -> str | None:
    # A branch may have moved since the last run; a commit cannot have.
    named = re.match(r"[0-9a-fA-F]{7,}(?![\w./-])", revision)
    if named and folder.exists() and (commit := commit_of(folder, revision)):
        return commit
    try:
        if folder.exists():
            git(
                folder, "fetch", "--quiet", "--tags", "--force", "--", repository, "refs/heads/*:refs/heads/*"
            )
        else:
            with new_folder(folder) as partial:
                git(partial, "clone", "--quiet", "--bare", "--template=", "--", repository, ".")
                git(partial, "remote", "set-url", "origin", without_credentials(repository))
    except GitError as error:
        remedy = "Check the address and the network, or point git at a copy with `insteadOf`."
        raise SourceError(f"Could not fetch {without_credentials(repository)}. {error}", remedy) from None
    if named and not commit_of(folder, revision):  # on no branch, as a pull request's commits can be
        try:
            git(folder, "fetch", "--quiet", "--", repository, f"{named[0]}:refs/kept/{named[0]}")
        except GitError:
            return None
    return commit_of(folder, revision)
