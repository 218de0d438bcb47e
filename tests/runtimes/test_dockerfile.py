import pytest

from auditor.runtimes.docker import dockerfile


@pytest.mark.parametrize(
    ("image", "python", "expected"),
    [
        ("python:3.11", "3.8", "python:3.8"),
        ("python:3.11-slim-bookworm", "3.10", "python:3.10-slim-bookworm"),
        ("docker.io/library/python:3.11.4", "3.11", "docker.io/library/python:3.11.4"),
        ("python:3.11", "3.1", "python:3.1"),
        ("python", "3.9", "python:3.9"),
        ("python:slim", "3.9", "python:3.9-slim"),
        ("ubuntu:22.04", "3.9", "ubuntu:22.04"),
        ("someone/python:3.11", "3.9", "someone/python:3.11"),
    ],
)
def test_only_the_official_image_gets_the_cases_python(image, python, expected):
    assert dockerfile.with_python(image, python) == expected


def test_bases_are_swapped_but_stages_and_continued_lines_are_not():
    text = "ARG V=3.11\nFROM --platform=x python:${V} AS first\nRUN echo \\\n from here\nfrom first\n"
    rewritten = dockerfile.rewrite(
        text, lambda name: f"<{name}>", ca=False, arguments=["https_proxy", "PIP_INDEX_URL"]
    )
    assert rewritten.splitlines() == [
        "ARG V=3.11",
        "FROM <python:3.11> AS first",
        "ARG PIP_INDEX_URL",
        "RUN echo  from here",
        "FROM first",
    ]


def test_a_context_is_sent_only_for_copy_and_add():
    assert dockerfile.needs_context("FROM a\n copy . /x")
    assert not dockerfile.needs_context("FROM a\nCOPY --from=b /x /x\nRUN echo ADD x")
