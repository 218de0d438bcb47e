"""What a file defines and tests, read without running it."""

import ast
import warnings
from textwrap import dedent

import pytest

from auditor.judging import code


def module(source: str) -> ast.Module:
    return code.parse(dedent(source).encode())


def gained(before: str, after: str) -> set[str]:
    return {entry[0] for entry in code.interface(module(after)) - code.interface(module(before))}


@pytest.mark.parametrize("source", [None, b"", b"print 'x'", b"x = 1\0", b"x = '\xff'", b"(" * 500])
def test_what_is_absent_or_not_python_is_an_empty_module(source: bytes | None) -> None:
    assert ast.dump(code.parse(source)) == ast.dump(ast.parse(""))


def test_a_files_own_encoding_is_honoured() -> None:
    assert list(code.bindings(code.parse("# coding: latin-1\né = 1".encode("latin-1")))) == ["é"]


def test_a_warning_about_the_source_is_neither_shown_nor_fatal() -> None:
    with warnings.catch_warnings(action="error"):
        assert list(code.bindings(code.parse(rb"pattern = '\d'"))) == ["pattern"]


def test_tests_are_named_as_pytest_names_them() -> None:
    found = code.tests_in(
        module("""
        def test_plain():
            def test_inner(): ...
        async def test_async(): ...
        def helper(): ...
        test_data = 1
        class TestOuter:
            def testCamel(self): ...
            def setUp(self): ...
            class TestInner:
                def test_deep(self): ...
        """)
    )
    assert {name: function.name for name, function in found.items()} == {
        "test_plain": "test_plain",
        "test_async": "test_async",
        "TestOuter::testCamel": "testCamel",
        "TestOuter::TestInner::test_deep": "test_deep",
    }


def test_tests_under_a_condition_or_a_guard_are_found() -> None:
    source = """
        if new:
            def test_if(): ...
        else:
            def test_else(): ...
        try:
            def test_try(): ...
        except ImportError:
            def test_except(): ...
        finally:
            def test_finally(): ...
        with patched:
            for each in cases:
                def test_loop(): ...
        """
    expected = {"test_if", "test_else", "test_try", "test_except", "test_finally", "test_loop"}
    assert set(code.tests_in(module(source))) == expected


@pytest.mark.parametrize(
    "source",
    [
        b"def test_a():\n    if x:\n        assert y",
        b"import pytest\ndef test_a(): run()",
        b"from django.test import Client\ndef test_a(): run()",
        b"class A(base.TestCase):\n    def test_a(self): self.check()",
    ],
)
def test_a_file_holds_tests_if_they_assert_or_use_a_test_tool(source: bytes) -> None:
    assert code.holds_tests(source) is True


@pytest.mark.parametrize(
    "source",
    [
        None,
        b"def test_odd(value): return value % 2 == 1",
        b"def test_odd(value): return check(value)\ndef check(value): assert value",
        b"import pytest\ndef helper(): assert 1",
    ],
)
def test_a_name_or_an_import_alone_does_not_make_tests(source: bytes | None) -> None:
    assert code.holds_tests(source) is False


@pytest.mark.parametrize(
    ("before", "after", "names"),
    [
        ("", "def f(): ...", {"f"}),
        ("", "async def f(a, *rest, b, **more): ...", {"f", "a", "rest", "b", "more"}),
        ("", "class A:\n def f(self): ...\n @classmethod\n def g(cls): ...", {"A", "f", "g"}),
        ("", "LIMIT = other", {"LIMIT"}),
        ("", "limit: int = 1", {"limit"}),
        ("", "a, b = c.d = other.e", {"a", "b", "d"}),
        ("", "import os.path.x, json as js\nfrom .a import b, c as d", {"os", "js", "b", "d"}),
        ("", "try:\n from a import b\nexcept ImportError:\n c = None", {"b", "c"}),
        ("def f(a): ...", "def f(a, strict): ...", {"f", "strict"}),
        ("def f(a): ...", "def f(a=1): ...", {"f"}),
        ("def f(a, *, b): ...", "def f(a, *, b=1): ...", {"f"}),
        ("def f(a, *, b): ...", "def f(a, b): ...", {"f"}),
        ("", "LIMIT = 1\nclass A: ...", {"LIMIT", "A"}),
        ("def f(a, b): ...", "def f(a): ...", {"f"}),
        ("def f(a, b): ...", "def f(b, a): ...", {"f"}),
        ("def f(a): ...\ndef g(): ...", "def f(a): ...\ndef g(a): ...", {"g", "a"}),
        ("class A:\n def f(self): ...", "class A:\n def f(self): self.limit = self.other", {"limit"}),
    ],
)
def test_names_and_signatures_that_a_change_brings(before: str, after: str, names: set[str]) -> None:
    assert gained(before, after) == names


@pytest.mark.parametrize(
    ("member", "names"),
    [
        ("x = 1", {"x"}),
        ("import x", {"x"}),
        ("class X: ...", {"X"}),
        ("def f(self, a): self.x = 1", {"f", "a", "x"}),
    ],
)
def test_a_namesake_in_another_class_does_not_hide_a_new_name(member: str, names: set[str]) -> None:
    first = f"class A:\n {member}\n"
    assert gained(f"{first}class B: ...", f"{first}class B:\n {member}") == names


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("def f(a): return a", "def f(a):\n local = check(a)\n return local"),
        ("def f(a=1): ...", "def f(a: int = 2) -> None: ..."),
        ("def f(*, a=1): ...", "def f(*, a=2): ..."),
        ("LIMIT = 1", "LIMIT = 2\nrun()"),
        ("def f(): ...\ndef g(): ...", "def g(): ..."),
    ],
)
def test_a_change_of_behaviour_alone_brings_no_name(before: str, after: str) -> None:
    assert gained(before, after) == set()


def test_bindings_are_the_top_level_statements_other_than_imports() -> None:
    bound = code.bindings(
        module("""\
        import a
        b = c
        def d(): local = 1
        class E: inner = 1
        a.f: int = 1
        if b:
            b = 2
        """)
    )
    lines = {name: [node.lineno for node in nodes] for name, nodes in bound.items()}
    assert lines == {"b": [2, 7], "d": [3], "E": [4], "f": [5]}


def test_a_test_reaches_names_through_helpers_data_and_fixtures() -> None:
    parsed = module("""
        CASES = [pkg.Limit]
        def fixture(): return CASES
        def helper(): return helper(deep)
        def unused(): return elsewhere
        def test_it(fixture): helper()
        """)
    reached = code.names_reached(code.tests_in(parsed)["test_it"], code.bindings(parsed))
    assert reached == {"fixture", "CASES", "pkg", "Limit", "helper", "deep"}
