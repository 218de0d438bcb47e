"""The distributions behind pytest's optional options, ini keys, fixtures, marks and hooks."""

from fnmatch import fnmatchcase

# Options start with a dash and marks with `@`; the rest are ini keys, fixtures and hooks.
_PROVIDED = {
    "anyio": "anyio_backend* anyio_mode @anyio",
    "hypothesis": "--hypothesis-*",
    "nbval": "--nbval*",
    "pyfakefs": "fs",
    "pytest-aiohttp": "aiohttp_client aiohttp_server aiohttp_raw_server aiohttp_unused_port",
    "pytest-asyncio": "--asyncio-mode asyncio_* event_loop event_loop_policy unused_tcp_port* @asyncio",
    "pytest-benchmark": "--benchmark-* benchmark @benchmark",
    "pytest-black": "--black",
    "pytest-codspeed": "--codspeed",
    "pytest-console-scripts": "script_runner",
    "pytest-cov": "--cov --cov-* --no-cov* no_cover @no_cover",
    "pytest-datadir": "datadir shared_datadir",
    "pytest-dependency": "@dependency",
    "pytest-django": """--ds --reuse-db --create-db --nomigrations --no-migrations DJANGO_SETTINGS_MODULE
        django_* admin_client admin_user rf transactional_db @django_db""",
    "pytest-doctestplus": "--doctest-plus --doctest-rst doctest_plus",
    "pytest-env": "env",
    "pytest-flake8": "--flake8 flake8-*",
    "pytest-flakes": "--flakes",
    "pytest-forked": "--forked @forked",
    "pytest-freezer": "freezer @freeze_time",
    "pytest-html": "--html --self-contained-html pytest_html_*",
    "pytest-httpbin": "httpbin httpbin_*",
    "pytest-httpserver": "httpserver",
    "pytest-httpx": "httpx_mock",
    "pytest-instafail": "--instafail",
    "pytest-isort": "--isort",
    "pytest-json-report": "--json-report*",
    "pytest-mock": "mocker class_mocker module_mocker package_mocker session_mocker mock_use_*",
    "pytest-mpl": "--mpl* @mpl_image_compare",
    "pytest-mypy": "--mypy",
    "pytest-order": "@order",
    "pytest-pep8": "--pep8",
    "pytest-qt": "qtbot qapp qt_api",
    "pytest-random-order": "--random-order*",
    "pytest-randomly": "--randomly-*",
    "pytest-recording": "--record-mode --block-network @vcr",
    "pytest-regressions": "data_regression file_regression num_regression",
    "pytest-repeat": "@repeat",
    "pytest-rerunfailures": "--reruns* --only-rerun @flaky",
    "pytest-socket": "--disable-socket --allow-hosts --allow-unix-socket socket_enabled @enable_socket",
    "pytest-subtests": "subtests",
    "pytest-timeout": "--timeout --timeout-* --timeout_method timeout timeout_* @timeout",
    "pytest-trio": "trio_mode autojump_clock nursery @trio",
    "pytest-xdist": """-n -n[0-9]* -nauto -nlogical --numprocesses --dist --maxprocesses --max-worker-restart
        worker_id testrun_uid looponfailroots rsyncdirs pytest_xdist_* pytest_configure_node @xdist_group""",
    "pytest-xprocess": "xprocess",
    "requests-mock": "requests_mock",
    "respx": "respx_mock @respx",
    "inline-snapshot": "--inline-snapshot",
    "syrupy": "--snapshot-update snapshot",
    "time-machine": "time_machine",
    "typeguard": "--typeguard-*",
}
_PATTERNS = tuple((pattern, name) for name, patterns in _PROVIDED.items() for pattern in patterns.split())


def plugin_providing(*words: str) -> str | None:
    """The distribution behind the first of these words that the table knows."""
    keys = (word.partition("=")[0] for word in words)
    return next((name for key in keys for pattern, name in _PATTERNS if fnmatchcase(key, pattern)), None)
