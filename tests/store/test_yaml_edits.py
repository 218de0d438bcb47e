import pytest

from auditor.store.documents import read_yaml
from auditor.store.yaml_edits import with_fields

WRITTEN_BY_HAND = """\
# Reviewed by the maintainers.
format: 1
python: 3.10  # the oldest that works
git:
    fix: 12e4567
install:
    - pip install -e .
    - |
      make data

# The suite is slow.
tests:
    suite: [tests]  # all of them
    variables:
timeout: "900"
"""


def changed(folder, content, **fields):
    file = folder / "case.yaml"
    file.write_bytes(content)
    document = read_yaml(file) | {"format": 1}
    document["tests"] |= fields.pop("tests", {})
    return with_fields(file, document | fields)


def test_a_file_with_nothing_to_change_stays_as_it_is(tmp_path):
    assert changed(tmp_path, WRITTEN_BY_HAND.encode()) == WRITTEN_BY_HAND


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\n", "utf-16")])
def test_only_the_fields_that_differ_are_written_anew(tmp_path, newline, encoding):
    text = changed(
        tmp_path,
        WRITTEN_BY_HAND.removesuffix("\n").replace("\n", newline).encode(encoding),
        python="3.9",
        install=["pip install -r lock.txt"],
        tests={"variables": {"CI": "true"}, "command": "pytest"},
        system_packages=["git"],
    )
    assert text.split(newline) == [
        "# Reviewed by the maintainers.",
        "format: 1",
        "python: '3.9'  # the oldest that works",
        "git:",
        "    fix: 12e4567",
        "install:",
        "- pip install -r lock.txt",
        "",
        "# The suite is slow.",
        "tests:",
        "    suite: [tests]  # all of them",
        "    variables:",
        "      CI: 'true'",
        "    command: pytest",
        'timeout: "900"',
        "system_packages:",
        "- git",
        "",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "tests:\n  security: &files [a.py, b.py]\n  suite: *files\n",
        '{"tests": {"security": ["a.py", "b.py"], "suite": ["a.py", "b.py"]}}',
        "tests: {security: [a.py, b.py], suite: [a.py, b.py]}\n",
    ],
)
def test_aliases_and_flow_style_give_the_wanted_values_too(tmp_path, text):
    (file := tmp_path / "new.yaml").write_text(changed(tmp_path, text.encode(), tests={"suite": ["a.py"]}))
    assert read_yaml(file) == {"format": "1", "tests": {"security": ["a.py", "b.py"], "suite": ["a.py"]}}
