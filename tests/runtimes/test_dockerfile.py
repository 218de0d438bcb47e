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


BUILTINS = {"TARGETPLATFORM": "linux/amd64", "BUILDPLATFORM": "linux/amd64", "TARGETARCH": "amd64"}


def rewritten(text, arguments=(), **base):
    def base_for(name):
        return dockerfile.Base(f"<{name}>", **base)

    return dockerfile.rewrite(text, base_for, ca=False, arguments=arguments, builtins=BUILTINS).splitlines()


def test_bases_are_swapped_but_stages_and_continued_lines_are_not():
    text = "ARG U=1 V=3.11\nFROM --platform=$BUILDPLATFORM python:${V} AS first\nRUN echo \\\n from here\nfrom first\n"
    assert rewritten(text, ["https_proxy", "PIP_INDEX_URL"]) == [
        "ARG U=1 V=3.11",
        "FROM <python:3.11> AS first",
        "ARG PIP_INDEX_URL",
        "RUN echo  from here",
        "FROM first",
    ]


@pytest.mark.parametrize(
    ("text", "platform"),
    [
        ("FROM a", None),
        ("FROM --platform=linux/x86_64 a", "linux/amd64"),
        ("FROM --platform=linux/arm64/v8 a AS first\nFROM first", "linux/arm64"),
        ("FROM --platform=linux/arm64 a AS first\nFROM b", None),
        ("ARG P=arm64\nFROM --platform=${P} a", "linux/arm64"),
        ("FROM --platform=linux/$TARGETARCH a", "linux/amd64"),
    ],
)
def test_the_platform_of_the_final_stage(text, platform):
    assert dockerfile.stated_platform(text, BUILTINS) == platform


def test_a_stage_keeps_a_platform_of_its_own():
    assert rewritten("FROM --platform=linux/arm64 a") == ["FROM --platform=linux/arm64 <a>"]


@pytest.mark.parametrize(("text", "base_user"), [("FROM a\nUSER app", ""), ("FROM a", "app")])
def test_a_copied_here_document_is_written_as_root(text, base_user):
    *_, before, _, after = rewritten(f"{text}\nCOPY <<EOF /etc/a\ntext\nEOF", user=base_user)
    assert (before, after) == ("USER 0", "USER app")


@pytest.mark.parametrize(
    ("frontend", "kept"), [("docker/dockerfile:1.7", False), ("docker/dockerfile:1-labs", True)]
)
def test_only_a_frontend_that_is_not_built_in_is_named(frontend, kept):
    assert (rewritten(f"# syntax={frontend}\nFROM a")[0] == f"# syntax={frontend}") is kept


@pytest.mark.parametrize(
    ("line", "needs", "classic"),
    [
        ("COPY --chown=a --from=b c d", False, "COPY --chown=a --from=b c d"),
        ("RUN echo --mount=type=cache", False, "RUN echo --mount=type=cache"),
        ("COPY --link a b", True, "COPY a b"),
        ("RUN --mount=target=/c,type=cache pip list", True, "RUN pip list"),
        ("RUN --mount=type=cache,target=/c <<EOF\nls\nEOF", True, 'RUN ["/bin/sh", "-c", "ls\\n"]'),
        ("RUN --mount=type=bind,target=/c ls", True, "RUN --mount=type=bind,target=/c ls"),
        ("COPY --chmod=755 a b", True, "COPY --chmod=755 a b"),
    ],
)
def test_what_needs_buildkit_and_what_the_classic_builder_gets(line, needs, classic):
    assert (dockerfile.needs_buildkit(line), dockerfile.without_optimisations(line)) == (
        needs,
        f"{classic}\n",
    )


@pytest.mark.parametrize(
    ("image", "older"),
    [
        ("python:3.8-slim-trixie", "python:3.8-slim"),
        ("python:3.6-bookworm", "python:3.6"),
        ("python:3.7-alpine3.22", "python:3.7-alpine"),
        ("python:3.7-slim", "python:3.7-slim"),
    ],
)
def test_a_tag_without_its_system_release(image, older):
    assert dockerfile.without_release(image) == older


def test_a_context_is_sent_only_where_it_is_used():
    assert dockerfile.needs_context("FROM a\nRUN --mount=target=/x ls")
    assert not dockerfile.needs_context("FROM a\nRUN --mount=type=cache,target=/x ls")
    assert dockerfile.needs_context("FROM a\n copy . /x")
    assert not dockerfile.needs_context("FROM a\nCOPY --from=b /x /x\nRUN echo ADD x")


@pytest.mark.parametrize(
    ("later", "rewritten"),
    [
        ("FROM Base\nWORKDIR /a\nRUN a\nRUN b\n", "FROM Base\nWORKDIR /a\nARG V=1\nRUN a\nRUN b\n"),
        ("FROM base\nWORKDIR /$V\n", "FROM base\nARG V=1\nWORKDIR /$V\n"),
        ("FROM base\nARG V=2\n", "FROM base\nARG V=1\nARG V=2\n"),
        ("FROM base\nARG V\nRUN a\n", "FROM base\nARG V=1\nRUN a\n"),
        ("FROM base AS next\nFROM next\nRUN a\n", "FROM base AS next\nFROM next\nARG V=1\nRUN a\n"),
        ("FROM debian\nARG V\nRUN a\n", "FROM debian\nARG V\nRUN a\n"),
    ],
)
def test_a_stage_has_the_arguments_of_the_stage_that_it_is_built_on(later, rewritten):
    first = "ARG V=0\nFROM debian AS base\nARG V=1\n"
    assert dockerfile.with_inherited_arguments(first + later) == first + rewritten
