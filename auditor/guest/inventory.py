"""Write the installed distributions as JSON to the file named by the first argument."""

import email.parser
import glob
import json
import os
import sys
from typing import Any, Dict


def _read(*parts: str) -> str:
    try:
        with open(os.path.join(*parts), encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def _describe(info: str) -> Dict[str, Any]:
    # importlib.metadata would do, but needs Python 3.8.
    headers = email.parser.HeaderParser().parsestr(
        _read(info, "METADATA") or _read(info, "PKG-INFO") or _read(info)
    )
    tops = {line.split(",")[0].split("/")[0] for line in _read(info, "RECORD").splitlines()}
    modules = {top[:-3] if top.endswith(".py") else top for top in tops} | set(
        _read(info, "top_level.txt").split()
    )
    return {
        "name": headers["Name"],
        "version": headers["Version"],
        "modules": sorted(name for name in modules if name.isidentifier() and name != "__pycache__"),
        "url": json.loads(_read(info, "direct_url.json") or "{}").get("url"),
        "in_site": "-packages" in os.path.dirname(info),
    }


def main() -> None:
    folders = [folder for folder in sys.path[1:] if os.path.isdir(folder)]
    infos = [
        info
        for folder in folders
        for info in sorted(glob.glob(os.path.join(glob.escape(folder), "*.*-info")))
    ]
    with open(sys.argv[1], "w") as out:
        json.dump([entry for entry in map(_describe, infos) if entry["name"] and entry["version"]], out)


if __name__ == "__main__":
    main()
