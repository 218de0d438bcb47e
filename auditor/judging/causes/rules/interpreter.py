"""Rules for code that was written for another Python. Some also read the tracebacks of a build."""

from auditor.judging.causes import blame
from auditor.judging.causes.failure import INSTALLER, SHELL
from auditor.judging.causes.rule import Rule
from auditor.judging.causes.rules.terms import (
    FIRST,
    IMPORT,
    KEYWORD,
    MODULE,
    NO_ATTRIBUTE,
    NO_MODULE,
    NO_NAME,
    PYTHON,
    SYSTEM,
)

RULES = (
    Rule(PYTHON, f"{IMPORT}|{INSTALLER}|{SHELL}", NO_MODULE + MODULE, when=blame.python_lacks),
    Rule(PYTHON, f"{IMPORT}|{INSTALLER}", NO_NAME, when=blame.python_lacks),
    Rule(PYTHON, f"AttributeError|{INSTALLER}", NO_ATTRIBUTE, when=blame.python_lacks),
    Rule(PYTHON, IMPORT, r"cannot import name '(\w+)'$", blame.module_added_later, needs_subject=True),
    Rule(
        SYSTEM,
        IMPORT,
        NO_MODULE + r"_?(tkinter|idlelib|sqlite3|ssl|bz2|lzma|ctypes|curses|distutils|ensurepip)\b",
    ),
    Rule(PYTHON, "SyntaxError", FIRST, blame.unparsed, blame.python_lacks_syntax),
    Rule(PYTHON, "SyntaxError", FIRST, blame.unparsed, blame.unparsed_dependency),
    Rule(
        PYTHON,
        "SyntaxError",
        r"Missing parentheses in call to|future feature annotations is not",
        blame.unparsed,
    ),
    Rule(
        PYTHON,
        "TypeError",
        r"for \|: '(?:type|\w*Meta|\w*GenericAlias|types\.GenericAlias)' and|for \|: 'dict' and 'dict'",
        when=blame.before(3, 10),
    ),
    Rule(PYTHON, "TypeError", r"\A'(?:type|ABCMeta)' object is not subscriptable", when=blame.before(3, 9)),
    Rule(
        PYTHON, "TypeError", rf"\A(?:dataclass|field){KEYWORD}'(?:slots|kw_only)'|\Azip\(\) takes no keyword"
    ),
    Rule(
        PYTHON,
        "TypeError",
        rf"As of 3\.10, the \*loop\*|\b(?:sleep|gather|wait|wait_for|Queue\.__init__){KEYWORD}'loop'",
        "asyncio",
    ),
    Rule(
        PYTHON, "TypeError", r"required field \"\w+\" missing from|Population must be a sequence\.  For dicts"
    ),
    Rule(
        PYTHON,
        "NameError",
        r"\Aname '(?:unicode|basestring|xrange|unichr|raw_input|(?:Base)?ExceptionGroup|anext)' is",
    ),
    Rule(
        PYTHON,
        "AttributeError",
        r"no attribute '(?:assert(?:Equals|NotEquals|AlmostEquals|RaisesRegexp|RegexpMatches"
        r"|NotRegexpMatches|DictContainsSubset|ItemsEqual|_)|fail(?:If|Unless)\w*)'",
        "unittest",
    ),
    Rule(
        PYTHON,
        "AttributeError",
        r"(?:'str' object has no attribute 'remove(?:pre|suf)fix|Parser' object has no attribute "
        r"'(?:readfp|unescape)|Thread' object has no attribute 'isAlive|Element' object has no "
        r"attribute 'get(?:children|iterator)|'_asyncio\.Task' has no attribute '\w+_tasks?"
        r"|'FileFinder' object has no attribute 'find_module)'",
    ),
    Rule(PYTHON, f"ValueError|{INSTALLER}", r"invalid mode: 'r?U"),
    Rule(PYTHON, "ValueError", r"mutable default <class '\w+\.", "dataclasses", blame.since(3, 11)),
    Rule(PYTHON, "error|PatternError", r"global flags not at the start", "re"),
    Rule(
        PYTHON,
        "RuntimeError",
        r"There is no current event loop in thread 'MainThread'",
        "asyncio",
        blame.since(3, 14),
    ),
    Rule(
        PYTHON,
        "RuntimeError|ImportError|SystemExit|Exception",
        r"(?:requires|needs) Python (?:>=? ?)?\d",
        blame.raising_distribution,
    ),
)
