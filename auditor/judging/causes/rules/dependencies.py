"""Rules for dependencies that are absent, or not what the code expects. The project's own names end the search."""

from auditor.judging.causes import blame
from auditor.judging.causes.failure import PYTEST, SHELL
from auditor.judging.causes.installers import NAME
from auditor.judging.causes.rule import Rule
from auditor.judging.causes.rules.terms import (
    CONFLICT,
    ERROR,
    EXTRAS,
    FIRST,
    IMPORT,
    KEYWORD,
    MODULE,
    NO_ATTRIBUTE,
    NO_MODULE,
    NO_NAME,
    PYTHON,
    UNKNOWN,
    UNPINNED,
)

DEPRECATION = r"\w*(?:Deprecat|Removed|Moved|Future)\w*"

_USAGE = f"{PYTEST}|UsageError"

RULES = (
    Rule(UNKNOWN, IMPORT, rf"\A{NO_MODULE}([\w.]+)", None, blame.is_own),
    Rule(UNPINNED, IMPORT, NO_MODULE + r"pkg_resources\b", "setuptools"),
    Rule(EXTRAS, IMPORT, NO_MODULE + r"([\w.]+)", blame.named_distribution, blame.is_in_namespace),
    Rule(UNPINNED, IMPORT, NO_MODULE + r"(\w+\.[\w.]+)", blame.named_distribution, blame.is_dependency),
    Rule(
        EXTRAS,
        f"{IMPORT}|{PYTEST}|{SHELL}",
        NO_MODULE + r"(\w+)(?![\w.])",
        blame.named_distribution,
        blame.is_foreign,
    ),
    Rule(
        UNPINNED,
        IMPORT,
        NO_NAME + r" \((?P<path>[^)]*)\)",
        blame.named_distribution,
        blame.is_installed_elsewhere,
    ),
    Rule(UNPINNED, IMPORT, NO_NAME + "$", blame.named_distribution, blame.is_dependency),
    Rule(UNKNOWN, IMPORT, rf"\A{NO_NAME}", None),
    Rule(UNPINNED, "AttributeError", NO_ATTRIBUTE, blame.named_distribution, blame.is_dependency),
    # pytest quotes the error that it met when it looked up the class of a warning filter.
    Rule(UNPINNED, _USAGE, f"^AttributeError: {NO_ATTRIBUTE}", blame.named_distribution, blame.is_dependency),
    Rule(
        EXTRAS,
        _USAGE,
        rf"^ModuleNotFoundError: {NO_MODULE}(\w+)'",
        blame.named_distribution,
        blame.is_foreign,
    ),
    Rule(
        UNPINNED,
        "AttributeError",
        rf"<module '{MODULE}' from '(?P<path>[^']*)'> (?:does not have the|has no) attribute",
        blame.named_distribution,
        blame.is_installed_elsewhere,
    ),
    Rule(UNPINNED, DEPRECATION, FIRST, blame.raising_distribution, needs_subject=True),
    Rule(UNPINNED, "UserWarning", r"is deprecated", blame.raising_distribution, needs_subject=True),
    Rule(PYTHON, DEPRECATION, FIRST, when=blame.raised_in_python),
    Rule(
        PYTHON,
        DEPRECATION,
        r"(?:removal|removed) in Python 3|stop working in 3\.|\Adatetime\.datetime\.utc\w+\(\) is"
        r"|\A[Tt]he (?:imp module|distutils package) is deprecated|\AThere is no current event loop",
    ),
    Rule(EXTRAS, "FeatureNotFound", r"features you requested: (lxml|html5lib)"),
    Rule(
        EXTRAS,
        ERROR,
        rf"Missing optional dependency '{NAME}'|The '{NAME}[^']{{0,80}}' distribution was not found"
        rf"|No package metadata was found for {NAME}",
        blame.named_distribution,
        blame.is_foreign,
    ),
    Rule(
        EXTRAS,
        ERROR,
        rf"requires (?:the )?[\"'`]?{NAME}[\"'`]? (?:package |library )?to be installed"
        rf"|(?<!\S)[\"'`]?{NAME}[\"'`]? (?:package |library )?is not installed\b.{{0,200}}pip install",
        blame.named_distribution,
        blame.is_foreign,
    ),
    Rule(CONFLICT, r"\w*VersionConflict", rf"Requirement\.parse\('{NAME}"),
    Rule(
        UNPINNED,
        ERROR,
        r"numpy\.dtype size changed|compiled using NumPy 1|numpy\.core\.multiarray failed to import"
        r"|removed in the NumPy \d",
        "numpy",
        blame.not_own("numpy"),
    ),
    Rule(
        UNPINNED,
        "ObjectNotExecutableError|ArgumentError",
        r"Not an executable object: '|be explicitly declared as text",
        "SQLAlchemy",
        blame.not_own("sqlalchemy"),
    ),
    Rule(UNPINNED, "TypeError", r"Descriptors cannot (?:not )?be created directly", "protobuf"),
    Rule(
        UNPINNED,
        "TypeError",
        r"\Aload(?:_all)?\(\) missing 1 required positional argument: 'Loader'",
        "PyYAML",
        blame.not_own("yaml"),
    ),
    Rule(
        UNPINNED, "TypeError", rf"Client\.__init__{KEYWORD}'(?:app|proxies)'", "httpx", blame.not_own("httpx")
    ),
    Rule(UNPINNED, "TypeError", rf"{KEYWORD}'method_whitelist'", "urllib3", blame.not_own("urllib3")),
    Rule(UNPINNED, "TypeError", rf"{KEYWORD}'mix_stderr'", "click", blame.not_own("click")),
    Rule(
        UNPINNED,
        "AttributeError",
        r"'(?:DataFrame|Series)' object has no attribute '(?:append|ix|iteritems)'",
        "pandas",
    ),
    Rule(
        UNPINNED,
        "AttributeError",
        r"'Engine' object has no attribute '(?:execute|table_names)'",
        "SQLAlchemy",
    ),
    Rule(
        UNPINNED,
        "AttributeError",
        r"'Flask' object has no attribute '(?:before_first_request|json_encoder)'",
        "Flask",
    ),
    Rule(
        UNPINNED,
        ERROR,
        r"(?:has been|have been|was|were|is) (?:removed|moved to)\b|no longer (?:supported|available)"
        r"|only supports OpenSSL|requires version '",
        blame.raising_distribution,
        needs_subject=True,
    ),
    Rule(UNPINNED, "TypeError", KEYWORD, when=blame.broke_while_importing),
    Rule(EXTRAS, IMPORT, rf"pip install [\"'`]?{NAME}(?![\w\[])", blame.named_distribution, blame.is_foreign),
)
