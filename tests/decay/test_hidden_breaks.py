import pytest

from tests.support import projects


@pytest.mark.long
def test_a_break_that_an_earlier_one_hides_is_found_too(auditor, own_index, tmp_path):
    for name, day in (("ownfirst", "2025-06-03"), ("ownsecond", "2025-06-07")):
        own_index.release(name, "1.0", "2025-01-01")
        own_index.release(name, "2.0", day, "raise RuntimeError('broken')")
    before = {
        "pyproject.toml": projects.PACKAGING
        + '    [dependency-groups]\n    test = ["ownfirst", "ownsecond"]\n',
        "tests/conftest.py": "import ownfirst, ownsecond\n",
    }
    projects.case_file(tmp_path, before, install=["pip install -e ."])
    flags = ("--harness", ".", "--runtime", "local", "--json", "--today", "2025-06-10")
    done = auditor("bisect", "gate", *flags, PIP_EXTRA_INDEX_URL=own_index.url)
    assert [(each["package"], each["first_bad"]) for each in done.json["breaks"]] == [
        ("ownfirst", "2.0"),
        ("ownsecond", "2.0"),
    ]
    assert done.case["bisection"]["mended"]
