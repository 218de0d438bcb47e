"""Rules for a process that was stopped, and for failures of the machine or the world around it."""

from auditor.judging.causes import blame
from auditor.judging.causes.failure import DUMP, EXIT, INSTALLER, PYTEST, SHELL
from auditor.judging.causes.last_output import FAILED_DOWNLOAD
from auditor.judging.causes.rule import Rule
from auditor.judging.causes.rules.terms import (
    CRASH,
    ERROR,
    EXTRAS,
    FAILED,
    FIRST,
    MEMORY,
    NETWORK,
    OFFLINE,
    PERMISSION,
    SYSTEM,
    TIME_BOMB,
    TIMEOUT,
    UNKNOWN,
)
from auditor.judging.distributions import PYTHON_TOOLS

TOOLS = f"({'|'.join(PYTHON_TOOLS)})"
REFUSED = r"Connection refused|Connect call failed|Error (?:99|111) connecting|connection to server on socket"
NO_LIBRARY = r"([\w.+-]{1,100}): cannot open shared object file"
NO_IDENTITY = r"Please tell me who you are|(?:Author|Committer) identity unknown|empty ident name"
ZONE_AREAS = r"(?:Africa|America|Asia|Atlantic|Australia|Canada|Etc|Europe|Indian|Pacific|US)"
EXPIRED = r"(?i)\b(?:certificate|signature|token|licen[cs]e) (?:has |is )?expired"

RULES = (
    # What a mock was told to raise says nothing about the machine.
    Rule(UNKNOWN, ERROR, FIRST, None, blame.raised_by_mock, anywhere=True),
    # The process was stopped. SIGKILL has no row: it does not say who sent it.
    Rule(MEMORY, EXIT, r"memory limit reached", blame.test_file),
    Rule(TIMEOUT, EXIT, r"time limit of|TIMEOUT after|^(?:124|152|-24)$", blame.test_file),
    Rule(CRASH, EXIT, r"^(?:13[24569]|-(?:4|6|7|8|11))$", blame.test_file),
    Rule(
        MEMORY, DUMP, r"std::bad_alloc|memory allocation of|Cannot recover from MemoryErrors", blame.test_file
    ),
    Rule(
        CRASH,
        DUMP,
        r"\A.*(?:Segmentation fault|Aborted|Bus error|Illegal instruction|Floating.point exception"
        r"|stack overflow)",
        blame.test_file,
    ),
    Rule(TIMEOUT, DUMP, r"\+ Timeout \+|Timeout \(\d", blame.test_file),
    Rule(CRASH, PYTEST, r"\A[Ww]orker '\w+' crashed while running '([^:']+)"),
    Rule(CRASH, PYTEST, r"\A([^:]*):-?\d+: running the test CRASHED with signal (?:4|6|7|8|11)\b"),
    Rule(TIMEOUT, FAILED, r"\ATimeout \(?>", blame.test_file),
    Rule(
        TIMEOUT, "TimeoutExpired|DeadlineExceeded", r"timed out after|exceeds the deadline", blame.test_file
    ),
    Rule(MEMORY, r"\w*MemoryError", FIRST, blame.test_file),
    Rule(MEMORY, ERROR, r"Cannot allocate memory|can't allocate memory|std::bad_alloc", blame.test_file),
    # The machine and the world around it.
    Rule(NETWORK, ERROR, OFFLINE, anywhere=True),
    # An assertion on a child process, whose message is what the child died of.
    Rule(
        NETWORK,
        "AssertionError|Failed",
        rf"^ *[\w.]+(?:Error|error): .{{0,300}}(?:{OFFLINE})",
        None,
        blame.quotes_a_traceback,
    ),
    Rule(SYSTEM, ERROR, REFUSED, blame.service, needs_subject=True, anywhere=True),
    Rule(NETWORK, ERROR, r"Connection to (\S+) timed out", None, blame.is_remote, anywhere=True),
    Rule(
        NETWORK,
        ERROR,
        r"Pool\(host='([^']+)'.{0,400}Connection refused",
        None,
        blame.is_remote,
        anywhere=True,
    ),
    Rule(SYSTEM, ERROR, r"Can't connect to (?:local )?MySQL server", "mysql"),
    Rule(SYSTEM, "DockerException", r"Error while fetching server API version", "docker"),
    Rule(TIME_BOMB, ERROR, EXPIRED),
    Rule(TIME_BOMB, r"Expired(?:Signature|Token)\w*", FIRST),
    Rule(
        PERMISSION,
        f"{ERROR}|{INSTALLER}",
        r"\[Errno (?:1|13|30)\] (?:Permission denied|Operation not permitted|Read-only file system)"
        r"(?:: '([^']+)')?",
        blame.denied_path,
    ),
    Rule(PERMISSION, f"{ERROR}|{INSTALLER}|{SHELL}", r"dubious ownership in repository at '([^']+)'"),
    Rule(PERMISSION, "OperationalError", r"attempt to write a readonly database"),
    Rule(PERMISSION, "Failed", r"\ADID NOT RAISE .{0,10}PermissionError", blame.test_file, blame.ran_as_root),
    Rule(PERMISSION, SHELL, r" ([^\s:]+): Permission denied"),
    Rule(NETWORK, SHELL, f"{OFFLINE}|{FAILED_DOWNLOAD}"),
    Rule(EXTRAS, SHELL, rf"[ /]{TOOLS}: (?:command )?not found"),
    Rule(SYSTEM, SHELL, r" ([^\s:]+): (?:command )?not found"),
    Rule(SYSTEM, SHELL, r"^\S*(?:env|timeout): (?:failed to run command )?\W?([\w.+-]+)\W?: No such file"),
    Rule(SYSTEM, f"{ERROR}|{SHELL}|{INSTALLER}", NO_LIBRARY),
    Rule(
        SYSTEM,
        ERROR,
        r"Unable to find (\S+) shared library|failed to find (lib\w+)|no library called \"([^\"]+)"
        r"|cannot load library '([^']+)|Could not find the (\w+) library|(\w{1,40}) shared library not found"
        r"|version `(GLIBC\w*)_[\d.]+' not found",
    ),
    Rule(EXTRAS, "FileNotFoundError", rf"directory: '{TOOLS}'", when=blame.raised_in_subprocess),
    Rule(
        SYSTEM,
        "FileNotFoundError",
        r"directory: '(?:\S*/s?bin/)?([\w.+-]+)'",
        when=blame.raised_in_subprocess,
    ),
    Rule(SYSTEM, "CalledProcessError", r"Command '(?:\[')?([\w./+-]+).*exit status 127\b"),
    Rule(
        SYSTEM,
        ERROR,
        r"(?<!\S)'?([\w.+-]+)'? (?:executable needs to be in PATH|(?:executable|binary) (?:was )?not found"
        r"|is not installed or it's not in your PATH|(?:was )?not found (?:in|on) (?:the )?\$?(?:PATH|path))"
        r"|Bad (git) executable|No (\w+) (?:was|executable) found|failed to execute \w*\(?'([\w.-]+)'",
    ),
    Rule(SYSTEM, "Error", r"\Aunsupported locale setting", "locale"),
    Rule(
        SYSTEM,
        "ZoneInfoNotFoundError",
        rf"No time zone found with key (?:UTC|GMT|{ZONE_AREAS}/)",
        "tzdata",
        anywhere=True,
    ),
    Rule(
        SYSTEM,
        f"{ERROR}|{DUMP}",
        r"no display name|(?:couldn't|could not|[Cc]an't) connect to display|[Cc]annot open display|Bad display name",
        "X server",
    ),
    Rule(SYSTEM, "KeyError", r"\A'DISPLAY'", "X server"),
    Rule(SYSTEM, f"{ERROR}|{SHELL}", NO_IDENTITY, "git identity"),
    Rule(SYSTEM, "CalledProcessError", r"'git\b.{0,200}\bcommit\b.*exit status 128", "git identity"),
    # OpenSSL 3 refuses these unless the system's configuration allows them.
    Rule(SYSTEM, "ValueError", r"\Aunsupported hash type (?i:md4|mdc2|ripemd160|whirlpool)", "openssl"),
    Rule(
        SYSTEM,
        "SSLError",
        r"\[SSL: (?:[A-Z]+_KEY_TOO_SMALL|CA_MD_TOO_WEAK|NO_PROTOCOLS_AVAILABLE)\]",
        "openssl",
    ),
)
