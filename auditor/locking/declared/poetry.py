"""Poetry's dependency tables, which Pipenv's and pixi's resemble, as PEP 508 lines."""

import re
from collections.abc import Iterator

from auditor.locking.declared.reading import Node
from auditor.locking.declared.requirement import version_of, with_marker
from auditor.locking.declared.source import direct_reference

_CLAUSE = re.compile(r"(\^|~=|~|[<>!=]=|[<>=])?\s*v?(\d[\w.*+!-]*)")
_MARKER_KEYS = ("sys_platform", "platform_system", "os_name", "python_version", "platform_machine")


def specifier_of(constraint: str) -> str:
    """PEP 440 has no `or`: alternatives become the one range that spans them all."""
    alternatives = [_clauses(each) for each in re.split(r"\|\|?", constraint)]
    if len(alternatives) == 1:
        return ",".join(operator + version for operator, version in alternatives[0])
    bounds = [_bounds(clauses) for clauses in alternatives]
    lows, highs = [low for low, _ in bounds], [high for _, high in bounds]
    span = [f">={min(lows, key=_order)}"] if all(lows) else []
    span += [max(highs, key=lambda high: _order(high.lstrip("<=")))] if all(highs) else []
    return ",".join(span)


def _order(version: str) -> tuple[int, ...]:
    parsed = version_of(version)
    return parsed.release if parsed else ()


def _bounds(clauses: list[tuple[str, str]]) -> tuple[str, str]:
    low = high = ""
    for operator, version in clauses:
        bare = version.removesuffix(".*")
        release = _order(bare)
        if operator in (">", ">=", "==", "~="):
            low = bare
        if operator in ("<", "<="):
            high = operator + bare
        elif operator == "==":
            high = f"<={bare}" if bare == version or not release else f"<{_bumped(release, len(release) - 1)}"
    return low, high


def _clauses(constraint: str) -> list[tuple[str, str]]:
    clauses = []
    for operator, version in _CLAUSE.findall(constraint):
        bare = version.removesuffix(".*")
        if operator in ("^", "~") and (release := _order(bare)):
            significant = next((place for place, part in enumerate(release) if part), len(release) - 1)
            place = significant if operator == "^" else min(1, len(release) - 1)
            clauses += [(">=", bare), ("<", _bumped(release, place))]
        else:
            clauses.append(("==" if operator in ("", "=") else operator, version))
    return clauses


def _bumped(release: tuple[int, ...], place: int) -> str:
    return ".".join(map(str, (*release[:place], release[place] + 1)))


def python_marker(constraint: str) -> str:
    def test(operator: str, version: str) -> str:
        variable = "python_full_version" if version.count(".") > 1 or "*" in version else "python_version"
        return f'{variable} {operator} "{version}"'

    alternatives = [_clauses(each) for each in re.split(r"\|\|?", constraint)]
    if not all(alternatives):
        return ""
    return "(" + " or ".join(" and ".join(test(*each) for each in clauses) for clauses in alternatives) + ")"


def lines_of(name: str, value: Node) -> Iterator[tuple[str, Node]]:
    """A dependency's line for each of its alternatives, with the table that says more about it."""
    for alternative in value.each():
        if not alternative.is_table:
            yield name + specifier_of(alternative.text()), Node(None, value.place, value.notes)
            continue
        extras = ",".join(alternative.get("extras").strings())
        named = f"{name}[{extras}]" if extras else name
        line = direct_reference(named, alternative) or named + specifier_of(alternative.get("version").text())
        markers = [python_marker(alternative.get("python").text())]
        markers += [f"({marker})" for marker in alternative.get("markers").strings()]
        markers += [f'sys_platform == "{platform}"' for platform in alternative.get("platform").strings()]
        markers += [f"{key} {test}" for key in _MARKER_KEYS for test in alternative.get(key).strings()]
        yield with_marker(line, " and ".join(filter(None, markers))), alternative
