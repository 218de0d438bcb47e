"""Serve the index, filtered by date. This proxy is a sandbox's only way to it, and holds the credentials."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote

from packaging.utils import canonicalize_name

from auditor.index import pages
from auditor.index.client import Index, IndexFile
from auditor.index.view import Gap, View
from auditor.model.errors import AuditorError, RunError, explained

# An index that trickles never times out here, but the installer gives up, a little after this.
_FILE_TIMEOUT = 840


@dataclass
class Grant:
    """One sandbox's access to one view. Only the holder of `token` can use it."""

    token: str
    view: View
    # Whether the installer may keep the files, and what it has built from them, for its next use of this token.
    cacheable: bool = False
    trouble: AuditorError | None = None
    served: set[str] = field(default_factory=set)
    served_source: bool = False
    # Each file that was served, in order, with its project.
    files: list[tuple[str, IndexFile]] = field(default_factory=list)
    # The projects that were asked for and may have more files than were shown.
    gaps: dict[str, Gap] = field(default_factory=dict)
    # When each request that has no answer yet came in.
    waiting: dict[object, float] = field(default_factory=dict)

    def check(self) -> None:
        """Raise what went wrong on our side, so that an installer's failure is not taken for the case's."""
        if self.trouble:
            raise self.trouble
        if any(time.monotonic() - since > _FILE_TIMEOUT for since in list(self.waiting.values())):
            raise RunError(
                f"The index has been sending one file for over {_FILE_TIMEOUT // 60} minutes.",
                "Check the network, then repeat the command with --resume.",
            )


def new_token() -> str:
    return secrets.token_hex(12)


class Proxy(ThreadingHTTPServer):
    """An HTTP server on the loopback that serves each grant its own view of the index."""

    request_queue_size = 128

    def __init__(self, index: Index) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.index = index
        self.grants: dict[str, Grant] = {}
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    @contextmanager
    def grant(self, view: View, token: str | None = None) -> Iterator[Grant]:
        """Serve a view during the block. An installer that gets the same `token` again can keep its cache."""
        grant = Grant(token or new_token(), view, cacheable=bool(token))
        self.grants[grant.token] = grant
        try:
            yield grant
        finally:
            del self.grants[grant.token]

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Ignore an installer that hung up. Errors of our own are recorded in the grant."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def do_GET(self) -> None:
        token, *route = [unquote(part) for part in self.path.partition("?")[0].strip("/").split("/")]
        grant = self.server.grants.get(token)
        if grant is None:
            return self._send(403)
        grant.waiting[self] = time.monotonic()
        try:
            grant.check()
            self._answer(grant, route)
        except ConnectionError:
            raise
        except Exception as error:  # noqa: BLE001 - whatever it is, it must not become a verdict
            grant.trouble = explained(error)
            # Not a 5xx, which installers would retry: the retries have been made.
            self._send(424)
        finally:
            del grant.waiting[self]
        return None

    do_HEAD = do_GET

    def _answer(self, grant: Grant, route: list[str]) -> None:
        index = self.server.index
        if len(route) < 2 or not route[1].replace("-", "").replace("_", "").replace(".", "").isalnum():
            return self._send(404)
        offer = grant.view.offer(index, route[1])
        files = offer.files
        if offer.gap:
            grant.gaps[canonicalize_name(route[1])] = offer.gap
        base = f"http://{self.headers['Host']}/{grant.token}/files/{route[1]}"
        match route:
            case _ if not files:
                index.require_alive()
                self._send(404)
            case ["simple", project] if pages.JSON_TYPE in self.headers.get("Accept", ""):
                self._send(200, pages.simple_json(project, files, base), pages.JSON_TYPE)
            case ["simple", _]:
                self._send(200, pages.simple_html(files, base), "text/html")
            case ["pypi", _, "json"]:
                self._send(200, pages.releases_json(files, base), "application/json")
            case ["files", _, name] if file := next((f for f in files if f.name == name), None):
                path = index.download(file)
                grant.served.add(canonicalize_name(route[1]))
                grant.files.append((canonicalize_name(route[1]), file))
                grant.served_source = grant.served_source or file.is_sdist
                with path.open("rb") as content:
                    self._headers(
                        200, path.stat().st_size, "application/octet-stream", cacheable=grant.cacheable
                    )
                    if self.command == "GET":
                        self.connection.sendfile(content)
            case ["files", _, name] if file := next((f for f in files if f"{f.name}.metadata" == name), None):
                metadata = index.metadata(file)
                self._send(200 if metadata else 404, metadata or b"")
            case _:
                self._send(404)
        return None

    def _headers(self, status: int, length: int, kind: str, *, cacheable: bool = False) -> None:
        self.send_response(status)
        # A listing depends on the view, so it must never be kept. A file is the same in every view.
        self.send_header("Cache-Control", "max-age=86400, immutable" if cacheable else "no-cache")
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(length))
        self.end_headers()

    def _send(self, status: int, body: bytes = b"", kind: str = "text/plain") -> None:
        self._headers(status, len(body), kind)
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass
