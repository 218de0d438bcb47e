"""The index as the host reaches it: project pages, and downloads through a cache keyed by hash."""

import hashlib
import os
import tempfile
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote, urlsplit

import requests
from packaging.utils import canonicalize_name, canonicalize_version
from pypi_simple import (
    ACCEPT_JSON_PREFERRED,
    PYPI_SIMPLE_ENDPOINT,
    DistributionPackage,
    ProjectPage,
    UnsupportedContentTypeError,
    UnsupportedRepoVersionError,
)
from requests.adapters import HTTPAdapter

from auditor.index.settings import HostSettings
from auditor.model.errors import RunError
from auditor.model.text import without_credentials

T = TypeVar("T")
_PAUSES = (0.5, 2.0, 5.0)
_LONGEST_PAUSE = 30
_TIMEOUT = (15, 120)
_METADATA_LIMIT = 16 << 20


@dataclass(frozen=True, slots=True)
class File:
    """`yanked` is the reason, possibly empty, or None."""

    name: str
    version: str
    url: str
    sha256: str | None
    uploaded: datetime | None
    requires_python: str | None
    yanked: str | None
    is_sdist: bool
    has_metadata: bool
    size: int | None

    def is_version(self, version: str) -> bool:
        return canonicalize_version(self.version) == canonicalize_version(version)


class _Corrupt(Exception):
    pass


class Index:
    """Pages are kept for the life of this object and never on disk, so no run sees yesterday's index."""

    def __init__(self, settings: HostSettings, downloads: Path) -> None:
        self.settings = settings
        self._downloads = downloads
        addresses = (settings.index or PYPI_SIMPLE_ENDPOINT, *settings.extra_indexes)
        self._addresses = [without_credentials(address).rstrip("/") for address in addresses]
        self._credentials = {
            parts.netloc.rpartition("@")[2]: (unquote(parts.username), unquote(parts.password or ""))
            for parts in map(urlsplit, addresses)
            if parts.username
        }
        self._session = requests.Session()
        self._session.cert = settings.client_cert
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(pool_maxsize=64))
        self._answering: set[str] = set()
        self._page = lru_cache(maxsize=192)(self._fetch_page)

    @property
    def address(self) -> str:
        return self._addresses[0]

    def files(self, project: str) -> tuple[File, ...]:
        pages = [self._page(address, canonicalize_name(project)) for address in self._addresses]
        return tuple({file.name: file for page in reversed(pages) for file in page}.values())

    def require_alive(self) -> None:
        """An index that has nothing at all is a wrong address or an outage, and no fault of a case."""
        if self.address not in self._answering and not self._page(self.address, "pip"):
            raise RunError(
                f"The index {self.address} has no packages, not even pip.", "Check pip's `index-url`."
            )

    def require_upload_times(self, project: str) -> None:
        page = self._page(self.address, canonicalize_name(project))
        if page and not any(file.uploaded for file in page):
            raise RunError(
                f"The index {self.address} gives no upload times, so it cannot be shown as it was on a date.",
                "Set PIP_INDEX_URL to an index that serves `upload-time` (PEP 700), or use --env published.",
            )

    def released(self, project: str, version: str) -> datetime | None:
        times = [file.uploaded for file in self.files(project) if file.uploaded and file.is_version(version)]
        return min(times, default=None)

    def download(self, file: File) -> Path:
        """The file in the cache. Its hash is checked on every use, so a damaged entry is fetched again."""
        path = self._downloads / (file.sha256 or hashlib.sha256(file.url.encode()).hexdigest())
        if file.sha256 and path.exists() and sha256_of(path) == file.sha256:
            os.utime(path)
        else:
            self._retrying(file.name, lambda: self._save(file, path))
        return path

    def metadata(self, wheel: File) -> bytes | None:
        if wheel.has_metadata:
            return self._retrying(wheel.name, lambda: self._get(f"{wheel.url}.metadata").content)
        try:
            with zipfile.ZipFile(self.download(wheel)) as archive:
                for entry in archive.infolist():
                    if entry.filename.count("/") == 1 and entry.filename.endswith(".dist-info/METADATA"):
                        return archive.read(entry) if entry.file_size < _METADATA_LIMIT else None
        except zipfile.BadZipFile:
            pass
        return None

    def _fetch_page(self, address: str, project: str) -> tuple[File, ...]:
        def fetch() -> tuple[File, ...]:
            response = self._get(f"{address}/{project}/", may_be_absent=True)
            if response.status_code == 404:
                return ()
            page = ProjectPage.from_response(response, project)
            if page.packages:
                self._answering.add(address)
            return tuple(_file(package) for package in page.packages if package.version)

        return self._retrying(f"the page of {project}", fetch)

    def _save(self, file: File, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            partial = Path(folder, "partial")
            with self._get(file.url, stream=True) as response, partial.open("wb") as out:
                out.writelines(response.iter_content(1 << 18))
            if file.sha256 and sha256_of(partial) != file.sha256:
                raise _Corrupt("the download does not have the hash that the index lists")
            if not file.sha256 and file.size not in (None, partial.stat().st_size):
                raise _Corrupt("the download does not have the size that the index lists")
            partial.replace(path)

    def _get(self, url: str, *, stream: bool = False, may_be_absent: bool = False) -> requests.Response:
        parts = urlsplit(url)
        trusted = not {parts.netloc, parts.hostname}.isdisjoint(self.settings.trusted_hosts)
        proxies = self.settings.proxies
        direct = requests.utils.should_bypass_proxies(url, proxies.get("no_proxy"))
        response = self._session.get(
            url,
            headers={"Accept": f"{ACCEPT_JSON_PREFERRED}, */*;q=0.001"}
            | ({"Accept-Encoding": "identity"} if stream else {}),
            auth=self._credentials.get(parts.netloc),
            verify=False if trusted else str(self.settings.ca_bundle or "") or True,
            proxies={}
            if direct
            else {s: proxies[f"{s}_proxy"] for s in ("http", "https") if f"{s}_proxy" in proxies},
            timeout=_TIMEOUT,
            stream=stream,
        )
        if not (may_be_absent and response.status_code == 404):
            response.raise_for_status()
        return response

    def _retrying(self, what: str, action: Callable[[], T]) -> T:
        pauses = iter(_PAUSES)
        while True:
            try:
                return action()
            except (
                requests.RequestException,
                _Corrupt,
                ValueError,
                UnsupportedContentTypeError,
                UnsupportedRepoVersionError,
            ) as error:
                response = getattr(error, "response", None)
                pause = next(pauses, None)
                final = response is not None and response.status_code < 500 and response.status_code != 429
                if pause is None or final:
                    raise RunError(
                        f"The index {self.address} did not give {what}: {without_credentials(str(error))}.",
                        "Run `auditor doctor`, then repeat the command with --resume.",
                    ) from None
                asked = response.headers.get("Retry-After", "") if response is not None else ""
                time.sleep(min(int(asked), _LONGEST_PAUSE) if asked.isdigit() else pause)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _file(package: DistributionPackage) -> File:
    digest = package.digests.get("sha256", "").lower()
    return File(
        name=package.filename,
        version=package.version or "",
        url=package.url,
        # It names a file in the cache, so it must be nothing but a hash.
        sha256=digest if len(digest) == 64 and digest.isalnum() else None,
        uploaded=package.upload_time,
        requires_python=package.requires_python,
        yanked=(package.yanked_reason or "") if package.is_yanked else None,
        is_sdist=package.package_type == "sdist",
        has_metadata=bool(package.has_metadata),
        size=package.size,
    )
