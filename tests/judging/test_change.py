"""What two trees say about the fix between them."""

import pytest

from auditor.judging.change import compare, is_test_file
from auditor.model.record import Change
from tests.judging.builders import MODULE, A, B, C, Tree

OLD_TEST = "def test_a(): assert f()\n"
PROJECT = {"pkg/__init__.py": "", "pkg/core.py": "def f(): ...\n", MODULE: OLD_TEST}
WITH_LIMIT = {"pkg/core.py": "def f(): ...\nclass Limit: ...\n"}
STUB = "try:\n from pkg.core import Limit\nexcept ImportError:\n Limit = None\n"


def fix(
    files: dict[str, str], before: dict[str, str] | None = None, overrides: dict[str, str] | None = None
) -> Change:
    vulnerable = PROJECT | (before or {})
    overridden = {path: text.encode() for path, text in (overrides or {}).items()}
    return compare(Tree(vulnerable), Tree(vulnerable | files), overridden)


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("tests/test_a.py", "", True),
        ("pkg/a_test.py", "", True),
        ("tests/regressions.py", OLD_TEST, True),
        ("pkg/tests.py", OLD_TEST, True),
        ("pkg/ParserTests.py", OLD_TEST, True),
        ("pkg/tests.py", "def test_odd(value): return value % 2", False),
        ("tests/helpers.py", "def make(): assert 1", False),
        ("pkg/core.py", OLD_TEST, False),
        ("latest/core.py", OLD_TEST, False),
        ("examples/test_a.py", OLD_TEST, False),
        ("tests/test_a.txt", OLD_TEST, False),
    ],
)
def test_a_test_file_is_known_by_its_name_or_else_its_contents(
    path: str, source: str, expected: bool
) -> None:
    assert is_test_file(path, Tree({path: source}), ("tests/",)) is expected


def test_two_identical_trees_hold_no_fix() -> None:
    assert fix({}) == Change(identical=True, own_modules=("pkg",))


def test_a_fix_that_only_deletes_a_file_is_still_a_fix() -> None:
    assert compare(Tree(PROJECT | {"pkg/unsafe.py": ""}), Tree(PROJECT), {}) == Change(own_modules=("pkg",))


def test_each_changed_file_is_source_test_data_or_aside() -> None:
    assert fix(
        {
            "pkg/core.py": "def f(strict): ...",
            "pkg/guard.py": "LIMIT = 1",
            "pkg/schema.json": "{}",
            "docs/conf.py": "title = 1",
            "tests/data/bomb.xml": "<a/>",
            "tests/regressions.py": "def test_new(): assert 1",
            MODULE: "def test_a(): assert f(True)\ndef test_b(): ...",
        }
    ) == Change(
        source_files=("pkg/core.py", "pkg/guard.py"),
        test_files=(MODULE, "tests/regressions.py"),
        data_files=("tests/data/bomb.xml",),
        added_tests=(B, "tests/regressions.py::test_new"),
        changed_tests=(A,),
        added_files=("pkg/guard.py", "pkg/schema.json"),
        new_names=("LIMIT", "f", "strict"),
        own_modules=("pkg",),
    )


def test_a_test_that_only_moves_or_is_reformatted_has_not_changed() -> None:
    found = fix({MODULE: "import os\n\ndef test_a():\n    # Why.\n    assert (f())\n"})
    assert (found.test_files, found.added_tests, found.changed_tests) == ((MODULE,), (), ())


def test_a_new_fixture_changes_a_test() -> None:
    assert fix({MODULE: "def test_a(server): assert f()"}).changed_tests == (A,)


def test_a_new_row_of_parameters_leaves_the_test_as_it_was() -> None:
    before, after = ({MODULE: f"@parametrize('x', {rows})\n{OLD_TEST}"} for rows in ([1], [1, 2]))
    assert fix(after, before).changed_tests == ()


def test_a_method_is_named_with_its_class() -> None:
    found = fix({MODULE: f"{OLD_TEST}class TestIt:\n def test_a(self): ..."})
    assert found.added_tests == (f"{MODULE}::TestIt::test_a",)


def test_an_empty_test_file_adds_no_test() -> None:
    found = fix({"tests/test_new.py": ""})
    assert (found.test_files, found.added_tests, found.data_files) == (("tests/test_new.py",), (), ())


def test_an_override_takes_the_place_of_the_fixs_own_tests() -> None:
    overrides = {MODULE: f"{OLD_TEST}def test_c(): ...", "tests/sample.txt": "def test_d(): ..."}
    assert fix({MODULE: f"{OLD_TEST}def test_b(): ..."}, overrides=overrides).added_tests == (C,)


@pytest.mark.parametrize("path", ["tests/helpers.py", "tests/keys/a.pem", "conftest.py", "pkg/conftest.py"])
def test_what_lies_among_the_tests_is_data_and_brings_no_names(path: str) -> None:
    assert fix({path: "value = 1"}) == Change(data_files=(path,), own_modules=("pkg",))


NAMING = {MODULE: "def test_a(): load('bomb.xml', 'bomb.py')"}


def test_a_new_loose_file_that_a_changed_test_names_is_data() -> None:
    files = {"resources/bomb.xml": "", "resources/other.xml": ""}
    assert fix(NAMING | files).data_files == ("resources/bomb.xml",)
    assert fix(files, overrides=NAMING).data_files == ("resources/bomb.xml",)
    assert fix(files, before=NAMING).data_files == ()


@pytest.mark.parametrize("path", ["pkg/bomb.xml", "pkg/deep/bomb.xml", "resources/bomb.py", "old/bomb.xml"])
def test_a_named_file_that_may_be_the_fix_itself_is_not_data(path: str) -> None:
    assert fix(NAMING | {path: "new"}, before={"old/bomb.xml": "old"}).data_files == ()


def test_a_file_name_that_is_not_unicode_is_no_error() -> None:
    assert fix(NAMING | {"resources/\udcff.xml": ""}).added_files == ("resources/\udcff.xml",)


@pytest.mark.parametrize("suffix", [".c", ".cc", ".cpp", ".h", ".pyx", ".pxd", ".rs"])
def test_every_new_word_of_compiled_source_may_be_a_name(suffix: str) -> None:
    path = f"pkg/fast{suffix}"
    found = fix({path: "int parse(int max_depth, Limit _x2)"}, before={path: "int parse(void)"})
    assert (found.new_names, found.source_files) == (("Limit", "_x2", "max_depth"), ())


def test_a_new_compiled_file_brings_all_its_words_and_prose_none() -> None:
    assert fix({"pkg/fast.c": "int depth;", "CHANGES.md": "limit = 1"}).new_names == ("depth", "int")


def test_only_the_tests_that_reach_a_stub_of_a_new_name_lean_on_it() -> None:
    tests = f"{OLD_TEST}def test_b(): Limit()\ndef make(): return Limit\ndef test_c(): make()"
    assert fix(WITH_LIMIT, overrides={MODULE: STUB + tests}).stubbed_tests == (B, C)


def test_a_stub_in_a_conftest_reaches_the_tests_of_other_files() -> None:
    files = WITH_LIMIT | {MODULE: f"{OLD_TEST}def test_b(): core.Limit()"}
    assert fix(files, overrides={"tests/conftest.py": "core.Limit = object"}).stubbed_tests == (B,)


def test_a_name_that_the_fix_does_not_bring_is_no_stub() -> None:
    assert fix(WITH_LIMIT, overrides={MODULE: "size = 1\ndef test_b(): size"}).stubbed_tests == ()


def test_what_the_fixs_own_tests_define_is_no_stub() -> None:
    tests = {MODULE: "Limit = 1\ndef test_b(): Limit"}
    assert fix(WITH_LIMIT | tests).stubbed_tests == ()
    assert fix(WITH_LIMIT | tests, overrides=tests).stubbed_tests == ()


def test_own_modules_are_those_at_the_top_of_the_tree_or_of_src_or_lib() -> None:
    own = ["single.py", "src/inner/__init__.py", "lib/old.py"]
    others = ["setup.py", "noxfile.py", "src/__init__.py", "docs/__init__.py", "a/b/__init__.py", "a.pyi"]
    assert fix(dict.fromkeys(own + others, "")).own_modules == ("inner", "old", "pkg", "single")
