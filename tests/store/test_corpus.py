import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auditor.model.errors import InputError
from auditor.store.corpus import Row, read_corpus

ROW = Row("GHSA-1", "https://example.invalid/a.b", "abc1234")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("vuln_id,repo_url,fix_commit\nGHSA-1,https://example.invalid/a.b,abc1234\n", "utf-8-sig"),
        ("vuln_id\trepo_url\tfix_commit\r\nGHSA-1\thttps://example.invalid/a.b/\tabc1234", "utf-16"),
        (
            "Corpus é\n\n Fix Commit ;Note;VULN_ID;repo-url\n;;;\nabc1234;x;GHSA-1; https://example.invalid/a.b\n\n",
            "cp1252",
        ),
    ],
)
def test_a_corpus_reads_alike_however_it_was_saved(tmp_path, text, encoding):
    (tmp_path / "c.csv").write_bytes(text.encode(encoding))
    assert read_corpus(tmp_path / "c.csv") == [ROW]


def test_a_bad_row_names_its_line_and_spares_the_others(tmp_path):
    (tmp_path / "c.csv").write_text(
        "vuln_id,repo_url,fix_commit\n../x,repo,abc\nb,repo,1.2E+34\nc,repo,abc\n"
    )
    first, second, third = read_corpus(tmp_path / "c.csv")
    assert "line 2: vuln_id" in str(first.problem)
    assert "spreadsheet" in str(second.problem)
    assert third == Row("c", str(tmp_path / "repo"), "abc")


@settings(derandomize=True, database=None, deadline=None)
@given(st.binary())
def test_any_bytes_give_rows_or_a_clear_error(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "fuzz.csv"
    path.write_bytes(b"vuln_id,repo_url,fix_commit\n" + data)
    try:
        rows = read_corpus(path)
    except InputError as error:
        assert "fuzz.csv" in str(error)
    else:
        assert all("/" not in row.id for row in rows)
