import os

import pytest

PASSED = "$ pytest -q\n[exit 0]\n\nSTDOUT:\n.\n1 passed in 0.01s\n\nSTDERR:\n"
FAILED = (
    "$ pytest -q\n[exit 4]\n\nSTDOUT:\n\nSTDERR:\nImportError while loading conftest '/w/tests/conftest.py'.\n"
    "tests/conftest.py:1: in <module>\n    import yaml\nE   ModuleNotFoundError: No module named 'yaml'\n"
)
INSTALLED = "$ pip install -e .\n[exit 0]\n\nSTDOUT:\nSuccessfully installed a-1\n"
NOT_INSTALLED = (
    "$ pip install b\n[exit 1]\n\nSTDOUT:\n\nSTDERR:\nERROR: No matching distribution found for b\n"
)


def write_logs(folder, logs):
    """Each with the second at which it was written."""
    (folder / "logs").mkdir()
    for name, (text, second) in logs.items():
        (folder / "logs" / f"{name}.log").write_text(text)
        os.utime(folder / "logs" / f"{name}.log", (second, second))


def test_one_log(auditor, tmp_path):
    (tmp_path / "a.log").write_text(FAILED)
    found = auditor("classify", "a.log", "--json").json
    assert (found["cause"], found["subject"], found["evidence"]["line"]) == (
        "missing_test_extras",
        "PyYAML",
        10,
    )


@pytest.mark.parametrize("old", [10, 1000], ids=["older", "times lost in a copy"])
def test_a_failed_install_outranks_the_last_runs_passing_log(auditor, tmp_path, old):
    logs = {"bootstrap_vulnerable": (INSTALLED, 1000), "setup_vulnerable_0": (NOT_INSTALLED, 1000)}
    write_logs(tmp_path, logs | {"bootstrap_fixed": (INSTALLED, old), "exploit_fixed": (PASSED, old)})
    found = auditor("classify", "logs", "--json").json
    assert (found["cause"], found["subject"]) == ("package_unavailable", "b")
    assert found["stale"] == ["logs/bootstrap_fixed.log", "logs/exploit_fixed.log"]


def test_a_stale_failure_and_the_expected_one_are_not_causes(auditor, tmp_path):
    logs = {"bootstrap_vulnerable": (INSTALLED, 1000), "setup_vulnerable_3": (NOT_INSTALLED, 10)}
    write_logs(tmp_path, logs | {"exploit_vulnerable": (FAILED, 1010), "exploit_fixed": (PASSED, 1020)})
    assert (
        auditor("classify", ".").out
        == "none\nstale, from an earlier run, and not used: logs/setup_vulnerable_3.log\n"
    )


def test_a_utf_16_log_with_cr_line_ends_in_a_terminal_that_lacks_a_letter(auditor, tmp_path):
    log = tmp_path / "漢.log"
    log.write_bytes("Collecting lib\rERROR: No matching distribution found for lib\rdone\r".encode("utf-16"))
    done = auditor("classify", log, PYTHONIOENCODING="latin-1")
    assert done.out.startswith("package_unavailable, lib")
    assert r"\u6f22.log:2:" in done.out
