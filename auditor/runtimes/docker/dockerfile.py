"""Rewrite a harness's Dockerfile, swapping its base images and adding the host's settings."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from auditor.ecosystem.dockerfiles import Instruction, expanded, instructions, sources_of
from auditor.runtimes.interface import ARCHITECTURES, CA_VARIABLES

_CA_FOLDER, _OLD_DEBIAN_FOLDER = ".auditor-ca", ".auditor-old-debian"
_CA_PATH = "/usr/local/share/ca-certificates/auditor-host.crt"
_FROM = re.compile(r"(?i)(\S+)(?:\s+AS\s+(\S+))?\s*")
_DEFAULT = re.compile(r"""(\w+)=("[^"]*"|'[^']*'|\S*)""")
# A stable frontend is built into BuildKit. Another has to be named, and is pulled.
_OTHER_FRONTEND = re.compile(r"(?i)#\s*syntax\s*=\s*(?!(docker\.io/)?docker/dockerfile(:[\d.]+)?\s)\S+")
_CLASSIC_FLAGS = ("--chown", "--from", "--platform")
# These only make a build quicker.
_OPTIMISATION = re.compile(r"--link(=\w+)?|--mount=(?!.*from=)(.*,)?type=cache(,.*)?")
_DEBIAN_RELEASE = r"-?(jessie|stretch|buster|bullseye|bookworm|trixie|forky|(?<=alpine)[\d.]+)$"
_PYTHON = re.compile(
    r"(?:docker\.io/)?(?:library/)?python(?::(?P<version>[\d.]+)?-?(?P<variant>[\w.-]*))?(@\S+)?"
)


@dataclass(frozen=True)
class Base:
    """The image that a stage starts from. It is `swapped` if we chose it in place of the stated one."""

    name: str
    user: str = ""
    swapped: bool = False


def with_python(image: str, python: str) -> str:
    """Return the official image's tag for this Python. A tag that already names it stays as it is."""
    match = _PYTHON.fullmatch(image)
    if not match or f"{match['version']}.".startswith(f"{python}."):
        return image
    variant = match["variant"] if match["variant"] != "latest" else ""
    return f"python:{python}-{variant}" if variant else f"python:{python}"


def without_release(image: str) -> str:
    """Return the official image's tag for the same Python on whichever system release it last had."""
    return re.sub(_DEBIAN_RELEASE, "", image)


def is_official_python(image: str) -> bool:
    return bool(_PYTHON.fullmatch(image))


def is_official_debian(image: str) -> bool:
    return bool(re.fullmatch(r"(?:docker\.io/)?(?:library/)?debian(:[\w.-]+)?(@\S+)?", image))


def python_of(image: str) -> str | None:
    """Return the version that an official image's tag names."""
    match = _PYTHON.fullmatch(image)
    return match["version"] if match and "." in (match["version"] or "") else None


def needs_context(text: str) -> bool:
    steps = list(instructions(text))
    mounts = (flag for step in steps for flag in step.flags if flag.startswith("--mount="))
    binds = any(not re.search(r"from=|type=(?!bind)", mount) for mount in mounts)
    return binds or any(map(sources_of, steps))


def needs_buildkit(text: str) -> bool:
    steps = (step for step in instructions(text) if step.word in ("RUN", "COPY", "ADD"))
    return any(not flag.startswith(_CLASSIC_FLAGS) for step in steps for flag in step.flags)


def without_optimisations(text: str) -> str:
    """Drop the flags of BuildKit's that leave the image the same, so that the classic builder can build it."""
    steps = (
        step.with_flags(flag for flag in step.flags if not _OPTIMISATION.fullmatch(flag))
        for step in instructions(text)
    )
    return "".join(f"{step}\n" for step in steps)


def with_inherited_arguments(text: str) -> str:
    """Declare a stage's arguments again in the stages built on it, since only BuildKit passes them on."""
    by_stage: dict[str, list[Instruction]] = {}
    declared: list[Instruction] = []
    waiting: list[Instruction] = []
    steps: list[Instruction] = []
    for step, values in _with_defaults(text, {}):
        if step.word == "FROM" and (match := _FROM.fullmatch(expanded(step.arguments, values))):
            waiting = by_stage.get(match[1].lower(), [])
            declared = by_stage[(match[2] or "").lower()] = list(waiting)
        elif step.word in ("RUN", "ARG") or "$" in step.rest:
            steps += waiting
            waiting = []
        if step.word == "ARG":
            # Naming an argument again without a value would make the classic builder forget the value.
            if by_stage and any(step.rest in dict(_DEFAULT.findall(each.rest)) for each in declared):
                continue
            declared.append(step)
        steps.append(step)
    return "".join(f"{step}\n" for step in steps)


def stated_platform(text: str, builtins: Mapping[str, str]) -> str | None:
    """Return the platform that `FROM --platform` gives the final image, if it gives one."""
    platforms: dict[str, str | None] = {}
    platform = None
    for step, values in _with_defaults(text, builtins):
        if step.word == "FROM" and (match := _FROM.fullmatch(expanded(step.arguments, values))):
            platform = _platform_of(step, values) or platforms.get(match[1].lower())
            platforms[(match[2] or "").lower()] = platform
    return platform


def support_files(text: str, ca_bundle: bytes | None) -> dict[str, bytes]:
    """Return the files that the lines which `rewrite` added will copy."""
    apt = "etc/apt/apt.conf.d"
    files = {
        f"{_CA_FOLDER}{_CA_PATH}": ca_bundle or b"",
        f"{_CA_FOLDER}/{apt}/99auditor": f'Acquire::https::CaInfo "{_CA_PATH}";\n'.encode(),
        f"{_OLD_DEBIAN_FOLDER}/{apt}/99auditor-old": b'Acquire::Check-Valid-Until "false";\n',
    }
    return {path: content for path, content in files.items() if f"COPY {path.partition('/')[0]}/ " in text}


def rewrite(
    text: str,
    base_for: Callable[[str], Base],
    *,
    ca: bool,
    arguments: Iterable[str],
    builtins: Mapping[str, str],
) -> str:
    """Swap the base images and add the host's settings, in few lines: some engines are slow over each."""
    settings = [name for name in arguments if "proxy" not in name.lower()]
    settings += [f"{name}={_CA_PATH}" for name in CA_VARIABLES] if ca else []
    users, stage = {"scratch": ""}, ""
    lines = [frontend[0]] if (frontend := _OTHER_FRONTEND.match(text)) else []
    before_a_run: list[str] = []
    for step, values in _with_defaults(text, builtins):
        if step.word == "FROM" and (match := _FROM.fullmatch(expanded(step.arguments, values))):
            inherited = match[1].lower() in users
            base = Base(match[1], users[match[1].lower()]) if inherited else base_for(match[1])
            stage = (match[2] or "").lower()
            users[stage] = base.user
            platform = _platform_of(step, values)
            flag = f"--platform={platform} " if platform not in (None, builtins["TARGETPLATFORM"]) else ""
            lines.append(f"FROM {flag}{base.name}{f' AS {match[2]}' if stage else ''}")
            lines += [f"COPY {_CA_FOLDER}/ /"] if ca and not inherited else []
            # An old Python's image is on an old Debian, whose package lists have expired.
            lines += [f"COPY {_OLD_DEBIAN_FOLDER}/ /"] if base.swapped and "apt" in text else []
            before_a_run = [f"ARG {' '.join(settings)}"] if settings else []
            continue
        if step.word == "USER":
            users[stage] = step.rest
        if step.word == "RUN":
            lines, before_a_run = lines + before_a_run, []
        user = users.get(stage) if step.replaces_copy else None
        lines += ["USER 0", str(step), f"USER {user}"] if user else [str(step)]
    return "\n".join(lines) + "\n"


def _with_defaults(text: str, builtins: Mapping[str, str]) -> Iterator[tuple[Instruction, Mapping[str, str]]]:
    """Yield each instruction with the arguments that a FROM line can use."""
    values = dict(builtins)
    for step in instructions(text):
        for name, default in _DEFAULT.findall(step.rest) if step.word == "ARG" else ():
            values.setdefault(name, expanded(default.strip("\"'"), values))
        yield step, values


def _platform_of(start: Instruction, values: Mapping[str, str]) -> str | None:
    stated = next((flag.partition("=")[2] for flag in start.flags if flag.startswith("--platform=")), "")
    parts = [part for part in expanded(stated, values).strip("\"'").split("/") if part not in ("", "linux")]
    return f"linux/{ARCHITECTURES.get(parts[0], parts[0])}" if parts else None
