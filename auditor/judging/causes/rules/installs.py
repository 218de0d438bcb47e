"""Rules for an installer's output. A build that shows what it lacks comes before the bare fact that it failed."""

from auditor.judging.causes import installers
from auditor.judging.causes.failure import INSTALLER
from auditor.judging.causes.installers import NAME, NOT_FOUND
from auditor.judging.causes.rule import Condition, Rule, SubjectOf, named
from auditor.judging.causes.rules.terms import (
    BUILD,
    CONFLICT,
    MEMORY,
    NETWORK,
    OFFLINE,
    PERMISSION,
    PYTHON,
    SYSTEM,
    UNAVAILABLE,
    UNPINNED,
)
from auditor.model.cause import CauseKind


def _rule(cause: CauseKind, pattern: str, subject: SubjectOf = named, when: Condition | None = None) -> Rule:
    return Rule(cause, INSTALLER, pattern, subject, when)


RULES = (
    _rule(UNAVAILABLE, r"^E: Failed to fetch \S*/([a-z0-9][a-z0-9+.-]+)_[^/\s]*\.deb +404"),
    _rule(NETWORK, r"Retrying \(.*: /(?:\S*/)?([^/\s]+)/$", None, installers.names_the_missing_package),
    _rule(
        NETWORK, r"Could not fetch URL \S*/([^/\s]+)/: (?!404)", None, installers.names_the_missing_package
    ),
    _rule(
        NETWORK,
        rf"^(?!.*Retrying \().*(?:{OFFLINE}|Max retries exceeded|error sending request|Read timed out)",
    ),
    _rule(PERMISSION, r"(?:Permission denied|Read-only file system) \(os error|\(13: Permission denied\)"),
    _rule(
        MEMORY, r"\bMemoryError\b|virtual memory exhausted|out of memory allocating", installers.package_built
    ),
    _rule(PYTHON, rf"Package '{NAME}' requires a different Python|^{NAME} requires Python '"),
    _rule(
        PYTHON,
        r"require a different python version: (.*)",
        installers.missing_package,
        installers.ignored_a_wanted_version,
    ),
    _rule(PYTHON, rf"does\s+not\s+satisfy\s+Python\S*\s+and\s+(?:all\s+versions\s+of\s+)?{NAME}"),
    _rule(PYTHON, rf"(?<!\S){NAME}(?:[=<>]\S*)?\s+ha(?:s|ve)\s+no\s+wheels\s+with\s+a\s+matching\s+Python"),
    _rule(
        PYTHON,
        r"project's (?:supported )?Python (?:range|requirement)|Python version \S+ is not "
        r"(?:supported|allowed) by the project",
    ),
    _rule(
        PYTHON,
        r"longintrepr\.h: No such|Cannot install on Python version|is newer than PyO3's maximum",
        installers.package_built,
    ),
    _rule(
        SYSTEM,
        r"fatal error: '?([\w./+-]+\.h(?:pp)?)(?:: No such file|' file not found)"
        r"|cannot find -l([\w+-]+)|Unable to locate package (\S+)|Package '(\S+)' has no installation",
    ),
    _rule(
        SYSTEM,
        r"(?<![\w.+-])([\w.+-]+)(?: executable not found|: (?:command )?not found$)"
        r"|command '(?:\S*/)?([\w.+-]+)' failed: No such file|unable to execute '([^']+)': No such"
        r"|Cannot find command '(\w+)'|linker `(\w+)` not found"
        r"|Package '?([\w.+-]+)'?(?: was not found in the pkg-config|, required by .* not found)"
        r"|No such file or directory: '(?:[^']*/)?"
        r"(gcc|g\+\+|cc|c\+\+|cmake|make|cargo|swig|git|[\w-]+config)'",
    ),
    _rule(SYSTEM, r"can't find Rust compiler|Cargo, the Rust package manager, is not installed", "rust"),
    # Where maturin finds no cargo, it turns to this package to download Rust.
    _rule(SYSTEM, r"No module named 'puccinialin'|Rust not found, installing into", "rust"),
    _rule(
        SYSTEM, r"make sure the (\S+) .{0,30}development packages are|Can not find valid (pkg-config) name"
    ),
    _rule(
        UNAVAILABLE,
        r"fatal: .*(?:not found|not appear to be a git repo|does not exist|could not read Username"
        r"|not our ref|reference is not a tree)|did not match any file\(s\) known to git",
        installers.package_built,
    ),
    _rule(
        UNPINNED, rf"^Requested {NAME}.* has invalid metadata", "pip", installers.names_the_missing_package
    ),
    _rule(PYTHON, r"(?<!\S)(\w+)-\S*-(?:any|\w*linux\S*x86_64)\.whl is not a supported wheel"),
    _rule(UNAVAILABLE, r"(?<!\S)(\w+)-\S*\.whl is not a supported wheel"),
    _rule(UNAVAILABLE, rf"(?<!\S){NAME}(?:[=<>]\S*)?\s+ha(?:s|ve)\s+no\s+(?:usable\s+)?wheels"),
    # uv refuses some old source archives that pip builds, and words one refusal as a failed resolution.
    _rule(
        BUILD,
        rf"(?<!\S){NAME}(?:[=<>]\S*)?\s+ha(?:s|ve)\s+a\s+non-PEP\s+625-compliant"
        rf"|Failed to extract archive: {NAME}==",
    ),
    _rule(
        BUILD,
        r"WARNING: Discarding .*Command errored out",
        installers.missing_package,
        installers.missing_package,
    ),
    _rule(
        UNAVAILABLE,
        rf"there\s+(?:is|are)\s+no\s+versions?\s+of\s+{NAME}"
        rf"|(?<!\S){NAME}(?:[=<>]\S*)?\s+was\s+(?:not\s+found\s+in\s+the\s+p|yanked)"
        rf"|only\s+{NAME}[=<>]\S*\s+is\s+available\s+and\s+you\s+require\s+\3\b"
        rf"|on {NAME} \(.{{0,80}}\) which doesn't match any|installation candidates for {NAME}",
    ),
    # A conflict takes two requirements. pip-compile's traceback lists one alone for a package that was not found.
    _rule(
        CONFLICT,
        r"ResolutionImpossible(?!: \[Requirement(?!.*, RequirementInformation))"
        r"|No solution found when resolving|version solving failed",
        installers.contested_package,
    ),
    _rule(CONFLICT, rf"Double requirement given: {NAME}| has requirement {NAME}.*, but you"),
    _rule(UNAVAILABLE, NOT_FOUND),
    _rule(
        UNAVAILABLE,
        r"(?:Could not install packages .*No such file or directory: '|Distribution not found at: "
        r"|HTTP error 4\d\d while getting )([^'\s]+)",
        installers.package_in_path,
    ),
    _rule(UNAVAILABLE, rf"DO NOT MATCH THE HASHES.*\n *{NAME}|Hash mismatch for `{NAME}"),
    _rule(UNAVAILABLE, r"The '(\w+)' PyPI package is deprecated"),
    _rule(
        BUILD, r"^ *(?:FileNotFound|IO)Error: .*directory: '(?:[^']*/)?([^'/]+)'", when=installers.is_build
    ),
    _rule(
        BUILD,
        r"^ *[^\s:]+:\d+:\d+: (?:fatal )?error: |^ *error(?:\[E\d+\]: |: could not compile)",
        installers.package_built,
    ),
    _rule(
        BUILD,
        r"^ +(?:[\w.]*(?:Error|Exception): |error in \S+ setup command)",
        installers.package_built,
        installers.is_build,
    ),
    _rule(
        BUILD,
        r"did not run successfully|Failed (?:building|to build)|build backend returned an error"
        r"|Command errored out|failed with error code|metadata-generation-failed"
        r"|missing the 'build_editable' hook|error: command '.{1,200}' failed",
        installers.package_built,
    ),
    _rule(BUILD, r"TOMLDecodeError: |Failed to parse:? `\S*pyproject\.toml`", installers.package_built),
)
