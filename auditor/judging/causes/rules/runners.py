"""Rules for the errors of pytest, its plugins and unittest."""

from auditor.judging.causes import blame
from auditor.judging.causes.failure import PYTEST
from auditor.judging.causes.installers import NAME
from auditor.judging.causes.rule import Rule
from auditor.judging.causes.rules.terms import EXTRAS, FAILED, FIRST, IMPORT, NO_TESTS, UNPINNED

PYTESTS_OBJECTS = (
    r"(?:CallSpec2?|Class|Config|Fixture(?:Def|Manager|Request)|Function(?:Definition)?|Metafunc|Module|Package"
    r"|Parser|PytestPluginManager|Session|SubRequest|TerminalReporter|TestReport|TopRequest)"
)

RULES = (
    Rule(
        NO_TESTS,
        PYTEST,
        r"\AERROR: (?:(?:file (?:or directory )?|module or package )?not found:|found no collectors for)"
        r" (\S+)",
        blame.named_file,
    ),
    Rule(NO_TESTS, "AttributeError", r"has no attribute '(\w+)'", when=blame.unittest_found_nothing),
    Rule(NO_TESTS, IMPORT, r"Start directory is not importable: '([^']+)'"),
    Rule(UNPINNED, PYTEST, r"\Afixture '(event_loop)' not found", blame.plugin, blame.plugin_is_installed),
    Rule(
        EXTRAS,
        PYTEST,
        r"\Afixture '(\w+)' not found|error: unrecognized arguments: (.*)",
        blame.plugin,
        needs_subject=True,
    ),
    # A fixture that extends a plugin's fixture of the same name finds only itself if the plugin is missing.
    Rule(
        EXTRAS,
        PYTEST,
        r"\Arecursive dependency involving fixture '(\w+)' detected",
        blame.plugin,
        lambda hit: not blame.plugin_is_installed(hit),
        needs_subject=True,
    ),
    Rule(
        EXTRAS,
        f"{PYTEST}|PytestConfigWarning",
        r"Unknown config (?:option|ini key): (\S+)",
        blame.plugin,
        needs_subject=True,
    ),
    Rule(
        EXTRAS,
        f"{FAILED}|PytestUnknownMarkWarning",
        r"\A'(\w+)' not (?:found in `markers`|a registered marker)"
        r"|\AUnknown pytest\.mark\.(\w+)",
        blame.marks_plugin,
        needs_subject=True,
    ),
    Rule(EXTRAS, "PluginValidationError", r"unknown hook '(\w+)'", blame.plugin, needs_subject=True),
    Rule(EXTRAS, PYTEST, rf"Missing required plugins: {NAME}"),
    Rule(
        EXTRAS,
        f"{FAILED}|PytestUnhandledCoroutineWarning",
        r"\Aasync def functions are not natively",
        "pytest-asyncio",
    ),
    Rule(
        EXTRAS,
        f"{PYTEST}|Skipped",
        r"\Acould not import '([\w.]+)': No module",
        blame.named_distribution,
        blame.is_foreign,
    ),
    Rule(
        UNPINNED, "AttributeError", rf"\A'{PYTESTS_OBJECTS}' object has no", "pytest", blame.raised_in_plugin
    ),
    Rule(UNPINNED, "PluginValidationError", r"are declared in the hookimpl but", "pytest"),
    Rule(UNPINNED, r"PytestRemovedIn\w+|PytestDeprecationWarning", FIRST, "pytest", blame.not_own("_pytest")),
    Rule(
        UNPINNED,
        FAILED,
        r"requires pytest-\d|\AFixture \"\w+\" called directly|yield tests were removed"
        r"|\A'yield' keyword is allowed in fixtures|\AMarks cannot be applied to fixtures"
        r"|unrecognized arguments: --result-?log|in a non-top-level conftest is no longer",
        "pytest",
    ),
    Rule(UNPINNED, "TypeError", r"exceptions must be derived from Warning, not <class 'NoneType'>", "pytest"),
)
