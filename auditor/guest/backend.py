"""Ask the build backend of the project in the current folder for its metadata.

Arguments: a folder with `build` installed in it, uv's path, and the JSON file to write.
"""

import email.parser
import json
import os
import subprocess
import sys
import tempfile
from typing import Iterable


def main() -> None:
    tools, uv, out = sys.argv[1:]
    # Not through PYTHONPATH, which the backend would see too.
    sys.path.insert(0, tools)
    import build

    scratch = tempfile.mkdtemp()
    python = os.path.join(scratch, "env", "bin", "python")

    def install(requirements: Iterable[str]) -> None:
        if requirements:
            subprocess.check_call([uv, "pip", "install", "--python", python, *sorted(requirements)])

    subprocess.check_call([uv, "venv", "--python", sys.executable, os.path.join(scratch, "env")])
    os.environ["PATH"] = os.path.dirname(python) + os.pathsep + os.environ["PATH"]
    builder = build.ProjectBuilder(".", python_executable=python)
    install(builder.build_system_requires)
    extra = builder.get_requires_for_build("editable") or builder.get_requires_for_build("wheel")
    install(extra)
    with open(os.path.join(builder.metadata_path(scratch), "METADATA"), encoding="utf-8") as file:
        headers = email.parser.HeaderParser().parse(file)
    metadata = {
        "name": headers["Name"],
        "version": headers["Version"],
        "requires": headers.get_all("Requires-Dist", []),
        "extras": headers.get_all("Provides-Extra", []),
        "requires_python": headers.get("Requires-Python", ""),
        "build_requires": sorted(builder.build_system_requires | extra),
    }
    with open(out, "w") as file:
        json.dump(metadata, file)


if __name__ == "__main__":
    main()
