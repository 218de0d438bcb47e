import traceback
from collections.abc import Callable

import pytest

from auditor.judging.causes import Frame, Link, Raised, chain_of
from auditor.judging.causes.tracebacks import MOST_EXCEPTIONS, MOST_FRAMES, MOST_LINES


def caught(action: Callable[[], object]) -> Exception:
    with pytest.raises(Exception) as raised:
        action()
    return raised.value


def throw(error: Exception, cause: Exception | None = None, context: Exception | None = None) -> Exception:
    def inner() -> None:
        raise error

    caught(inner)
    error.__cause__, error.__context__, error.__suppress_context__ = cause, context, False
    return error


def read(error: Exception) -> tuple[Raised, ...]:
    return chain_of("".join(traceback.format_exception(error)))


def outline(chain: tuple[Raised, ...]) -> list[tuple[str, str, Link]]:
    return [(raised.type, raised.message, raised.link) for raised in chain]


def test_a_native_chain_is_read_from_its_end() -> None:
    chain = read(throw(ValueError("c\nd"), throw(OSError("b"), context=throw(KeyError()))))
    assert outline(chain) == [
        ("ValueError", "c\nd", Link.ENDED),
        ("OSError", "b", Link.CAUSE),
        ("KeyError", "", Link.CONTEXT),
    ]
    assert [raised.frames for raised in chain] == [(Frame(__file__, "caught"), Frame(__file__, "inner"))] * 3


def test_exceptions_that_were_never_raised_have_no_frames() -> None:
    assert read(ValueError("x")) == (Raised("ValueError", "x", ()),)
    assert outline(read(throw(ValueError("b"), OSError("a"))))[1] == ("OSError", "a", Link.CAUSE)


def test_groups_are_unwrapped_to_their_leaves() -> None:
    inner = throw(ExceptionGroup("inner", [throw(OSError("b"), throw(KeyError(1))), TypeError("c")]))
    outer = ExceptionGroup("outer", [throw(ValueError("a")), inner, throw(NameError("d"), throw(EOFError()))])
    chain = read(throw(outer, context=throw(IndexError("first"))))
    assert [(raised.type, raised.link) for raised in chain] == [
        ("ValueError", Link.ENDED),
        ("OSError", Link.ENDED),
        ("TypeError", Link.ENDED),
        ("NameError", Link.ENDED),
        ("EOFError", Link.CAUSE),
        ("KeyError", Link.CAUSE),
        ("IndexError", Link.CONTEXT),
    ]
    assert [len(raised.frames) for raised in chain] == [2, 2, 0, 2, 2, 2, 2]


def test_a_group_may_be_the_cause() -> None:
    chain = read(throw(RuntimeError("x"), throw(ExceptionGroup("g", [throw(OSError("a"))]))))
    assert outline(chain) == [("RuntimeError", "x", Link.ENDED), ("OSError", "a", Link.CAUSE)]


def test_a_traceback_quoted_in_a_message_is_only_text() -> None:
    quoted = "".join(traceback.format_exception(throw(MemoryError())))
    assert [raised.type for raised in read(throw(AssertionError(f"child said:\n{quoted}")))] == [
        "AssertionError"
    ]


def test_a_syntax_error_keeps_its_code() -> None:
    (raised,) = read(caught(lambda: compile("x = = 1", "a.py", "exec")))
    assert (raised.type, raised.code, raised.frames[-1]) == ("SyntaxError", "x = = 1", Frame("a.py", ""))
    assert read(throw(ValueError()))[0].code == ""


LONG = """\
[gw0] linux -- Python 3.11.2
path = 'a'
size = 2

    async def test_it(path, size):
        def helper(): "raise MemoryError"
>       load(path)

tests/test_it.py:4:
_ _ _ _ _ _ _ _
pkg/a.py:7: in load
    parse()
_ _ _ _ _ _ _ _

    def parse():
>       raise pkg.Bad("one\\ntwo")
E       pkg.Bad: one
E
E       two

local = 1

pkg/b.py:9: Bad
"""


def test_pytests_long_style() -> None:
    frames = (Frame("tests/test_it.py", "test_it"), Frame("pkg/a.py", "load"), Frame("pkg/b.py", "parse"))
    (raised,) = chain_of(LONG)
    assert raised == Raised("pkg.Bad", "one\n\ntwo", frames)
    assert (raised.name, raised.arguments) == ("Bad", "path = 'a'\nsize = 2")
    assert [line.number for line in raised.lines] == [17, 18, 19]


def test_a_bare_assertion_is_an_assertion_error() -> None:
    assert chain_of("E   assert 1 == 2") == (Raised("AssertionError", "assert 1 == 2", ()),)


def test_words_without_a_traceback_are_pytests_own() -> None:
    assert chain_of("[gw1] linux\n  source\n> more\nsaid so\nand so") == (
        Raised("<pytest>", "said so\nand so", ()),
    )
    assert chain_of("") == ()


def test_only_so_much_is_kept() -> None:
    frames = "".join(f"a.py:1: in f{number}\n" for number in range(300))
    (raised,) = chain_of(frames + "E   OSError: x\n" * 30 + "b.py:1: OSError\n" * 5)
    assert (len(raised.frames), raised.frames[-2].function) == (MOST_FRAMES + 1, "f299")
    assert len(raised.lines) == len(chain_of("some words\n" * 30)[0].lines) == MOST_LINES
    link = "\nThe above exception was the direct cause of the following exception:\n"
    chain = chain_of(link.join(f"E   OSError: {number}" for number in range(80)))
    assert (len(chain), chain[0].message, chain[-1].message) == (MOST_EXCEPTIONS, "79", "0")
