"""Case files give the same case however they were saved."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditor.harnesses import read_harness
from auditor.harnesses.vul4py.meta import parse_meta
from auditor.model.errors import InputError
from auditor.store.documents import read_json, read_yaml
from tests.support.saving import seeded, ways

PYTHONS = st.sampled_from(["3.9", "3.10", "3.10.0", "3.20"])
COMMITS = st.text("019e", min_size=7, max_size=12)
PATHS = st.text("aé .", max_size=5).map("tests/a{}.py".format)
QUOTES = st.sampled_from(["", '"'])


@seeded
@given(PYTHONS.filter(lambda python: python.count(".") == 1), COMMITS, PATHS, QUOTES, st.booleans(), ways())
def test_meta_json(tmp_path_factory, python, commit, path, quote, escaped, save):
    file = tmp_path_factory.getbasetemp() / "meta.json"
    document = {"python_version": "?", "fix_commit": commit, "new_test_files": [path], "extra": None}
    text = json.dumps(document, indent="\t", ensure_ascii=escaped).replace('"?"', quote + python + quote)
    file.write_bytes(save(text))
    meta = parse_meta(read_json(file), file)
    assert (meta.python_version, meta.fix_commit, meta.new_test_files) == (python, commit, (path,))


@seeded
@given(PYTHONS, COMMITS, PATHS, QUOTES, st.sampled_from([" ", "\xa0"]), ways())
def test_case_yaml(tmp_path_factory, python, commit, path, quote, space, save):
    file = tmp_path_factory.getbasetemp() / "saved.yaml"
    text = "id: a\npython: '{}'\ngit:\n  repository: r\n  fix: '{}'\ntests:\n  security:\n  - '{}'\n"
    file.write_bytes(save(text.replace("'", quote).replace(" ", space).format(python, commit, path)))
    case = read_harness(file)[0].load()
    assert (case.python, case.fixed.revision, case.security.files) == (python, commit, (path,))


@seeded
@given(st.text("{}[]:,-\"'&*!|>#%\\u0 \t\n\0a"), st.sampled_from([read_json, read_yaml]))
def test_any_text_is_a_document_or_an_error_that_names_the_file(tmp_path_factory, text, read):
    file = tmp_path_factory.getbasetemp() / "any.txt"
    file.write_text(text)
    try:
        document = read(file)
    except InputError as error:
        assert "any.txt" in str(error)
    else:
        assert document is None or isinstance(document, dict | list | str | int)


def test_an_empty_file_is_called_empty(tmp_path):
    (tmp_path / "meta.json").write_text("\n")
    with pytest.raises(InputError, match=r"meta\.json is empty"):
        read_json(tmp_path / "meta.json")
