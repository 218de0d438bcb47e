"""A package index of our own on loopback, with upload times and faults."""

import base64
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def wheel(name, version, source="", requires=(), more=None):
    info, out = f"{name}-{version}.dist-info", io.BytesIO()
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    files = {
        f"{name}/__init__.py": source,
        **(more or {}),
        f"{info}/METADATA": metadata + "".join(f"Requires-Dist: {line}\n" for line in requires),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nGenerator: tests\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in (*files, f"{info}/RECORD"))
    with zipfile.ZipFile(out, "w") as archive:
        for path, text in files.items():
            archive.writestr(zipfile.ZipInfo(path), text)
    return out.getvalue()


def unbuildable(name, version):
    """A source distribution whose build calls a program that no machine has."""
    backend = "import subprocess\nsubprocess.run('absent-config --libs', shell=True, check=True)\n"
    files = {
        "PKG-INFO": f"Metadata-Version: 2.2\nName: {name}\nVersion: {version}\n",
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "backend.py": backend,
    }
    return source_archive(name, version, files)


def source_archive(name, version, files, compression="gz"):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=f"w:{compression}") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"{name}-{version}/{path}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return out.getvalue()


class OwnIndex(ThreadingHTTPServer):
    """`faults` are used up one for each request: a status code, or "cut" for half a download.

    `answers` maps the start of a path to the status, headers and body to send there instead.
    With `tls`, a server's SSL context, it speaks HTTPS.
    """

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.answers, self.offered = {}, []
        self.projects, self.files, self.faults, self.requests = {}, {}, [], []
        self.credentials = None
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}/simple"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def release(self, name, version, day, source="", requires=(), *, yanked=False):
        self.add(
            name, f"{name}-{version}-py3-none-any.whl", wheel(name, version, source, requires), day, yanked
        )

    def add(self, name, filename, content, day, yanked=False):
        self.files[filename] = content
        entry = {
            "filename": filename,
            "url": f"../../files/{filename}",
            "hashes": {"sha256": hashlib.sha256(content).hexdigest()},
            "yanked": yanked,
        }
        self.projects.setdefault(name, []).append(
            entry | ({"upload-time": f"{day}T00:00:00Z"} if day else {})
        )


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        index, (kind, name) = self.server, self.path.strip("/").split("/")[:2]
        index.requests.append(self.path)
        fault = index.faults.pop(0) if index.faults else None
        offered = base64.b64decode(self.headers.get("Authorization", " ").split(" ")[1]).decode()
        index.offered.append(offered)
        for start, (status, headers, content) in index.answers.items():
            if self.path.startswith(start):
                self.send_response(status)
                for key, value in ({"Content-Type": "text/html"} | headers).items():
                    self.send_header(key, value)
                self.end_headers()
                self.wfile.write(content)
                return
        if index.credentials and offered != index.credentials:
            fault = 401
        page = {"meta": {"api-version": "1.1"}, "name": name, "files": index.projects.get(name)}
        body = index.files.get(name) if kind == "files" else page["files"] and json.dumps(page).encode()
        self.send_response(fault if isinstance(fault, int) else 200 if body else 404)
        self.send_header(
            "Content-Type", "application/zip" if kind == "files" else "application/vnd.pypi.simple.v1+json"
        )
        self.send_header("Content-Length", str(len(body or b"")))
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write((body or b"")[: len(body) // 2 if fault == "cut" else None])

    def log_message(self, *_arguments):
        pass
