import csv
import io
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auditor.reports.spreadsheet import delimited


def test_values_are_kept_and_formulas_are_not():
    row = ["a,b", -1, -0.5, "-", None, True, "=1+1", "\t@x", "-1+1", "a;=1"]
    assert delimited([row]) == "\"a,b\",-1,-0.5,-,,true,'=1+1,'@x,'-1+1,a;'=1\n"


@pytest.mark.parametrize("delimiter", [",", "\t"])
@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.text('=+-@;,"\t\r\n\x00 1a'), min_size=2, max_size=4))
def test_no_cell_starts_a_formula_even_if_semicolons_divide_cells(delimiter, row):
    text = delimited([row], delimiter)
    (cells,) = csv.reader(io.StringIO(text), delimiter=delimiter)
    assert len(cells) == len(row)
    for part in (part.strip() for cell in cells for part in cell.split(";")):
        assert not part.startswith(tuple("=+-@")) or re.fullmatch(r"-\d*", part)
