import pytest
import requests

from auditor.ecosystem.dates import parse_moment
from auditor.index import client
from auditor.index.client import Index
from auditor.index.pages import JSON_TYPE
from auditor.index.proxy import Proxy
from auditor.index.settings import HostSettings, read_settings
from auditor.index.view import View
from auditor.model.errors import RunError

OLD, NEW = "lib-1.0-py3-none-any.whl", "lib-2.0-py3-none-any.whl"
MARCH = parse_moment("2024-03-01")


@pytest.fixture
def proxy(own_index, tmp_path, monkeypatch):
    monkeypatch.setattr(client, "_PAUSES", (0, 0, 0))
    own_index.release("lib", "1.0", "2024-01-01")
    own_index.release("lib", "2.0", "2024-03-01")
    own_index.credentials = "me:s3cr@t"
    address = own_index.url.replace("//", "//me:s3cr%40t@")
    made = Proxy(Index(HostSettings(index=address), tmp_path))
    yield made
    made.close()


def get(proxy, grant, path, accept=JSON_TYPE):
    return requests.get(
        f"http://127.0.0.1:{proxy.server_port}/{grant.token}/{path}", headers={"Accept": accept}
    )


@pytest.mark.parametrize(
    ("view", "shown"),
    [
        (View(), [OLD, NEW]),
        (View(MARCH), [OLD]),
        (View(MARCH, pins={"lib": "2"}), [OLD, NEW]),
        (View(None, dates={"lib": MARCH}), [OLD]),
    ],
)
def test_a_view_shows_what_was_uploaded_before_its_cutoff(proxy, view, shown):
    with proxy.grant(view) as grant:
        assert [file["filename"] for file in get(proxy, grant, "simple/LIB/").json()["files"]] == shown
        assert (NEW in get(proxy, grant, "simple/lib/", "text/html").text) == (NEW in shown)
        assert get(proxy, grant, f"files/lib/{NEW}").ok == (NEW in shown)
        assert b"Version: 1.0" in get(proxy, grant, f"files/lib/{OLD}.metadata").content
        assert get(proxy, grant, "simple/absent/").status_code == 404
        grant.check()
    assert get(proxy, grant, "simple/lib/").status_code == 403


def test_only_files_may_be_kept_and_only_under_a_token_that_lasts(proxy):
    for token, files in (("lasting", "max-age=86400, immutable"), (None, "no-cache")):
        with proxy.grant(View(), token) as grant:
            assert get(proxy, grant, "simple/lib/").headers["Cache-Control"] == "no-cache"
            assert get(proxy, grant, f"files/lib/{OLD}").headers["Cache-Control"] == files


@pytest.mark.parametrize("faults", [[429, 503], [None, "cut", 502]])
def test_passing_faults_are_retried(proxy, own_index, faults):
    own_index.faults = faults
    with proxy.grant(View()) as grant:
        assert get(proxy, grant, f"files/lib/{OLD}").content == own_index.files[OLD]
        grant.check()


def test_an_outage_is_our_error_and_shows_no_credentials(proxy, own_index):
    own_index.faults = [503] * 9
    with proxy.grant(View()) as grant:
        assert not get(proxy, grant, "simple/lib/").ok
        with pytest.raises(RunError, match="503") as raised:
            grant.check()
    assert "s3cr" not in str(raised.value)
    assert len(own_index.requests) == 4


def test_a_damaged_download_is_fetched_again(proxy, own_index):
    file = proxy.index.files("lib")[0]
    proxy.index.download(file).write_bytes(b"poison")
    assert proxy.index.download(file).read_bytes() == own_index.files[OLD]


def test_an_index_without_upload_times_cannot_be_dated(proxy, own_index):
    own_index.release("undated", "1.0", None)
    assert len(View().files(proxy.index, "undated")) == 1
    with pytest.raises(RunError, match="no upload times"):
        View(MARCH).files(proxy.index, "undated")


def test_what_the_view_could_not_have_given_is_an_escape(proxy):
    assert View(MARCH).escapes(proxy.index, {"lib": "1.0"}) == []
    assert View(MARCH).escapes(proxy.index, {"lib": "2.0", "local": "1"}) == ["lib 2.0", "local 1"]


def test_settings_follow_pip_and_keep_credentials_out_of_builds(tmp_path, monkeypatch):
    (tmp_path / "pip.conf").write_text("[global]\nindex-url = https://me:pw@mirror.invalid/simple\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.delenv("PIP_INDEX_URL", raising=False)
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "file:///wheels https://more.invalid/simple")
    monkeypatch.setenv("https_proxy", "http://me:other@proxy.invalid:3128")
    settings = read_settings()
    assert settings.extra_indexes == ("https://more.invalid/simple",)
    assert settings.build_arguments["PIP_INDEX_URL"] == "https://mirror.invalid/simple"
    assert "other" in settings.secrets


def test_an_index_with_nothing_on_it_is_an_outage(proxy, own_index):
    own_index.projects.clear()
    with proxy.grant(View()) as grant:
        get(proxy, grant, "simple/lib/")
        with pytest.raises(RunError, match="not even pip"):
            grant.check()
