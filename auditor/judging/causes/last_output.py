"""Keeps the last output outside a test report: that of an installer, the shell, or a dying interpreter."""

import re
from collections import deque
from collections.abc import Sequence
from enum import StrEnum, auto

from auditor.judging.causes.failure import DUMP, INSTALLER, PYTEST, SHELL, Raised, prose
from auditor.judging.causes.lines import Line
from auditor.judging.causes.tracebacks import LINKS, native_frames, read_chain

MOST_LINES = 1500


class Topic(StrEnum):
    """What a stretch of output is about. Each is a group of `_OPENER`, or is found by `_DUMP`."""

    INSTALLING = auto()
    INSTALL_ERROR = auto()
    INSTALLED = auto()
    USAGE = auto()
    CONFTEST = auto()
    TRACEBACK = auto()
    ASIDE = auto()
    SHELL = auto()
    CRASH = auto()
    HANG = auto()


# A port of this machine that refuses is no download.
_NO_CONNECTION = r"Failed\ to\ connect\ to\ (?!localhost|127\.|0\.0\.0\.0|::1)\S+\.\S"
# A download that could not reach its host.
FAILED_DOWNLOAD = (
    r"curl:\ \([56]\)|wget:\ unable\ to\ resolve\ host|npm\ (?:ERR!|error)\ .{0,300}getaddrinfo\ E"
    rf"|curl:\ \((?:7|28)\)\ {_NO_CONNECTION}"
    r"|fatal:\ unable\ to\ (?:look\ up\ |access\ '[^']*':\ (?:Could\ not\ resolve\ (?:host|proxy)"
    rf"|{_NO_CONNECTION}))|ssh:\ Could\ not\ resolve\ hostname"
)
_OPENER = re.compile(
    r"""(?P<installed>Successfully\ installed\ |(?:Installed|Audited|Checked)\ \d+\ packages?\ in\ )
    |(?P<installing>Collecting\ |Looking\ in\ (?:indexes|links):|Obtaining\ |Processing\ [./]
        |Requirement\ already\ |WARNING:\ Retrying\ \(|Using\ C?Python\ \d|Resolved\ \d+\ package
        |Installing\ dependencies\ from\ lock|Updating\ dependencies$|Reading\ package\ lists|\ +ROUND\ \d+\ *$)
    |(?P<usage>ERROR:\ (?:usage:|not\ found:|file\ (?:or\ directory\ )?not\ found|found\ no\ collectors
        |Unknown\ config|Missing\ required\ plugins|Error\ importing\ plugin|while\ parsing\ the\ following
        |module\ or\ package\ not\ found|\S+\ 'minversion')|usage:\ \S*(?:py\.?test|__main__))
    |(?P<conftest>\w+\ while\ loading\ conftest\ )
    |(?P<traceback>(?:\ \ \+\ Exception\ Group\ )?Traceback\ \(most\ recent\ call\ last\):$
        |\ \ File\ "[^"]*",\ line\ \d+$)
    |(?P<aside>Exception\ (?:ignored|in\ thread)|Error\ in\ atexit|---\ Logging\ error)
    |(?P<install_error>\ {0,2}(?:ERROR:\ |error(?:\[E\d+\])?:\ |\N{MULTIPLICATION SIGN}\ )|E:\ |Command\ "
        |\ {4}error:\ subprocess-exited-with-error$
        |No\ matching\ distribution|\ *Could\ not\ (?:find\ a\ version|install\ packages)
        |[^\s:]+:\d+:\d+:\ (?:fatal\ )?error:|Because\ \S+\ |The\ current\ project's
        |\S+\ \S+\ has\ requirement\ |\S+\ requires\ Python\ ')
    |(?P<shell>(?:\S*/)?(?:\w*sh|env|timeout|make|python[\d.]*|\S+\.sh):\ .{0,300}
        (?:not\ found|Permission\ denied|No\ such\ file|No\ module\ named)
        |\S+:\ error\ while\ loading\ shared|fatal:\ |"""
    + FAILED_DOWNLOAD
    + ")",
    re.VERBOSE,
)
# These break into a line of progress, so they may start anywhere in it.
_DUMP = re.compile(
    r"(?P<crash>Fatal Python error: |terminate called after |memory allocation of \d+ bytes failed"
    r"|(?:^|\d )(?:Segmentation fault|Aborted|Bus error|Illegal instruction|Floating point exception)"
    r"(?:$| +\(core dumped\)|  ))|(?P<hang>\+ Timeout \+|Timeout \(\d+:\d\d:\d\d[.\d]*\)!$)"
)
_DUMP_HINT = re.compile(r"Fatal P|terminate c|memory a|Segm|Abor|Bus e|Illeg|Floati|Timeout ")
# Two failed installs may follow each other with no line between them but one of these.
_FIRST_WORD = re.compile(r" *ERROR: (?:Cannot install |Could not open requirements|Invalid requirement)")
_LAST_WORD = re.compile(
    r"(?:ERROR: )?(?:No matching distribution|ResolutionImpossible|Could not install packages|Package '"
    r"|Failed to build '|Command \")|hint: "
)
_INSTALLERS_OWN = re.compile(r"/(?:pip/_internal|piptools)/")
_REMARK = re.compile(
    r"\s*(?:WARNING: (?!Retrying|Discarding)|DEPRECATION: |warning: |\S+ \w*Warning: |\d* +\|)"
)
_MISSING_PROGRAM = re.compile(r" ([\w.+-]+): (?:command )?not found")
_BANNER = "+ Timeout +"
_INSTALL = (Topic.INSTALLING, Topic.INSTALL_ERROR)


class LastOutput:
    """Keeps the latest stretch of output that is about one thing, and forgets what came before."""

    def __init__(self) -> None:
        self.topic: Topic | None = None
        self._lines: deque[Line] = deque(maxlen=MOST_LINES)
        self._install_error: Sequence[Line] = ()
        self._closed = self._aside = False

    def feed(self, line: Line) -> None:
        if not line.text:
            return
        topic = _topic_of(line.text)
        if self._is_aside(topic, line.text):
            return
        if topic and not self._continues(topic, line.text):
            self._install_error = self._lines if self.topic is Topic.INSTALL_ERROR else ()
            self.topic, self._lines, self._closed = topic, deque(maxlen=MOST_LINES), False
        elif topic is Topic.INSTALL_ERROR and self.topic is Topic.INSTALLING:
            self.topic = topic
        if self.topic in _INSTALL:
            self._closed |= bool(_LAST_WORD.match(line.text))
        elif topic is Topic.HANG:
            self._closed = bool(self._lines)
        # A dump starts with what matters; an installer ends with it.
        if self.topic in _INSTALL or self.topic is Topic.TRACEBACK or len(self._lines) < MOST_LINES:
            self._lines.append(line)

    def chain(self) -> tuple[Raised, ...]:
        """Return the failure that the output ends in, if it ends in one."""
        lines = list(self._lines)
        match self.topic:
            case Topic.INSTALL_ERROR:
                return (_installers_words(lines),)
            case Topic.USAGE:
                return (prose(PYTEST, lines),)
            case Topic.SHELL:
                return (prose(SHELL, lines[:1]),)
            case Topic.CRASH | Topic.HANG:
                # faulthandler prints the innermost frame first; pytest-timeout prints it last.
                step = 1 if _BANNER in lines[0].text else -1
                return (prose(DUMP, lines, native_frames(lines)[::step]),)
            case Topic.CONFTEST:
                return read_chain(lines)
            case Topic.TRACEBACK:
                return self._fatal(lines)
        return ()

    def _fatal(self, lines: list[Line]) -> tuple[Raised, ...]:
        chain = read_chain(lines)
        frames = native_frames(lines)
        if any(_INSTALLERS_OWN.search(frame.path) for frame in frames):
            return (_installers_words([*self._install_error, *lines]),)
        # A traceback that was caught and printed starts at its handler, not at the top of a program.
        fatal = any(frame.function in ("<module>", "_run_module_as_main", "") for frame in frames)
        return chain if fatal else ()

    def _is_aside(self, topic: Topic | None, text: str) -> bool:
        """Return whether a line is part of a thread's or a finaliser's traceback, which ends nothing."""
        aside = self._aside or topic is Topic.ASIDE
        self._aside = aside and (topic in (Topic.ASIDE, Topic.TRACEBACK) or text.startswith(" "))
        return aside

    def _continues(self, topic: Topic, text: str) -> bool:
        if self.topic is Topic.INSTALLING:
            return topic in _INSTALL or text.startswith("  ")
        if self.topic is Topic.INSTALL_ERROR and topic is Topic.SHELL:
            return self._follows_from_apt(text)
        if self.topic is topic is Topic.SHELL:  # a script goes on, and misses what it could not download
            return bool(re.match(FAILED_DOWNLOAD, self._lines[0].text))
        if self.topic is Topic.INSTALL_ERROR:
            fresh = self._closed or _FIRST_WORD.match(text)
            return not fresh and (topic is Topic.INSTALL_ERROR or text.startswith("  File"))
        if topic is Topic.TRACEBACK and self.topic:
            before = self._lines[-1].text
            quoted = self.topic is Topic.USAGE and self._lines[0].text.startswith("ERROR: while parsing")
            within = text.startswith("  File") and self.topic is Topic.TRACEBACK
            return before in LINKS or quoted or within
        if self.topic is Topic.HANG:
            # pytest-timeout prints captured output between two banners.
            return _BANNER in self._lines[0].text and not self._closed
        return topic is self.topic is Topic.CRASH and ("Fatal" not in text or len(self._lines) < 3)

    def _follows_from_apt(self, text: str) -> bool:
        """Return whether a script went on after apt had failed, and misses a program that apt was to install."""
        errors = " ".join(line.text for line in self._lines if line.text.startswith("E: "))
        missing = _MISSING_PROGRAM.search(text)
        named = missing and re.search(rf"\b{re.escape(missing[1])}(?![a-z])", errors)
        return bool(errors and (named or _topic_of(self._lines[-1].text) is Topic.SHELL))


def _topic_of(text: str) -> Topic | None:
    found = _OPENER.match(text)
    if not found and not text.startswith(" ") and _DUMP_HINT.search(text):
        found = _DUMP.search(text)
    return Topic(found.lastgroup) if found and found.lastgroup else None


def _installers_words(lines: Sequence[Line]) -> Raised:
    """Return an installer's output as an exception, without warnings or the frames of tracebacks."""
    kept = []
    frame_indent = None
    for line in lines:
        indent = len(line.text) - len(line.text.lstrip())
        if line.text.startswith('File "', indent):
            frame_indent = indent
        elif frame_indent is None or indent <= frame_indent:
            frame_indent = None
            if not _REMARK.match(line.text):
                kept.append(line)
    return prose(INSTALLER, kept)
