"""Well-known pytest plugins, and the signs that a project's tests use each."""

import re
from dataclasses import dataclass

from auditor.locking.declared.pytest_config import PytestConfig
from auditor.locking.declared.usage import Usage


@dataclass(frozen=True)
class Plugin:
    """Each sign is a pattern for a whole name. A `meddling` plugin alters runs or only reports."""

    name: str
    options: str = ""
    keys: str = ""
    marks: str = ""
    fixtures: str = ""
    meddling: bool = False

    def is_demanded(self, config: PytestConfig) -> bool:
        """Whether pytest would refuse to start without it."""
        options = {option.partition("=")[0] for option in config.options}
        return _any(self.options, options) or (config.refuses_unknown_keys and _any(self.keys, config.keys))

    def is_used(self, config: PytestConfig, usage: Usage) -> bool:
        if self.is_demanded(config):
            return True
        configured, marked = _any(self.keys, config.keys), _any(self.marks, usage.marks)
        if self.name == "pytest-timeout" and configured:
            # Its mere presence would put a limit on every test, which a loaded machine overruns.
            return marked and config.refuses_unknown_marks and "timeout" not in config.registered_marks
        return configured or marked or _any(self.fixtures, usage.fixtures)


def _any(pattern: str, names: set[str] | frozenset[str]) -> bool:
    return bool(pattern) and any(re.fullmatch(pattern, name) for name in names)


# Each is `pytest-<name>`, and is switched on by `--<name>` if by anything.
_OTHER_MEDDLERS = """
    black checkdocs clarity custom-exit-code emoji enabler flake8 flakefinder flakes icdiff isort mypy
    github-actions-annotate-failures parallel pep8 picked pretty profiling pudb pycodestyle pydocstyle pylint
    random report reportlog reverse ruff spec split sugar testdox testmon travis-fold watch watcher
    wholenodeid
"""

PLUGINS = (
    Plugin("pytest-aiohttp", "--aiohttp-.*", fixtures="aiohttp_(client|server|raw_server|unused_port)"),
    Plugin("pytest-asyncio", "--asyncio-mode", "asyncio_.*", "asyncio", "event_loop|unused_tcp_port.*"),
    Plugin("pytest-benchmark", "--benchmark-.*", marks="benchmark", fixtures="benchmark"),
    Plugin("pytest-codspeed", "--codspeed.*", fixtures="benchmark|codspeed_benchmark"),
    Plugin("pytest-datadir", fixtures="(shared_|original_)?datadir"),
    Plugin(
        "pytest-django", "--(ds|dc|reuse-db|no-?migrations)", "(?i:django)_.*", "django_db", "rf|admin_client"
    ),
    Plugin("pytest-doctestplus", "--doctest-(plus|rst)", "doctest_plus.*"),
    Plugin("pytest-env", keys="env"),
    Plugin("pytest-freezegun", marks="freeze_time", fixtures="freezer"),
    Plugin("pytest-freezer", marks="freeze_time", fixtures="freezer"),
    Plugin("pytest-httpbin", fixtures="httpbin(_secure|_both|_ca_bundle)?"),
    Plugin("pytest-httpserver", fixtures="httpserver"),
    Plugin("pytest-httpx", fixtures="httpx_mock"),
    Plugin("pytest-mock", keys="mock_.*", fixtures="(class_|module_|package_|session_)?mocker"),
    Plugin("pytest-qt", keys="qt_.*", fixtures="qtbot|qapp"),
    Plugin("pytest-recording", "--(record-mode|block-network)", marks="vcr|block_network"),
    Plugin("pytest-regressions", fixtures="(data|file|num|image|dataframe)_regression"),
    Plugin(
        "pytest-socket",
        "--(disable-socket|allow-hosts|allow-unix-socket)",
        "",
        "(en|dis)able_socket",
        "socket_(en|dis)abled",
    ),
    Plugin("pytest-subprocess", fixtures="fp|fake_process"),
    Plugin("pytest-subtests", fixtures="subtests"),
    Plugin("pytest-trio", keys="trio_.*", marks="trio", fixtures="nursery|autojump_clock"),
    Plugin("pytest-xprocess", fixtures="xprocess"),
    Plugin("anyio", marks="anyio", fixtures="anyio_backend.*"),
    Plugin("flaky", "--(no-(success-)?flaky-report|force-flaky)", marks="flaky"),
    Plugin("hypothesis", "--hypothesis-.*"),
    Plugin("nbval", "--nbval.*"),
    Plugin("pyfakefs", fixtures="fs"),
    Plugin("requests-mock", fixtures="requests_mock"),
    Plugin("respx", marks="respx", fixtures="respx_mock"),
    Plugin("syrupy", "--snapshot-(warn-unused|details)", fixtures="snapshot"),
    Plugin("time-machine", fixtures="time_machine"),
    Plugin("xdoctest", "--xdoc.*"),
    Plugin("pytest-cov", "--(no-)?cov(-.*)?", marks="no_cover", fixtures="no_cover", meddling=True),
    Plugin(
        "pytest-xdist",
        r"-n(\d*|auto|logical)|--(numprocesses|dist|maxprocesses)",
        "looponfailroots|rsync.*",
        "xdist_group",
        "worker_id|testrun_uid",
        True,
    ),
    Plugin("pytest-timeout", "--timeout([_-]method)?", "timeout(_.*)?", "timeout", meddling=True),
    Plugin("pytest-randomly", "--randomly-.*", meddling=True),
    Plugin("pytest-random-order", "--random-order.*", marks="random_order", meddling=True),
    Plugin("pytest-rerunfailures", "--(reruns.*|only-rerun)", "reruns.*", "flaky", meddling=True),
    Plugin("pytest-retry", "--retries", "retries", "flaky", meddling=True),
    Plugin("pytest-repeat", "--count", marks="repeat", meddling=True),
    Plugin("pytest-forked", "--forked", marks="forked", meddling=True),
    Plugin("pytest-html", "--(self-contained-)?html", meddling=True),
    Plugin("pytest-instafail", "--instafail", meddling=True),
    Plugin("pytest-json-report", "--json-report.*", meddling=True),
    Plugin("pytest-memray", "--memray", marks="limit_(memory|leaks)", meddling=True),
    Plugin("pytest-runner", meddling=True),
    *(Plugin(f"pytest-{name}", f"--{name}(-.*)?", meddling=True) for name in _OTHER_MEDDLERS.split()),
)
