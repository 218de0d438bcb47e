"""The image for a case: the harness's Dockerfile, on the case's Python."""

import os
import tempfile
import time
from functools import partial
from pathlib import Path

from docker.errors import APIError
from docker.utils import exclude_paths
from filelock import FileLock

from auditor.model.case import Build
from auditor.model.errors import InputError, NoImage
from auditor.model.keys import key_of
from auditor.model.progress import Progress
from auditor.model.text import decode
from auditor.runtimes.docker import dockerfile
from auditor.runtimes.docker.builder import Builder
from auditor.runtimes.docker.engine import engine_errors, watched
from auditor.runtimes.docker.stand_in import stand_in

_RETRY_PULL_AFTER = 24 * 3600


def as_build(source: Path | Build) -> Build:
    if isinstance(source, Build):
        return source
    try:
        return Build(str(source), decode(source.read_bytes()), source.parent)
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}.", "Name a Dockerfile that exists.") from None


def case_image(
    builder: Builder, build: Build, python: str, cache: Path, progress: Progress
) -> tuple[str, str | None]:
    """The image's id, and the name of the base image that a stand-in replaced, if one did."""
    replaced = []

    def base_for(stated: str) -> str:
        name = stated if build.interpreter else dockerfile.with_python(stated, python)
        if not builder.find(name) and (failure := _pull(builder, name, cache, progress)):
            if not dockerfile.is_official_python(name):
                raise NoImage(f"Could not pull {name}, for {build.origin}: {failure}.", "`docker load` it.")
            replaced.append(name)
            name = stand_in(
                builder, (build.interpreter and dockerfile.python_of(name)) or python, cache, progress
            )
        return builder.find(name) or name

    # With a context the text does not say what the image holds; the engine's own cache decides.
    context = context_of(build)
    # Not in the cache: runs with different caches share the engine.
    with FileLock(Path(tempfile.gettempdir(), f"auditor-images-{os.getuid()}.lock")):
        text = builder.rewrite(build.text, base_for)
        key = key_of(text, builder.platform, builder.ca_bundle, *([build.context] if context else []))
        tag = f"auditor-case:{key[:16]}"
        image = None if context else builder.find(tag)
        if not image:
            with progress.step(
                f"building the image from {Path(build.origin).name}, for Python {python}"
            ) as show:
                image = builder.build(text, tag, show, context, recursive=False)
    return image, next(iter(replaced), None)


def _pull(builder: Builder, name: str, cache: Path, progress: Progress) -> str | None:
    """Why the pull failed, if it did. A failure is believed for a day: one can take long to show."""
    memo = cache / "failed-pulls" / key_of(name, builder.platform)
    if (
        dockerfile.is_official_python(name)
        and memo.exists()
        and time.time() - memo.stat().st_mtime < _RETRY_PULL_AFTER
    ):
        return memo.read_text()
    failure = None
    with progress.step(f"pulling {name}") as show, engine_errors("pulling an image"):
        try:
            start = partial(builder.client.pull, name, stream=True, decode=True, platform=builder.platform)
            for chunk in watched(builder.client, start):
                show(f"{chunk.get('status', '')} {chunk.get('progress', '')}")
                failure = chunk.get("error", failure)
        except APIError as error:
            failure = str(error.explanation)
    if failure:
        memo.parent.mkdir(exist_ok=True)
        memo.write_text(failure)
    return failure


def context_of(build: Build) -> dict[str, Path]:
    """The files and folders that a build may copy."""
    if not (folder := build.context) or not dockerfile.needs_context(build.text):
        return {}
    ignore = folder / ".dockerignore"
    lines = decode(ignore.read_bytes()).splitlines() if ignore.is_file() else []
    patterns = [line.strip() for line in lines if line.strip() and not line.startswith("#")]
    return {name: folder / name for name in sorted(exclude_paths(str(folder), [*patterns, *build.ignored]))}
