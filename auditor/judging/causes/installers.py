"""Conditions and subjects for the rules that read an installer's output."""

import re
from collections import Counter

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion

from auditor.judging.causes.rule import RuleMatch

NAME = r"([A-Za-z0-9](?:[\w.-]{0,99}\w)?)"
NOT_FOUND = (
    r"(?:No matching distribution found for|Could not find a version that "
    rf"(?:matches|satisfies the requirement)) {NAME}"
)

_WANTED = re.compile(NOT_FOUND + r"(?:\[[^\]]{0,200}\])?([^\s;]{0,200})")
_IGNORED = re.compile(r"(?<!\S)(\d[\w.!+]{0,40}) Requires-Python")
_BUILT = re.compile(
    r"(?:Failed building (?:wheel|editable) for|Failed to (?:download and )?build(?: editable:?)?"
    r"|error in(?= \S+ setup command)"
    rf"|Could not build wheels for|Running setup\.py install for) ['`]?{NAME}(?![\w:.-]*/| installable)\b"
)
_FETCHED = re.compile(rf"^ *(?:Collecting {NAME}(?![\w+.-]*:)|(?:Obtaining|Processing) )", re.M)
_REQUIRED = re.compile(
    rf"(?:user requested(?: \(constraint\))?|depends\s+on|you\s+require|Requirement\(')\s*{NAME}"
)
# pip names the dependency and then the package that needs it. uv names them in the opposite order.
_PIP_DEPENDENCY = re.compile(rf"satisfies the requirement {NAME}\S* \(from (?!versions:){NAME}")
_UV_DEPENDENCY = re.compile(rf"(?<!\S){NAME}(?:[\[=<>]\S*)?\s+depends?\s+on\s+{NAME}")
_FOLDER = re.compile(r"([A-Za-z][A-Za-z0-9.-]*?)[_-]\d")


def package_built(hit: RuleMatch) -> str | None:
    """Return the package that the installer says it could not build, or else the last one that it fetched."""
    if built := _BUILT.search(hit.raised.message):
        return built[1]
    fetched = _FETCHED.findall(hit.raised.message)
    return fetched[-1] or None if fetched else None


def not_built(log: str) -> list[str]:
    return list(dict.fromkeys(map(canonicalize_name, _BUILT.findall(log))))


def required_by(log: str, package: str) -> list[str]:
    """Return the packages that the installer names as depending on this one."""
    pairs = [(parent, child) for child, parent in _PIP_DEPENDENCY.findall(log)] + _UV_DEPENDENCY.findall(log)
    parents = (parent for parent, child in pairs if canonicalize_name(child) == canonicalize_name(package))
    return list(dict.fromkeys(map(canonicalize_name, parents)))


def is_build(hit: RuleMatch) -> bool:
    words = ("subprocess-exited", "build backend", "Build backend", "setup.py", "Failed building")
    return any(word in hit.raised.message for word in words)


def contested_package(hit: RuleMatch) -> str | None:
    """Return the package on which the most demands are made. uv repeats each in its conclusions."""
    demands = _REQUIRED.findall(hit.raised.message)
    depended = set(re.findall(rf"depends\s+on\s+{NAME}", hit.raised.message))
    counts = Counter(name for name in demands if name in depended or not depended)
    return counts.most_common(1)[0][0] if counts else None


def package_in_path(hit: RuleMatch) -> str | None:
    """Return the package behind a file or build folder such as `/croot/idna_1700000000000/work`."""
    found = (_FOLDER.match(part) for part in reversed(hit.named.split("/")))
    return next((folder[1] for folder in found if folder), hit.named)


def names_the_missing_package(hit: RuleMatch) -> bool:
    """Return whether the match names the package that was not found. pip retries any index that is down."""
    wanted = missing_package(hit)
    return wanted is not None and canonicalize_name(wanted) == canonicalize_name(hit.named)


def missing_package(hit: RuleMatch) -> str | None:
    wanted = _WANTED.search(hit.raised.message)
    return wanted[1] if wanted else None


def ignored_a_wanted_version(hit: RuleMatch) -> bool:
    """Return whether a version that pip ignored as being for another Python was wanted. It lists them all."""
    wanted = _WANTED.search(hit.raised.message)
    try:
        return wanted is not None and any(SpecifierSet(wanted[2]).filter(_IGNORED.findall(hit.named)))
    except (InvalidSpecifier, InvalidVersion):
        return False
