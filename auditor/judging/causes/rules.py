"""The ordered table of rules. For each exception, from the one that ended the run back, the first fit wins."""

from auditor.judging.causes import blame, installers
from auditor.judging.causes.failure import DUMP, EXIT, INSTALLER, PYTEST, SHELL
from auditor.judging.causes.installers import NAME, NOT_FOUND
from auditor.judging.causes.rule import Rule
from auditor.model.cause import CauseKind

EXTRAS = CauseKind.MISSING_TEST_EXTRAS
UNPINNED = CauseKind.UNPINNED_DEPENDENCY
PYTHON = CauseKind.PYTHON_VERSION
BUILD = CauseKind.BUILD_FAILURE
CONFLICT = CauseKind.RESOLUTION_CONFLICT
UNAVAILABLE = CauseKind.PACKAGE_UNAVAILABLE
SYSTEM = CauseKind.MISSING_SYSTEM_DEPENDENCY
NETWORK = CauseKind.NETWORK_REQUIRED
TIME_BOMB = CauseKind.TIME_BOMB
PERMISSION = CauseKind.PERMISSION
MEMORY = CauseKind.OUT_OF_MEMORY
CRASH = CauseKind.CRASH
TIMEOUT = CauseKind.TIMEOUT
NO_TESTS = CauseKind.NO_TESTS_COLLECTED
UNKNOWN = CauseKind.UNKNOWN

# An assertion's message quotes values, which may say anything.
ERROR = r"(?!AssertionError$|Failed$|<).+"
IMPORT = "ImportError|ModuleNotFoundError"
FAILED = f"Failed|{PYTEST}"
DEPRECATION = r"\w*(?:Deprecat|Removed|Moved|Future)\w*"
FIRST = r"\A"

MODULE = r"(?P<module>[\w.]+)"
NO_MODULE = r"No module named '?"
NO_NAME = rf"cannot import name '(?P<name>\w+)' from '{MODULE}'"
NO_ATTRIBUTE = rf"(?<!initialized )module '{MODULE}' has no attribute '(?P<name>\w+)'"
KEYWORD = r"\(\) got an unexpected keyword argument "
TOOLS = r"(pytest|tox|nox|coverage|flake8|mypy|black|ruff|pylint|isort|poetry|hatch|pdm)"
OFFLINE = (
    r"Temporary failure (?:in name resolution|resolving)|Name or service not known|nodename nor servname"
    r"|No address associated with hostname|getaddrinfo failed|Network is unreachable|No route to host"
    r"|Could not resolve (?:host|proxy)|Failed to resolve '|(?:Cannot|Unable to) connect to proxy"
)
REFUSED = r"Connection refused|Connect call failed|Error (?:99|111) connecting|connection to server on socket"
NO_LIBRARY = r"([\w.+-]{1,100}): cannot open shared object file"
EXPIRED = r"(?i)\b(?:certificate|signature|token|key|licen[cs]e) (?:has |is )?expired"

# fmt: off
RULES: tuple[Rule, ...] = (
    # The process was stopped. SIGKILL has no row: it does not say who sent it.
    Rule(MEMORY, EXIT, r"memory limit reached", blame.test_file),
    Rule(TIMEOUT, EXIT, r"time limit of|TIMEOUT after|^(?:124|152|-24)$", blame.test_file),
    Rule(CRASH, EXIT, r"^(?:13[24569]|-(?:4|6|7|8|11))$", blame.test_file),
    Rule(MEMORY, DUMP, r"std::bad_alloc|memory allocation of|Cannot recover from MemoryErrors", blame.test_file),
    Rule(CRASH, DUMP, r"\A.*(?:Segmentation fault|Aborted|Bus error|Illegal instruction|Floating.point exception"
                      r"|stack overflow)", blame.test_file),
    Rule(TIMEOUT, DUMP, r"\+ Timeout \+|Timeout \(\d", blame.test_file),
    Rule(CRASH, PYTEST, r"\A[Ww]orker '\w+' crashed while running '([^:']+)"),
    Rule(CRASH, PYTEST, r"running the test CRASHED with signal (?:4|6|7|8|11)\b", blame.test_file),
    Rule(TIMEOUT, FAILED, r"\ATimeout \(?>", blame.test_file),
    Rule(TIMEOUT, "TimeoutExpired|DeadlineExceeded", r"timed out after|exceeds the deadline", blame.test_file),
    Rule(MEMORY, r"\w*MemoryError", FIRST, blame.test_file),
    Rule(MEMORY, ERROR, r"Cannot allocate memory|can't allocate memory|std::bad_alloc", blame.test_file),

    # The machine and the world around it.
    Rule(NETWORK, ERROR, OFFLINE, anywhere=True),
    Rule(SYSTEM, ERROR, REFUSED, blame.service, blame.service, anywhere=True),
    Rule(NETWORK, ERROR, r"Connection to (\S+) timed out", None, blame.is_remote, anywhere=True),
    Rule(NETWORK, ERROR, r"Pool\(host='([^']+)'.{0,400}Connection refused", None, blame.is_remote, anywhere=True),
    Rule(SYSTEM, ERROR, r"Can't connect to (?:local )?MySQL server", "mysql"),
    Rule(SYSTEM, "DockerException", r"Error while fetching server API version", "docker"),
    Rule(TIME_BOMB, ERROR, EXPIRED),
    Rule(TIME_BOMB, r"Expired(?:Signature|Token)\w*", FIRST),
    Rule(PERMISSION, f"{ERROR}|{INSTALLER}",
         r"\[Errno (?:1|13|30)\] (?:Permission denied|Operation not permitted|Read-only file system)"
         r"(?:: '([^']+)')?", blame.denied_path),
    Rule(PERMISSION, f"{ERROR}|{INSTALLER}|{SHELL}", r"dubious ownership in repository at '([^']+)'"),
    Rule(PERMISSION, "OperationalError", r"attempt to write a readonly database"),
    Rule(PERMISSION, "Failed", r"\ADID NOT RAISE .{0,10}PermissionError", blame.test_file, blame.ran_as_root),
    Rule(PERMISSION, SHELL, r" ([^\s:]+): Permission denied"),
    Rule(NETWORK, SHELL, OFFLINE),
    Rule(EXTRAS, SHELL, rf"[ /]{TOOLS}: (?:command )?not found"),
    Rule(SYSTEM, SHELL, r" ([^\s:]+): (?:command )?not found"),
    Rule(SYSTEM, SHELL, r"^\S*(?:env|timeout): (?:failed to run command )?\W?([\w.+-]+)\W?: No such file"),
    Rule(SYSTEM, f"{ERROR}|{SHELL}|{INSTALLER}", NO_LIBRARY),
    Rule(SYSTEM, ERROR, r"Unable to find (\S+) shared library|failed to find (lib\w+)|no library called \"([^\"]+)"
                        r"|cannot load library '([^']+)|Could not find the (\w+) library|(\w{1,40}) shared library not found"
                        r"|version `(GLIBC\w*)_[\d.]+' not found"),
    Rule(EXTRAS, "FileNotFoundError", rf"directory: '{TOOLS}'", when=blame.raised_in_subprocess),
    Rule(SYSTEM, "FileNotFoundError", r"directory: '(?:\S*/s?bin/)?([\w.+-]+)'", when=blame.raised_in_subprocess),
    Rule(SYSTEM, "CalledProcessError", r"Command '(?:\[')?([\w./+-]+).*exit status 127\b"),
    Rule(SYSTEM, ERROR, r"(?<!\S)'?([\w.+-]+)'? (?:executable needs to be in PATH|(?:executable|binary) (?:was )?not found"
                        r"|is not installed or it's not in your PATH|(?:was )?not found (?:in|on) (?:the )?\$?(?:PATH|path))"
                        r"|Bad (git) executable|No (\w+) (?:was|executable) found|failed to execute \w*\(?'([\w.-]+)'"),
    Rule(SYSTEM, "Error", r"\Aunsupported locale setting", "locale"),
    Rule(SYSTEM, "ZoneInfoNotFoundError", r"No time zone found with key (?:UTC|Africa|America|Asia|Europe)", "tzdata"),
    Rule(SYSTEM, "TclError", r"no display name|couldn't connect to display", "X server"),

    # The interpreter. These rows also read the tracebacks of a build.
    Rule(PYTHON, f"{IMPORT}|{INSTALLER}|{SHELL}", NO_MODULE + MODULE, blame.module, blame.python_lacks),
    Rule(PYTHON, f"{IMPORT}|{INSTALLER}", NO_NAME, blame.module, blame.python_lacks),
    Rule(PYTHON, f"AttributeError|{INSTALLER}", NO_ATTRIBUTE, blame.module, blame.python_lacks),
    Rule(PYTHON, IMPORT, r"cannot import name '(\w+)'$", blame.module_added_later, blame.module_added_later),
    Rule(SYSTEM, IMPORT, NO_MODULE + r"_?(tkinter|sqlite3|ssl|bz2|lzma|ctypes|curses|distutils|ensurepip)\b"),
    Rule(PYTHON, "SyntaxError", FIRST, blame.unparsed, blame.python_lacks_syntax),
    Rule(PYTHON, "SyntaxError", FIRST, blame.unparsed, blame.unparsed_dependency),
    Rule(PYTHON, "SyntaxError", r"Missing parentheses in call to|future feature annotations is not", blame.unparsed),
    Rule(PYTHON, "TypeError", r"for \|: '(?:type|\w*Meta|\w*GenericAlias|types\.GenericAlias)' and|for \|: 'dict' and 'dict'",
         when=blame.before(3, 10)),
    Rule(PYTHON, "TypeError", r"\A'(?:type|ABCMeta)' object is not subscriptable", when=blame.before(3, 9)),
    Rule(PYTHON, "TypeError", rf"\A(?:dataclass|field){KEYWORD}'(?:slots|kw_only)'|\Azip\(\) takes no keyword"),
    Rule(PYTHON, "TypeError", rf"As of 3\.10, the \*loop\*|\b(?:sleep|gather|wait|wait_for|Queue\.__init__){KEYWORD}'loop'",
         "asyncio"),
    Rule(PYTHON, "TypeError", r"required field \"\w+\" missing from|Population must be a sequence\.  For dicts"),
    Rule(PYTHON, "NameError", r"\Aname '(?:unicode|basestring|xrange|unichr|raw_input|(?:Base)?ExceptionGroup|anext)' is"),
    Rule(PYTHON, "AttributeError", r"no attribute '(?:assert(?:Equals|NotEquals|AlmostEquals|RaisesRegexp|RegexpMatches"
                                   r"|NotRegexpMatches|DictContainsSubset|ItemsEqual|_)|fail(?:If|Unless)\w*)'", "unittest"),
    Rule(PYTHON, "AttributeError", r"(?:'str' object has no attribute 'remove(?:pre|suf)fix|Parser' object has no attribute "
                                   r"'(?:readfp|unescape)|Thread' object has no attribute 'isAlive|Element' object has no "
                                   r"attribute 'get(?:children|iterator)|'_asyncio\.Task' has no attribute '\w+_tasks?"
                                   r"|'FileFinder' object has no attribute 'find_module)'"),
    Rule(PYTHON, f"ValueError|{INSTALLER}", r"invalid mode: 'r?U"),
    Rule(PYTHON, "ValueError", r"mutable default <class '\w+\.", "dataclasses", blame.since(3, 11)),
    Rule(PYTHON, "error|PatternError", r"global flags not at the start", "re"),
    Rule(PYTHON, "RuntimeError", r"There is no current event loop in thread 'MainThread'", "asyncio", blame.since(3, 14)),
    Rule(PYTHON, "RuntimeError|ImportError|SystemExit|Exception", r"(?:requires|needs) Python (?:>=? ?)?\d",
         blame.raising_distribution),

    # Installers. A build that shows what it lacks comes before the bare fact that it failed.
    Rule(NETWORK, INSTALLER, r"Retrying \(.*: /(?:\S*/)?([^/\s]+)/$", None, installers.names_the_missing_package),
    Rule(NETWORK, INSTALLER, r"Could not fetch URL \S*/([^/\s]+)/: (?!404)", None, installers.names_the_missing_package),
    Rule(NETWORK, INSTALLER, rf"^(?!.*Retrying \().*(?:{OFFLINE}|Max retries exceeded|error sending request|Read timed out)"),
    Rule(PERMISSION, INSTALLER, r"(?:Permission denied|Read-only file system) \(os error|\(13: Permission denied\)"),
    Rule(MEMORY, INSTALLER, r"\bMemoryError\b|virtual memory exhausted|out of memory allocating", installers.package_built),
    Rule(PYTHON, INSTALLER, rf"Package '{NAME}' requires a different Python|^{NAME} requires Python '"),
    Rule(PYTHON, INSTALLER, r"require a different python version: (.*)", installers.missing_package,
         installers.ignored_a_wanted_version),
    Rule(PYTHON, INSTALLER, rf"does\s+not\s+satisfy\s+Python\S*\s+and\s+(?:all\s+versions\s+of\s+)?{NAME}"),
    Rule(PYTHON, INSTALLER, rf"(?<!\S){NAME}(?:[=<>]\S*)?\s+ha(?:s|ve)\s+no\s+wheels\s+with\s+a\s+matching\s+Python"),
    Rule(PYTHON, INSTALLER, r"project's (?:supported )?Python (?:range|requirement)|Python version \S+ is not "
                            r"(?:supported|allowed) by the project"),
    Rule(PYTHON, INSTALLER, r"longintrepr\.h: No such|Cannot install on Python version|is newer than PyO3's maximum",
         installers.package_built),
    Rule(SYSTEM, INSTALLER, r"fatal error: '?([\w./+-]+\.h(?:pp)?)(?:: No such file|' file not found)"
                            r"|cannot find -l([\w+-]+)|Unable to locate package (\S+)|Package '(\S+)' has no installation"),
    Rule(SYSTEM, INSTALLER, r"(?<![\w.+-])([\w.+-]+)(?: executable not found|: (?:command )?not found$)"
                            r"|command '(?:\S*/)?([\w.+-]+)' failed: No such file|unable to execute '([^']+)': No such"
                            r"|Cannot find command '(\w+)'|linker `(\w+)` not found"
                            r"|Package '?([\w.+-]+)'?(?: was not found in the pkg-config|, required by .* not found)"
                            r"|No such file or directory: '(gcc|g\+\+|cc|c\+\+|cmake|make|cargo|swig|git|[\w-]+config)'"),
    Rule(SYSTEM, INSTALLER, r"can't find Rust compiler|Cargo, the Rust package manager, is not installed", "rust"),
    Rule(SYSTEM, INSTALLER, r"make sure the (\S+) .{0,30}development packages are|Can not find valid (pkg-config) name"),
    Rule(UNAVAILABLE, INSTALLER, r"fatal: .*(?:not found|not appear to be a git repo|does not exist|could not read Username"
                                 r"|not our ref|reference is not a tree)|did not match any file\(s\) known to git",
         installers.package_built),
    Rule(BUILD, INSTALLER, r"WARNING: Discarding .*Command errored out", installers.missing_package,
         installers.missing_package),
    Rule(UNAVAILABLE, INSTALLER, rf"there\s+(?:is|are)\s+no\s+versions?\s+of\s+{NAME}"
                                 rf"|(?<!\S){NAME}(?:[=<>]\S*)?\s+was\s+(?:not\s+found\s+in\s+the\s+p|yanked)"
                                 rf"|only\s+{NAME}[=<>]\S*\s+is\s+available\s+and\s+you\s+require\s+\3\b"
                                 rf"|on {NAME} \(.{{0,80}}\) which doesn't match any|installation candidates for {NAME}"),
    Rule(CONFLICT, INSTALLER, r"ResolutionImpossible|No solution found when resolving|version solving failed",
         installers.contested_package),
    Rule(CONFLICT, INSTALLER, rf"Double requirement given: {NAME}| has requirement {NAME}.*, but you"),
    Rule(UNAVAILABLE, INSTALLER, NOT_FOUND),
    Rule(UNAVAILABLE, INSTALLER, r"(?:Could not install packages .*No such file or directory: '|Distribution not found at: "
                                 r"|(?:HTTP error|Client Error: Not Found for url:|40[34] while getting) ?(?=\w+://))([^'\s]+)",
         installers.package_in_path),
    Rule(UNAVAILABLE, INSTALLER, rf"DO NOT MATCH THE HASHES.*\n *{NAME}|Hash mismatch for `{NAME}"),
    Rule(UNAVAILABLE, INSTALLER, r"The '(\w+)' PyPI package is deprecated"),
    Rule(BUILD, INSTALLER, r"^ *(?:FileNotFound|IO)Error: .*directory: '(?:[^']*/)?([^'/]+)'", when=installers.is_build),
    Rule(BUILD, INSTALLER, r"^ *[^\s:]+:\d+:\d+: (?:fatal )?error: |^ *error(?:\[E\d+\]: |: could not compile)",
         installers.package_built),
    Rule(BUILD, INSTALLER, r"^ +(?:[\w.]*(?:Error|Exception): |error in \S+ setup command)", installers.package_built,
         installers.is_build),
    Rule(BUILD, INSTALLER, r"did not run successfully|Failed (?:building|to build)|build backend returned an error"
                           r"|Command errored out|failed with error code|metadata-generation-failed"
                           r"|missing the 'build_editable' hook|error: command '.{1,200}' failed", installers.package_built),

    # pytest and its plugins.
    Rule(NO_TESTS, PYTEST, r"\AERROR: (?:(?:file (?:or directory )?|module or package )?not found:|found no collectors for)"
                           r" (\S+)", blame.named_file),
    Rule(NO_TESTS, "AttributeError", r"has no attribute '(\w+)'", when=blame.unittest_found_nothing),
    Rule(NO_TESTS, IMPORT, r"Start directory is not importable: '([^']+)'"),
    Rule(UNPINNED, PYTEST, r"\Afixture '(event_loop)' not found", blame.plugin, blame.plugin_is_installed),
    Rule(EXTRAS, PYTEST, r"\Afixture '(\w+)' not found|error: unrecognized arguments: (.*)", blame.plugin, blame.plugin),
    Rule(EXTRAS, f"{PYTEST}|PytestConfigWarning", r"Unknown config (?:option|ini key): (\S+)", blame.plugin, blame.plugin),
    Rule(EXTRAS, f"{FAILED}|PytestUnknownMarkWarning", r"\A'(\w+)' not (?:found in `markers`|a registered marker)"
         r"|\AUnknown pytest\.mark\.(\w+)", blame.marks_plugin, blame.marks_plugin),
    Rule(EXTRAS, "PluginValidationError", r"unknown hook '(\w+)'", blame.plugin, blame.plugin),
    Rule(EXTRAS, PYTEST, rf"Missing required plugins: {NAME}"),
    Rule(EXTRAS, f"{FAILED}|PytestUnhandledCoroutineWarning", r"\Aasync def functions are not natively", "pytest-asyncio"),
    Rule(EXTRAS, f"{PYTEST}|Skipped", r"\Acould not import '([\w.]+)': No module", blame.named_distribution,
         blame.is_foreign),
    Rule(UNPINNED, "PluginValidationError", r"are declared in the hookimpl but", "pytest"),
    Rule(UNPINNED, r"PytestRemovedIn\w+|PytestDeprecationWarning", FIRST, "pytest", blame.not_own("_pytest")),
    Rule(UNPINNED, FAILED, r"requires pytest-\d|\AFixture \"\w+\" called directly|yield tests were removed"
                           r"|\A'yield' keyword is allowed in fixtures|\AMarks cannot be applied to fixtures"
                           r"|unrecognized arguments: --result-?log|in a non-top-level conftest is no longer", "pytest"),
    Rule(UNPINNED, "TypeError", r"exceptions must be derived from Warning, not <class 'NoneType'>", "pytest"),

    # Dependencies that are absent, or are not what the code expects. The project's own names stop the search.
    Rule(UNKNOWN, IMPORT, rf"\A{NO_MODULE}([\w.]+)", None, blame.is_own),
    Rule(UNPINNED, IMPORT, NO_MODULE + r"pkg_resources\b", "setuptools"),
    Rule(EXTRAS, IMPORT, NO_MODULE + r"([\w.]+)", blame.named_distribution, blame.is_in_namespace),
    Rule(UNPINNED, IMPORT, NO_MODULE + r"(\w+\.[\w.]+)", blame.named_distribution, blame.is_dependency),
    Rule(EXTRAS, f"{IMPORT}|{PYTEST}|{SHELL}", NO_MODULE + r"(\w+)(?![\w.])", blame.named_distribution, blame.is_foreign),
    Rule(UNPINNED, IMPORT, NO_NAME + r" \((?P<path>[^)]*)\)", blame.module_distribution, blame.is_installed_elsewhere),
    Rule(UNPINNED, IMPORT, NO_NAME + "$", blame.module_distribution, blame.module_is_dependency),
    Rule(UNKNOWN, IMPORT, rf"\A{NO_NAME}", None),
    Rule(UNPINNED, "AttributeError", NO_ATTRIBUTE, blame.module_distribution, blame.module_is_dependency),
    Rule(UNPINNED, "AttributeError", rf"<module '{MODULE}' from '(?P<path>[^']*)'> (?:does not have the|has no) attribute",
         blame.module_distribution, blame.is_installed_elsewhere),
    Rule(UNPINNED, DEPRECATION, FIRST, blame.raising_distribution, blame.raised_in_dependency),
    Rule(PYTHON, DEPRECATION, r"(?:removal|removed) in Python 3|stop working in 3\.|\Adatetime\.datetime\.utc\w+\(\) is"
                              r"|\A[Tt]he (?:imp module|distutils package) is deprecated|\AThere is no current event loop"),
    Rule(EXTRAS, "FeatureNotFound", r"features you requested: (lxml|html5lib)"),
    Rule(EXTRAS, ERROR, rf"Missing optional dependency '{NAME}'|The '{NAME}[^']{{0,80}}' distribution was not found"
                        rf"|No package metadata was found for {NAME}", blame.named_distribution, blame.is_foreign),
    Rule(EXTRAS, ERROR, rf"requires (?:the )?[\"'`]?{NAME}[\"'`]? (?:package |library )?to be installed"
                        rf"|(?<!\S)[\"'`]?{NAME}[\"'`]? (?:package |library )?is not installed\b.{{0,200}}pip install",
         blame.named_distribution, blame.is_foreign),
    Rule(CONFLICT, r"\w*VersionConflict", rf"Requirement\.parse\('{NAME}"),
    Rule(UNPINNED, ERROR, r"numpy\.dtype size changed|compiled using NumPy 1|numpy\.core\.multiarray failed to import"
                          r"|removed in the NumPy \d", "numpy", blame.not_own("numpy")),
    Rule(UNPINNED, "TypeError", r"Descriptors cannot (?:not )?be created directly", "protobuf"),
    Rule(UNPINNED, "TypeError", r"\Aload(?:_all)?\(\) missing 1 required positional argument: 'Loader'", "PyYAML",
         blame.not_own("yaml")),
    Rule(UNPINNED, "TypeError", rf"Client\.__init__{KEYWORD}'(?:app|proxies)'", "httpx", blame.not_own("httpx")),
    Rule(UNPINNED, "TypeError", rf"{KEYWORD}'method_whitelist'", "urllib3", blame.not_own("urllib3")),
    Rule(UNPINNED, "TypeError", rf"{KEYWORD}'mix_stderr'", "click", blame.not_own("click")),
    Rule(UNPINNED, "AttributeError", r"'(?:DataFrame|Series)' object has no attribute '(?:append|ix|iteritems)'", "pandas"),
    Rule(UNPINNED, "AttributeError", r"'Engine' object has no attribute '(?:execute|table_names)'", "SQLAlchemy"),
    Rule(UNPINNED, "AttributeError", r"'Flask' object has no attribute '(?:before_first_request|json_encoder)'", "Flask"),
    Rule(UNPINNED, ERROR, r"(?:has been|have been|was|were|is) (?:removed|moved to)\b|no longer (?:supported|available)"
                          r"|only supports OpenSSL|requires version '", blame.raising_distribution, blame.raised_in_dependency),
    Rule(EXTRAS, IMPORT, rf"pip install [\"'`]?{NAME}(?![\w\[])", blame.named_distribution, blame.is_foreign),
)
# fmt: on
