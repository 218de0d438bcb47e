"""Small projects with a bug and its fix, laid out as the harnesses lay them out."""

import json
import os
import subprocess
from textwrap import dedent

import yaml

FIX_DATE = "2025-06-01T12:00:00Z"
# Every test that reads the real index sees it as of this day, so that none of them decays.
TODAY = "2025-12-01"

PACKAGING = """
    [build-system]
    requires = ["flit_core>=3.4"]
    build-backend = "flit_core.buildapi"
    [project]
    name = "gate"
    version = "1.0"
    description = "A test subject"
"""
VULNERABLE = {
    "pyproject.toml": PACKAGING,
    "gate.py": "def allowed(path):\n    return True\n",
    "tests/test_basics.py": "import gate\n\ndef test_plain_path():\n    assert gate.allowed('a')\n",
}
FIX = {
    "gate.py": "def allowed(path):\n    return '..' not in path\n",
    "tests/test_security.py": "import gate\n\ndef test_traversal():\n    assert not gate.allowed('../a')\n",
}
FLIP = "tests/test_security.py::test_traversal"


def git(folder, *arguments, date=FIX_DATE):
    identity = [
        "-c",
        "user.name=tests",
        "-c",
        "user.email=tests@example.invalid",
        "-c",
        "commit.gpgsign=false",
    ]
    dates = {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
    command = ["git", "-C", folder, *identity, *arguments]
    return subprocess.run(
        command, check=True, capture_output=True, text=True, env=os.environ | dates
    ).stdout.strip()


def write(folder, files):
    """A content of None removes the file."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink(missing_ok=True)
        else:
            path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())


def commit(folder, files, message="change", date=FIX_DATE):
    write(folder, files)
    if not (folder / ".git").exists():
        git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", message, date=date)
    return git(folder, "rev-parse", "HEAD")


def repository(folder, before=None, fix=None):
    """`before` and `fix` amend the standard project. Returns the two commits."""
    return commit(folder, VULNERABLE | (before or {})), commit(folder, FIX | (fix or {}))


def case_file(folder, before=None, fix=None, name="gate-1", **fields):
    _, fixed = repository(folder / f"{name}-repository", before, fix)
    document = {
        "id": name,
        "project": "gate",
        "git": {"repository": f"{name}-repository", "fix": fixed},
        **fields,
    }
    (folder / f"{name}.yaml").write_text(yaml.safe_dump(document))
    return folder / f"{name}.yaml"


def workspace(root, before=None, fix=None, name="GHSA-test", **meta):
    """A Vul4Py workspace under `root`, with the lists that the harness's own preparation would make."""
    origin = root.parent / f"{root.name}-{name}" / "gate"
    parent, fixed = repository(origin, before, fix)
    folder = root / "workspaces" / name
    folder.mkdir(parents=True)
    for side, revision in (("vulnerable", parent), ("fixed", fixed)):
        git(folder, "clone", "-q", str(origin), side)
        git(folder / side, "checkout", "-q", revision)

    def tests(listing):
        return [path for path in listing.splitlines() if path.endswith(".py") and "test" in path]

    stated = {
        "cve_id": name,
        "repo_url": str(origin),
        "fix_commit": fixed,
        "vulnerable_ref": parent,
        "fixed_ref": fixed,
        "python_version": "3.11",
        "install_cmds": ["pip install -e ."],
        "functional_test_cmd_base": "pytest -q",
        "baseline_test_files": tests(git(origin, "ls-tree", "-r", "--name-only", parent)),
        "exploit_test_cmd_base": "pytest -q",
        "new_test_files": tests(git(origin, "diff", "--name-only", "--diff-filter=AM", parent, fixed)),
    }
    (folder / "meta.json").write_text(json.dumps(stated | meta))
    return folder


def snapshot(folder):
    """Everything about a folder that a reader must leave alone."""
    return {
        path: (path.lstat().st_mtime_ns, path.lstat().st_nlink, path.is_file() and path.read_bytes())
        for path in folder.rglob("*")
    }
