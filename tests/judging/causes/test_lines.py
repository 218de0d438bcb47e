import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditor.judging.causes import read_lines
from auditor.judging.causes.lines import LONGEST_LINE, Line, numbered
from tests.support.saving import UNICODE, seeded, ways

STAMP = "2026-12-25T10:00:00.123Z"


@pytest.mark.parametrize("size", [1, 3, 1000])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_any_encoding_in_chunks_of_any_size(encoding: str, size: int) -> None:
    data = "the first line\r\n\n10%\r50%\rdone é\r\nlast".encode(encoding)
    chunks = (data[start : start + size] for start in range(0, len(data), size))
    assert list(read_lines(chunks)) == ["the first line", "", "done é", "last"]


@pytest.mark.parametrize(
    ("data", "lines"),
    [
        (b"", []),
        (b"a\n", ["a"]),
        (b"a\r", ["a"]),
        (b"a\xffb\n\xc3", ["a\ufffdb", "\ufffd"]),
        (b"a\x0cb\x1cc\n", ["a\x0cb\x1cc"]),
        (f"{STAMP} 1%\r2%\r3%\n".encode(), [f"{STAMP} 3%"]),
    ],
)
def test_odd_bytes(data: bytes, lines: list[str]) -> None:
    assert list(read_lines([data])) == lines


@pytest.mark.parametrize("pieces", [1, 5])
def test_a_long_line_keeps_its_start_and_counts_once(pieces: int) -> None:
    chunks = [b"start", *[b"x" * 70_000] * pieces, b"\nnext\n"]
    assert list(read_lines(chunks)) == ["start".ljust(LONGEST_LINE, "x"), "next"]


def test_no_byte_of_a_large_chunk_is_lost() -> None:
    assert list(read_lines([b"abcde\n" * 30_000])) == ["abcde"] * 30_000


def test_stamps_colour_and_trailing_space_are_taken_off() -> None:
    lines = [f"{STAMP}   \x1b[1;31mE\x1b[0m x \r\n", STAMP, "\x1b]8;;file:///a\x1b\\link", "x" * 20_000]
    assert list(numbered(lines)) == [
        Line(1, STAMP, "  E x"),
        Line(2, STAMP, ""),
        Line(3, None, "link"),
        Line(4, None, "x" * LONGEST_LINE),
    ]


@seeded
@given(st.lists(st.text("aé 漢😀\x0c", max_size=5), max_size=6), ways(UNICODE), st.integers(1, 40))
def test_lines_are_read_back_however_they_were_saved_and_cut(middle, save, size):
    lines = ["the first line", *middle, "last"]
    data = save("\n".join(lines))
    assert list(read_lines(data[start : start + size] for start in range(0, len(data), size))) == lines


def test_a_long_log_with_cr_line_ends_is_read_to_its_end() -> None:
    assert list(read_lines([b"abcde\r" * 300_000, b"\nlast"])) == ["abcde"] * 300_000 + ["last"]


def test_a_long_redrawing_at_the_start_is_still_one_line() -> None:
    assert list(read_lines([b"abcde\r" * 30_000, b"done\nnext"])) == ["done", "next"]


def test_a_log_copied_from_a_web_page_has_plain_spaces() -> None:
    assert list(numbered(["E\xa0\xa0 x"])) == [Line(1, None, "E   x")]
