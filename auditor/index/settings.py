"""The host's index, proxy and certificate settings."""

import ast
import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from auditor.model.errors import InputError
from auditor.model.text import without_credentials

_CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "no_proxy")


@dataclass(frozen=True)
class HostSettings:
    """`index` of None is the libraries' default. Addresses may hold credentials: never show them raw."""

    index: str | None = None
    extra_indexes: tuple[str, ...] = ()
    trusted_hosts: tuple[str, ...] = ()
    ca_bundle: Path | None = None
    client_cert: str | None = None
    proxies: Mapping[str, str] = field(default_factory=dict)

    @property
    def secrets(self) -> tuple[str, ...]:
        """The proxies' passwords. The index's never enter a sandbox."""
        found = (urlsplit(address).password for address in self.proxies.values())
        return tuple({form for secret in found if secret for form in (secret, unquote(secret))})

    @property
    def build_arguments(self) -> dict[str, str]:
        """For an image build. The engine keeps proxies, and only those, out of an image's history."""
        arguments = dict(self.proxies)
        if self.index:
            arguments["PIP_INDEX_URL"] = arguments["UV_DEFAULT_INDEX"] = without_credentials(self.index)
        return arguments


def read_settings() -> HostSettings:
    """What pip would use, with uv's variable and the usual certificate variables as fallbacks."""
    pip = _pip_configuration()
    bundle = pip.get("cert") or next(filter(None, map(os.environ.get, _CA_VARIABLES)), None)
    if bundle and not Path(bundle).is_file():
        raise InputError(
            f"The certificate bundle {bundle} does not exist.", "Mend or unset pip's `cert` setting."
        )
    proxies = {}
    for name in _PROXY_VARIABLES:
        value = os.environ.get(name) or os.environ.get(name.upper())
        if name != "no_proxy":
            value = pip.get("proxy") or value
        if value:
            proxies[name] = proxies[name.upper()] = value
    settings = HostSettings(
        index=pip.get("index-url") or os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL"),
        # A file:// index has no upload times and would defeat every cutoff.
        extra_indexes=tuple(url for url in pip.get("extra-index-url", "").split() if url.startswith("http")),
        trusted_hosts=tuple(pip.get("trusted-host", "").split()),
        ca_bundle=Path(bundle) if bundle else None,
        client_cert=pip.get("client-cert"),
        proxies=proxies,
    )
    for address in filter(None, (settings.index, *settings.extra_indexes)):
        _require_readable(address)
    return settings


def _require_readable(address: str) -> None:
    """Where the credentials cannot be told from the rest, no message could safely name the address."""
    try:
        parts = urlsplit(address)
        readable = parts.port != 0 and ("@" not in address or (parts.hostname and "@" in parts.netloc))
    except ValueError:
        readable = False
    if not readable or ("@" in address and any(map(str.isspace, address.strip()))):
        raise InputError(
            "An index's address cannot be read. It is not shown, as it may hold a password.",
            "Check pip's `index-url` and `extra-index-url`, and percent-encode any /, ?, # or space in a password.",
        )


def _pip_configuration() -> dict[str, str]:
    listed = subprocess.run(
        [sys.executable, "-m", "pip", "config", "list"], capture_output=True, text=True, check=False
    )
    if listed.returncode:
        problem = without_credentials((listed.stdout + listed.stderr).strip())
        raise InputError(f"pip cannot read its configuration: {problem}", "See `pip config debug`.")
    entries = dict(line.split("=", 1) for line in listed.stdout.splitlines() if "=" in line)
    return {
        key.removeprefix(section): str(ast.literal_eval(value))
        for section in ("global.", "install.", ":env:.")
        for key, value in entries.items()
        if key.startswith(section)
    }
