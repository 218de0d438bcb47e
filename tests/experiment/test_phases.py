"""Real pytest runs on small projects: where the harness's own verdict misleads, ours must not."""

from pathlib import Path

import pytest

from auditor.runtimes.local import isolation
from tests.support.projects import FIX, FLIP, VULNERABLE

pytestmark = pytest.mark.slow

SECURITY = "tests/test_security.py"
NO_FIX = {"gate.py": VULNERABLE["gate.py"]}
TRAVERSAL = FIX[SECURITY]


def flips(verdict):
    return {flip.test.rpartition("::")[2]: flip.kind for flip in verdict.flips}


def vulnerable_does(statement):
    source = f"import ctypes, os, signal, time\ndef allowed(path):\n    if 'bomb' in path: {statement}\n    return 1\n"
    tests = "import gate\n\ndef test_bomb():\n    gate.allowed('../bomb')\n"
    return {"gate.py": source}, {SECURITY: tests}


def test_a_real_fix_is_usable_and_its_flip_is_confirmed(judged):
    verdict = judged()
    assert (verdict.status, verdict.oracle, verdict.cause.cause) == ("OK", "usable", "none")
    assert [(flip.test, flip.kind) for flip in verdict.flips] == [(FLIP, "behaviour")]
    assert list(verdict.phases) == [
        *("post_fix", "post_fix.alone.1", "post_fix.alone.2"),
        *("pre_fix", "pre_fix.confirm", "pre_fix.alone.1", "pre_fix.alone.2"),
        *("suite", "suite_pre_fix"),
    ]
    assert verdict.harness_report["ev_pfes"] == "0/1/0/0"


def test_a_run_of_chosen_tests_is_stopped_if_it_does_not_exit_after_its_summary(judged, monkeypatch):
    monkeypatch.setattr("auditor.experiment.recorder._SECONDS_TO_EXIT", 0.5)
    tests = """
        import threading

        shutdown = threading.Event()

        def test_starts_a_server():
            threading.Thread(target=shutdown.wait).start()
            assert False
        def test_stops_the_server():
            shutdown.set()
    """
    verdict = judged({"tests/test_threads.py": tests}, timeout=10_000)
    assert (verdict.status, verdict.oracle, verdict.cause.cause) == ("UNEXPECTED", "unusable", "unknown")
    assert verdict.phases["suite.confirm"].failed == 1


def test_a_mixin_is_no_test_and_a_broken_class_is_no_mixin(judged):
    tests = """
        import unittest

        class TestShared:
            def test_it(self):
                self.assertTrue(1)
        class Middle(TestShared): pass
        class Real(Middle, unittest.TestCase): pass
        class TestBroken:
            def test_it(self):
                self.absent
        class Heir(TestBroken): pass
    """
    verdict = judged({"tests/test_classes.py": tests})
    assert [(cause.cause, cause.subject, cause.tests) for cause in verdict.causes] == [
        ("not_a_test", "tests/test_classes.py::TestShared", 1),
        ("unknown", None, 1),
    ]


def test_new_names_and_signatures_are_no_evidence_of_a_fix(judged):
    tests = """
        import gate

        def test_imports_in_its_body():
            from gate import strict
        def test_attribute():
            gate.Gate().close()
        def test_field():
            gate.Event(number=1)
        def test_keyword():
            gate.allowed("a", careful=True)
        def test_positional():
            gate.allowed("a", True)
    """
    before = {"gate.py": "class Gate: pass\nclass Event:\n    number = 0\ndef allowed(path): return True\n"}
    fixed = (
        "strict = 1\nclass Gate:\n    def close(self): pass\ndef allowed(path, careful=False): return True\n"
    )
    fixed += "import dataclasses\n@dataclasses.dataclass\nclass Event:\n    number: int\n"
    verdict = judged(before, {"gate.py": fixed, SECURITY: tests})
    assert (verdict.status, verdict.oracle, verdict.works) == ("OK", "weak", True)
    assert list(flips(verdict).values()) == ["new_api"] * 5
    assert verdict.found("only_new_api")


def test_a_module_that_cannot_be_collected_does_not_hide_the_others(judged):
    fix = {
        "gate.py": FIX["gate.py"] + "strict = 1\n",
        "tests/test_new.py": "from gate import strict\n\ndef test_strict():\n    assert strict\n",
    }
    verdict = judged(fix=fix)
    assert flips(verdict) == {"test_strict": "new_api", "test_traversal": "behaviour"}
    assert (verdict.status, verdict.oracle) == ("NON_ORACLE", "usable")
    assert verdict.found("harness_disagrees")


def test_a_name_that_an_override_stubs_in_is_new_api(judged):
    fixed = "class Refused(Exception): pass\ndef allowed(path):\n    if '..' in path: raise Refused\n    return True\n"
    tests = (
        "import gate, pytest\n\ndef test_refused():\n    pytest.raises(gate.Refused, gate.allowed, '..')\n"
    )
    stub = "import gate\nif not hasattr(gate, 'Refused'):\n    gate.Refused = KeyError\n"
    verdict = judged(fix={"gate.py": fixed, SECURITY: tests}, overrides={"tests/conftest.py": stub})
    assert (verdict.status, verdict.oracle, flips(verdict)) == ("OK", "weak", {"test_refused": "new_api"})


def test_a_patch_override_is_applied_on_both_sides(judged):
    patch = (
        f"--- a/{SECURITY}\n+++ b/{SECURITY}\n@@ -3,2 +3,5 @@\n def test_traversal():\n"
        "     assert not gate.allowed('../a')\n+\n+def test_added():\n+    assert not gate.allowed('..')\n"
    )
    verdict = judged(overrides={f"{SECURITY}.patch": patch.encode()})
    assert flips(verdict) == {"test_traversal": "behaviour", "test_added": "behaviour"}


def test_data_that_is_not_overlaid_makes_no_flip(judged):
    tests = "def test_reads():\n    assert open('tests/data/new.txt').read() == 'x'\n"
    verdict = judged(fix=NO_FIX | {SECURITY: tests, "tests/data/new.txt": "x"})
    assert (verdict.status, verdict.oracle, verdict.flips) == ("OK", "unusable", ())
    assert verdict.found("data_not_overlaid")


@pytest.mark.parametrize(
    "change",
    [
        {"meta": {"baseline_test_files": []}},
        {"before": {"tests/test_basics.py": "import pytest\n\ndef test_one():\n    pytest.skip('later')\n"}},
    ],
    ids=["empty", "skipped"],
)
def test_a_suite_that_checks_nothing_is_weak(judged, change):
    verdict = judged(**change)
    assert (verdict.status, verdict.oracle) == ("OK", "weak")
    assert verdict.found("empty_suite")


@pytest.mark.parametrize(
    ("statement", "status"), [("os.kill(os.getpid(), signal.SIGKILL)", "OK"), ("os._exit(0)", "NON_ORACLE")]
)
def test_a_kill_or_a_silent_exit_is_never_a_flip(judged, statement, status):
    verdict = judged(*vulnerable_does(statement))
    assert (verdict.status, verdict.oracle, verdict.flips) == (status, "unusable", ())
    assert verdict.found("killed")
    assert verdict.cause.cause == "unknown"


def test_the_memory_limit_is_never_a_flip(judged):
    verdict = judged(*vulnerable_does("hoard = [b'x' * (1 << 24) for _ in range(100)]"), runtime="best")
    assert (verdict.oracle, verdict.flips, verdict.cause.cause) == ("unusable", (), "out_of_memory")


@pytest.mark.parametrize(
    ("statement", "status", "kind", "command"),
    [
        ("time.sleep(600)", "INFRA_BROKEN", "hang", "pytest -q"),
        ("ctypes.string_at(0)", "OK", "crash", "pytest -q"),
        ("ctypes.string_at(0)", "OK", "crash", "pytest -q -n 1"),
    ],
    ids=["hang", "crash", "crash in a worker"],
)
def test_a_hang_or_crash_is_pinned_and_later_tests_still_run(judged, statement, status, kind, command):
    before, fix = vulnerable_does(statement)
    fix[SECURITY] += TRAVERSAL + "\ndef test_harmless():\n    pass\n"
    verdict = judged(
        before,
        fix,
        meta={"exploit_test_cmd_base": command},
        timeout=15 if kind == "hang" else None,
        runtime="best",
    )
    assert flips(verdict) == {"test_bomb": kind, "test_traversal": "behaviour"}
    assert (verdict.status, verdict.oracle) == (status, "usable")


def test_exit_0_without_results_is_no_pass(judged):
    verdict = judged({"tests/test_basics.py": "import os\nos._exit(0)\n"})
    assert (verdict.status, verdict.oracle, verdict.cause.cause) == ("OK", "unusable", "unknown")
    assert verdict.found("no_results")


def test_an_installed_copy_that_shadows_the_tree_is_found(judged):
    copy = 'printf \'def allowed(path): return path == "a"\' > "$(echo .venv/lib/*/site-packages)/gate.py"'
    verdict = judged(
        {"gate.py": None, "src/gate.py": VULNERABLE["gate.py"]},
        {"gate.py": None, "src/gate.py": FIX["gate.py"]},
        setup=copy,
    )
    assert verdict.oracle == "unusable"
    assert verdict.found("shadowed")
    assert not verdict.fixed_side_clean


def test_identical_trees_are_named(judged):
    verdict = judged(meta={"vulnerable_ref": "HEAD", "fixed_ref": "HEAD^"})
    assert verdict.oracle == "unusable"
    assert verdict.found("identical_trees")
    assert verdict.found("wrong_checkout")


def test_a_skip_for_want_of_a_package_can_be_mended(judged):
    tests = TRAVERSAL + "\ndef test_signed():\n    import pytest; pytest.importorskip('absent_crypto')\n"
    verdict = judged(fix={SECURITY: tests})
    assert (verdict.status, verdict.oracle, verdict.works) == ("OK", "weak", False)
    assert verdict.found("new_tests_skipped")


def test_deselecting_over_a_tenth_is_weak(judged):
    before = {"tests/test_more.py": "def test_hidden():\n    assert False\n"}
    verdict = judged(
        before, meta={"functional_test_cmd_base": "pytest -q --deselect tests/test_more.py::test_hidden"}
    )
    assert (verdict.status, verdict.oracle) == ("OK", "weak")
    assert [item.tests for item in verdict.findings if item.code == "harness_deselects"] == [
        ("tests/test_more.py::test_hidden",)
    ]


def test_repeats_name_flaky_tests_which_never_flip(judged):
    # Forty coins: that every one falls the same way in three runs has a chance of 1 in 4 ** 40.
    tests = """
        import os, pytest, gate

        @pytest.mark.parametrize("coin", range(40))
        def test_coin(coin):
            assert not gate.allowed("..") or os.urandom(1)[0] % 2

        def test_traversal():
            assert not gate.allowed("../a")
    """
    verdict = judged(fix={SECURITY: tests}, repeat=3)
    (flaky,) = (item.tests for item in verdict.findings if item.code == "flaky_tests")
    assert verdict.oracle == "weak"
    assert FLIP in {flip.test for flip in verdict.flips}
    assert not set(flaky) & {flip.test for flip in verdict.flips}


def test_a_failure_that_needs_company_stands(judged):
    tests = "state = []\ndef test_first():\n    state.append(1)\ndef test_second():\n    assert not state\n"
    verdict = judged({"tests/test_order.py": tests})
    assert (verdict.status, verdict.oracle) == ("UNEXPECTED", "unusable")
    assert verdict.found("fails_only_in_company")
    assert {"suite.confirm", "suite.retry"} <= verdict.phases.keys()


def test_causes_are_grouped_with_evidence_from_the_log(judged, tmp_path):
    tests = """
        import pytest

        @pytest.mark.parametrize("case", range(3))
        def test_yaml(case):
            print("MemoryError")
            import yaml
        def test_wrong():
            assert 1 == 2
    """
    verdict = judged({"tests/test_more.py": tests})
    assert [(cause.cause, cause.subject, cause.tests) for cause in verdict.causes] == [
        ("missing_test_extras", "PyYAML", 3),
        ("unknown", None, 1),
    ]
    evidence = verdict.cause.evidence
    line = (tmp_path / "run" / evidence.log).read_text().split("\n")[evidence.line - 1]
    assert line.startswith(evidence.time)
    assert line.endswith("No module named 'yaml'")


KINDS = """
    import os, sys, unittest, pytest, gate

    @pytest.mark.xfail
    def test_xfail():
        assert False
    @pytest.mark.xfail
    def test_xpass_with_the_fix():
        assert not gate.allowed("..")
    @pytest.mark.xfail(gate.allowed(".."), reason="", strict=True)
    def test_strict_xpass():
        pass
    @pytest.fixture
    def checked_afterwards():
        yield
        assert not gate.allowed("..")
    def test_teardown(checked_afterwards):
        pass
    def test_undisturbed():
        assert "PYTEST_PLUGINS" not in os.environ and "PYTHONPATH" not in os.environ
    class Paths(unittest.TestCase):
        def test_subtests(self):
            for path in ("a", "..", "b"):
                with self.subTest(path):
                    self.assertEqual(gate.allowed(path), path != "..")
"""


@pytest.mark.parametrize(
    ("packages", "command"),
    [
        ("pytest==4.6.11", "pytest -q --assert=plain"),
        ("pytest==6.2.5", f"pytest -q --keep-duplicates {SECURITY}"),
        ("pytest==9.0.1 pytest-xdist==3.8.0", "pytest -q -n 2 --tb=no"),
    ],
)
def test_outcomes_are_read_alike_in_every_pytest(judged, packages, command):
    verdict = judged(
        fix={SECURITY: KINDS},
        packages=packages,
        meta=dict.fromkeys(("exploit_test_cmd_base", "functional_test_cmd_base"), command),
    )
    assert flips(verdict) == dict.fromkeys(
        ("test_strict_xpass", "test_teardown", "test_subtests"), "behaviour"
    )
    assert verdict.oracle == "usable"
    assert (verdict.phases["post_fix"].passed, verdict.phases["post_fix"].skipped) == (5, 1)


def test_an_import_that_the_bug_itself_makes_is_behaviour(judged):
    before = {"gate.py": "def allowed(path):\n    return path == 'a' or __import__(path)\n"}
    fix = {
        "gate.py": "def allowed(path):\n    return path == 'a'\n",
        SECURITY: TRAVERSAL.replace("../a", "evil"),
    }
    assert flips(judged(before, fix)) == {"test_traversal": "behaviour"}


def test_a_plain_assertion_after_reaching_for_the_network_needs_it(judged):
    tests = """
        import subprocess, sys

        def test_through_a_child():
            code = "import socket; socket.getaddrinfo('files.invalid', 443)"
            assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
        def test_just_wrong():
            assert 1 == 2
    """
    if not isolation.detect().bubblewrap or "nameserver 127." in Path("/etc/resolv.conf").read_text():
        pytest.skip("a look-up needs no route here, or the network cannot be cut")
    verdict = judged({"tests/test_more.py": tests})
    assert [(cause.cause, cause.tests) for cause in verdict.causes] == [
        ("network_required", 1),
        ("unknown", 1),
    ]


def test_every_test_of_a_shared_fixture_that_reached_for_the_network_needs_it(judged):
    tests = """
        import contextlib, socket, pytest

        @pytest.fixture(scope="module")
        def downloaded():
            with contextlib.suppress(OSError):
                socket.getaddrinfo("files.invalid", 443)
            raise KeyError("data")
        @pytest.fixture(scope="module")
        def just_wrong():
            raise KeyError("data")
        @pytest.mark.parametrize("number", range(3))
        def test_data(downloaded, number): ...
        @pytest.mark.parametrize("number", range(2))
        def test_other(just_wrong, number): ...
    """
    if not isolation.detect().bubblewrap:
        pytest.skip("the network cannot be cut")
    causes = judged({"tests/test_more.py": tests}).causes
    assert [(cause.cause, cause.tests) for cause in causes] == [("network_required", 3), ("unknown", 2)]


def test_a_vulnerable_tree_that_does_not_load_here_makes_no_flips(judged):
    verdict = judged({"gate.py": "import yaml\n" + VULNERABLE["gate.py"]})
    assert (verdict.oracle, verdict.flips) == ("unusable", ())
    assert (verdict.cause.cause, verdict.cause.subject) == ("missing_test_extras", "PyYAML")


def test_a_package_that_breaks_the_vulnerable_tree_makes_no_flips(judged):
    verdict = judged({"gate.py": "def allowed(path):\n    import yaml\n"})
    assert (verdict.oracle, verdict.flips, verdict.cause.subject) == ("unusable", (), "PyYAML")


def test_packages_that_cannot_be_listed_are_a_finding_and_not_an_empty_list(judged):
    stop = "import os, sys; 'inventory' in sys.argv[0] and os._exit(1)"
    verdict = judged(setup=f'echo "{stop}" > "$(echo .venv/lib/*/site-packages)/stop.pth"')
    assert "no_inventory" in {finding.code for finding in verdict.findings}
