"""Tell from a path alone what kind of file it names, such as a test, and whether that lies outside its tree."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

_TEST_FOLDER = re.compile(r"(\w+[_-]|unit)?tests?([_-]\w+)?|testing|testsuite|testdata|fixtures", re.I)
_ASIDE = re.compile(
    r"\..*|docs?(_\w+)?|examples?|samples?|bench(marks?)?|demos?|scripts?|tools|fuzz(ing)?", re.I
)


def named_like_tests(path: str) -> bool:
    """Return whether pytest would collect the file by default."""
    return bool(re.fullmatch(r"test_.*\.py|.*_test\.py", PurePosixPath(path).name))


def is_compiled(path: str) -> bool:
    """Return whether the file is source code that a build has to compile."""
    return path.endswith(
        (".c", ".cc", ".cpp", ".cxx", ".f", ".f90", ".h", ".hpp", ".pxd", ".pxi", ".pyx", ".rs")
    )


def is_aside(path: str) -> bool:
    """Return whether the file belongs to documentation, examples or tooling."""
    return "/" in path and bool(_ASIDE.fullmatch(path.partition("/")[0]))


def folders_of_tests(paths: Iterable[str]) -> tuple[str, ...]:
    """Return the test folders that the paths lie in, each with a trailing slash.

    Inside a package, `test` may be the project's own testing tools, so there it counts only if it holds tests.
    """
    found = set()
    for path in paths:
        *folders, name = path.split("/")
        depth = next((depth for depth, folder in enumerate(folders) if _TEST_FOLDER.fullmatch(folder)), None)
        if depth is not None and (depth == 0 or folders[depth] == "tests" or named_like_tests(name)):
            found.add("/".join(folders[: depth + 1]) + "/")
    return tuple(sorted(found))


def as_walked(paths: Iterable[str]) -> list[str]:
    """Sort paths as a walk meets them, each folder's files before its folders. Tests can depend on that order."""
    return sorted(paths, key=lambda path: (path.split("/")[:-1], path))


def stays_inside(path: str) -> bool:
    """Return whether a relative path from a case file can only name something inside its tree."""
    pure = PurePosixPath(path)
    return bool(path) and not pure.is_absolute() and ".." not in pure.parts and "\0" not in path
