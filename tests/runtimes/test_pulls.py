"""Pulls by the real engine from a registry of ours, and the official image's through the proxy."""

import json
import secrets
import time
from contextlib import closing, suppress

import pytest

from auditor.model.case import Build
from auditor.model.errors import NoImage, Outage, RunError
from auditor.model.progress import Progress
from auditor.runtimes.docker import pulls
from auditor.runtimes.docker.builder import Builder
from auditor.runtimes.docker.engine import Engine
from auditor.runtimes.docker.image_cache import ImageCache
from auditor.runtimes.docker.images import CaseImages
from auditor.runtimes.docker.pulls import Reason, reason_for
from auditor.runtimes.interface import Access, Command
from tests.support.registry import Registry

pytestmark = pytest.mark.slow

NO_HOST = 'Get "https://registry.invalid/v2/": dial tcp: lookup registry.invalid: no such host'
MB = 1 << 20


def remove_once_unused(engine, image):
    """A runtime removes its containers in the background, and an image cannot go while one of them runs."""
    for _ in range(600):
        if not engine.containers(filters={"ancestor": image}):
            break
        time.sleep(0.1)
    engine.remove_image(image, force=True)


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(pulls, "_RETRY_PAUSES", (0, 0))


@pytest.fixture
def registry(real_engine):
    with closing(Registry()) as made:
        yield made
    for image in real_engine.images(made.repository):
        with suppress(OSError):
            real_engine.remove_image(image["Id"], force=True)


@pytest.fixture
def case_images(engine, tmp_path):
    """Under a label of this test's own, so that no real image is in reach of a clean-up."""
    with (
        closing(Engine()) as ours,
        closing(ImageCache(ours, f"auditor.test-{secrets.token_hex(4)}")) as images,
    ):
        yield CaseImages(Builder(ours, ours.native_platform), images, tmp_path, Progress())
        images.remove_all()


@pytest.fixture
def official(docker29, real_engine):
    """A tag of the official image that no engine has."""
    variant = f"t{secrets.token_hex(4)}"
    yield f"python:3.11-{variant}"
    with closing(ImageCache(None)) as images, suppress(OSError):
        real_engine.remove_image(f"python:3.11-{variant}")
        real_engine.remove_image(images._mark_for(f"python:3.11-{variant}"))


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (NO_HOST, Reason.UNREACHABLE),
        ('Get "https://r/v2/": Forbidden', Reason.UNREACHABLE),
        ('Get "https://r/v2/": net/http: request canceled while waiting for connection', Reason.UNREACHABLE),
        (
            'failed to resolve reference "r/a:1": failed to do request: Head "https://r": EOF',
            Reason.UNREACHABLE,
        ),
        ("pinging container registry r: proxyconnect tcp: connection refused", Reason.UNREACHABLE),
        ('failed to resolve reference "r/a:1": r/a:1: not found', Reason.NO_SUCH_IMAGE),
        (
            "pull access denied for a, repository does not exist or may require 'docker login'",
            Reason.NO_SUCH_IMAGE,
        ),
        ("no match for platform in manifest: not found", Reason.OTHER_PLATFORM),
        ('choosing an image: no image found in image index for architecture "arm64"', Reason.OTHER_PLATFORM),
        ("unexpected status from HEAD request to https://r/v2/a: 429 Too Many Requests", Reason.RATE_LIMIT),
        ('Head "https://r/v2/a": unauthorized: incorrect username or password', Reason.WRONG_LOGIN),
        ("failed to register layer: write /usr/lib/a: no space left on device", Reason.DISK_FULL),
        ('Get "https://r/v2/": tls: failed to verify certificate: x509: unknown authority', Reason.OTHER),
        ("received unexpected HTTP status: 503 Service Unavailable", Reason.OTHER),
    ],
)
def test_the_reason_in_an_engines_words(message, reason):
    assert reason_for(message) is reason


@pytest.mark.parametrize(
    ("status", "absent", "words"),
    [(404, True, "manifest unknown"), (429, False, "rate limit"), (503, False, "503")],
)
def test_only_an_absent_image_leaves_an_environment_out(case_images, registry, status, absent, words):
    registry.status = status
    with pytest.raises(RunError, match=words) as raised:
        case_images.build(Build("Dockerfile", f"FROM {registry.push('a')}"), "3.11")
    assert isinstance(raised.value, NoImage) is absent


def test_an_image_of_another_platform_names_the_flag(case_images, registry):
    other = {"amd64": "arm64", "arm64": "amd64"}[case_images.builder.engine.about.arch]
    with pytest.raises(NoImage, match=f"Pass --platform linux/{other}"):
        case_images.build(Build("Dockerfile", f"FROM {registry.push('a', other)}"), "3.11")


def test_pulled_images_count_against_the_limit_and_the_users_own_stay(case_images, registry, engine):
    names = {tag: registry.push(tag) for tag in ("old", "new", "in-use", "theirs")}
    engine.pull(names["theirs"])
    images, ids = case_images.images, {}
    for tag in ("in-use", "old", "theirs", "new"):
        case_images._obtain(names[tag])
        images.used(ids.setdefault(tag, case_images.builder.find(names[tag])))

    def present():
        return [tag for tag, name in names.items() if engine.images(name)]

    images.trim(3 * MB // 2, {ids["in-use"]})
    assert present() == ["new", "in-use", "theirs"]
    assert (images.remove_all(), present()) == (2, ["theirs"])


@pytest.mark.filterwarnings("ignore:docker-credential")
def test_a_credential_helper_that_is_gone_stops_neither_pull_nor_build(
    engine, registry, tmp_path, monkeypatch
):
    (tmp_path / "config.json").write_text(json.dumps({"credsStore": "absent"}))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    with closing(Engine()) as ours:
        pulls.pull(ours, name := registry.push("a"), f"linux/{ours.about.arch}", tmp_path, Progress())
        built = Builder(ours, ours.native_platform).build(f"FROM {name}\n", f"{name}-built", len, {})
        assert ours.image(f"{name}-built").id == built


def test_the_stand_in_is_used_only_where_no_registry_answers(docker29, connect, official):
    docker29.registry = lambda *_: NO_HOST
    runtime = connect()
    assert runtime.base(Build("Dockerfile", f"FROM {official}"), "3.11").image.stand_in == official
    assert "no such host" in runtime.notices[0]


def test_the_stand_in_has_the_modules_that_debian_packages_apart(docker29, connect, official):
    docker29.registry = lambda *_: NO_HOST
    runtime, said = connect(), bytearray()
    base = runtime.base(Build("Dockerfile", f"FROM {official}"), "3.11")
    with runtime.open(base, Access.OFFLINE) as sandbox:
        imports = "python -c 'import distutils.util, ensurepip, idlelib.autocomplete, lib2to3, tkinter'"
        assert sandbox.run(Command(imports, "/", 60), said.extend).exit_code == 0, said


@pytest.mark.parametrize(
    ("answer", "tries", "kind"),
    [
        ("toomanyrequests: You have reached your pull rate limit", 1, RunError),
        ([{"id": "a", "status": "Extracting"}, {"error": "write /a: no space left on device"}], 1, Outage),
        ([{"id": "a", "status": "Downloading"}, {"error": NO_HOST}], 3, RunError),
        ("manifest for python not found: manifest unknown", 1, NoImage),
    ],
)
def test_any_other_failure_is_shown_and_not_remembered(docker29, connect, official, answer, tries, kind):
    docker29.registry = lambda *_: answer
    for run in (1, 2):
        with pytest.raises(RunError) as raised:
            connect().base(Build("Dockerfile", f"FROM {official}"), "3.11")
        assert (type(raised.value), len(docker29.pulls)) == (kind, run * tries)
        assert (answer if isinstance(answer, str) else answer[-1]["error"]) in raised.value.problem


def test_a_registry_that_is_slow_to_fail_is_not_waited_for_again(docker29, tmp_path, monkeypatch):
    docker29.registry = lambda *_: NO_HOST
    with closing(Engine()) as ours:
        for slow, pulls_so_far in ((60, 1), (-1, 2), (-1, 2)):
            monkeypatch.setattr(pulls, "_SLOW_FAILURE", slow)
            with pytest.raises(pulls.NotPulled, match="no such host"):
                pulls.pull(ours, "a:1", ours.native_platform, tmp_path, Progress())
            assert len(docker29.pulls) == pulls_so_far


def test_a_tag_that_never_existed_gives_way_to_that_pythons_own_release(
    docker29, connect, official, real_engine, python_image
):
    def registry(name, _platform):
        if name != official:
            return "manifest unknown"
        real_engine.tag(python_image, *name.split(":"))
        return [{"status": "Downloaded newer image"}]

    docker29.registry = registry
    expired = (
        "Suite: old\\nValid-Until: Mon, 01 Jan 2001 00:00:00 UTC\\nDate: Mon, 01 Jan 2001 00:00:00 UTC\\n"
    )
    text = f"""FROM {official.replace("3.11", "3.13")}-trixie
        RUN mkdir /old && cd /old && touch Packages && printf '{expired}' > Release \\
         && echo 'deb [trusted=yes] file:/old ./' > list \\
         && apt-get update -o Dir::Etc::SourceList=/old/list -o Dir::Etc::SourceParts=/absent
    """
    runtime = connect()
    image = runtime.base(Build("Dockerfile", text), "3.11").image
    assert [name for name, _ in docker29.pulls] == [f"{official}-trixie", official]
    assert (image.stand_in, image.other_release) == (None, official)
    remove_once_unused(real_engine, image.id)
    with pytest.raises(NoImage, match="end of life"):
        runtime.base(Build("Dockerfile", f"FROM {python_image}\n" + text.partition("\n")[2]), "3.11")


def test_a_cases_own_image_may_go_once_the_case_is_done(connect, python_image, real_engine, monkeypatch):
    runtime, spared = connect(), []
    monkeypatch.setattr(runtime.images, "trim", lambda _limit, in_use: spared.append(in_use))
    builds = [Build("Dockerfile", f"FROM {python_image}\nENV CASE={secrets.token_hex(4)}") for _ in range(2)]
    done, running = (runtime.base(build, "3.11").system for build in builds)
    runtime.release(builds[:1])
    for image in (done, running):
        remove_once_unused(real_engine, image)
    assert [(done in in_use, running in in_use) for in_use in spared] == [(False, True)]
