"""Which files of a tree are tests, test data or source, by path alone."""

import re
from pathlib import PurePosixPath

_TEST_FOLDER = re.compile(r"(unit|func|functional|integration)?_?tests?|testing|testsuite|tests?[_-]\w+|\w+[_-]tests?", re.I)
_DATA_FOLDERS = {"fixtures", "testdata", "__snapshots__", "cassettes"}
_ASIDE_FOLDERS = {"doc", "docs", "example", "examples", "benchmark", "benchmarks", "demo", "demos", "scripts"}


def in_test_folder(path: str) -> bool:
    return any(_TEST_FOLDER.fullmatch(part) for part in PurePosixPath(path).parts[:-1])


def named_like_tests(path: str) -> bool:
    """Whether pytest would collect the file by default."""
    return bool(re.fullmatch(r"test_.*\.py|.*_test\.py", PurePosixPath(path).name))


def is_aside(path: str) -> bool:
    """Whether the file belongs to documentation, examples or tooling."""
    return PurePosixPath(path).parts[0].lower() in _ASIDE_FOLDERS or path.startswith(".")


def is_test_data(path: str) -> bool:
    return in_test_folder(path) or not _DATA_FOLDERS.isdisjoint(PurePosixPath(path).parts[:-1])


def stays_inside(path: str) -> bool:
    """Whether a relative path from a case file can only name something inside its tree."""
    pure = PurePosixPath(path)
    return bool(path) and not pure.is_absolute() and ".." not in pure.parts and "\0" not in path
