"""A harness's Dockerfile, with its base images swapped and the host's settings added."""

import re
from collections.abc import Callable, Iterable

from auditor.model.dockerfiles import expanded, instructions, sources_of
from auditor.runtimes.interface import CA_VARIABLES

CA_FOLDER = ".auditor-ca"
_CA_PATH = "/usr/local/share/ca-certificates/auditor-host.crt"
CA_FILE = f"{CA_FOLDER}{_CA_PATH}"
APT_FILE = f"{CA_FOLDER}/etc/apt/apt.conf.d/99auditor"
APT_SETTING = f'Acquire::https::CaInfo "{_CA_PATH}";\n'.encode()

_FROM = re.compile(r"(?i)\s*FROM\s+((?:--\S+\s+)*)(\S+)(\s+AS\s+(\S+))?\s*")
_ARG = re.compile(r"(?i)\s*ARG\s+(\w+)=(\S*)\s*")
_PYTHON = re.compile(
    r"(?:docker\.io/)?(?:library/)?python(?::(?P<version>[\d.]+)?-?(?P<variant>[\w.-]*))?(@\S+)?"
)


def with_python(image: str, python: str) -> str:
    """The official image's tag for this Python. A tag that already names it stays as it is."""
    match = _PYTHON.fullmatch(image)
    if not match or f"{match['version']}.".startswith(f"{python}."):
        return image
    variant = match["variant"] if match["variant"] != "latest" else ""
    return f"python:{python}-{variant}" if variant else f"python:{python}"


def is_official_python(image: str) -> bool:
    return bool(_PYTHON.fullmatch(image))


def python_of(image: str) -> str | None:
    """The version that an official image's tag names."""
    match = _PYTHON.fullmatch(image)
    return match["version"] if match and "." in (match["version"] or "") else None


def needs_context(text: str) -> bool:
    return any(map(sources_of, instructions(text)))


def rewrite(text: str, base_for: Callable[[str], str], *, ca: bool, arguments: Iterable[str]) -> str:
    """As few lines are added as can be, since some engines take many seconds over each."""
    settings = [name for name in arguments if "proxy" not in name.lower()]
    settings += [f"{name}={_CA_PATH}" for name in CA_VARIABLES] if ca else []
    defaults: dict[str, str] = {}
    stages = {"scratch"}
    lines: list[str] = []
    before_a_run: list[str] = []
    for line in map(str, instructions(text)):
        if match := _ARG.fullmatch(line):
            defaults.setdefault(match[1], match[2].strip("\"'"))
        if line.startswith("RUN "):
            lines, before_a_run = lines + before_a_run, []
        if not (match := _FROM.fullmatch(line)):
            lines.append(line)
            continue
        image = expanded(match[2], defaults)
        inherits = image.lower() in stages
        lines.append(f"FROM {image if inherits else base_for(image)}{match[3] or ''}")
        lines += [f"COPY {CA_FOLDER}/ /"] if ca and not inherits else []
        before_a_run = [f"ARG {' '.join(settings)}"] if settings else []
        stages.add((match[4] or "scratch").lower())
    return "\n".join(lines) + "\n"
