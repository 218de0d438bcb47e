"""The search where versions are not the cause, against a scripted experiment."""

import pytest

from auditor.auditing.audit import audit
from auditor.judging.distributions import PYTHON_TOOLS
from auditor.model.case import Environment, Side
from auditor.model.cause import CauseKind
from auditor.model.lock import ProvenRepair, RepairKind
from auditor.model.system import Service, ServiceName
from auditor.repair.locking import run_locked
from auditor.repair.repairs.system_packages import holders
from tests.support import projects
from tests.support.scripted import BASIC, OLD, SKIPPED, raised_in, scripted

MOVING = {"releases": {"lib": {"1.0": "2020-01-01", "2.0": "2025-03-01"}}, "requires": ["lib"]}
MANY = {"tests/test_many.py": "".join(f"def test_{number}():\n    pass\n" for number in range(20))}
PLAIN = 'Traceback (most recent call last):\n  File "/case/project/tests/a.py", line 1, in a\n    a()\nAssertionError'


def no_program(name):
    frame = '  File "/usr/lib/python3.11/subprocess.py", line 1, in _execute_child\n    raise\n'
    error = f"FileNotFoundError: [Errno 2] No such file or directory: '{name}'"
    return f"Traceback (most recent call last):\n{frame}{error}"


def workflow(*steps, job=""):
    lines = "".join(f"      - run: {step}\n" for step in (*steps, "pytest"))
    return {
        ".github/workflows/test.yml": f"jobs:\n  test:\n    runs-on: ubuntu-latest\n{job}    steps:\n{lines}"
    }


def labels(found):
    return [attempt.step for attempt in found.attempts]


def installed(run):
    return [package.name for package in run.spec.system_packages]


def test_a_program_is_found_in_the_file_index_and_a_second_one_after_it(tmp_path):
    def failures(run):
        lacking = [
            program for program, name in (("dot", "graphviz"), ("jq", "jq")) if name not in installed(run)
        ]
        return lacking and {projects.FLIP: no_program(lacking[0])}

    experiment = scripted(tmp_path, failures)
    experiment.debian.update(graphviz=["/usr/bin/dot"], dotty=["/usr/share/dot"], jq=["/usr/bin/jq"])
    found = run_locked(experiment)
    assert labels(found) == ["the fix date", "installing graphviz", "installing jq", "doing without graphviz"]
    assert [(each.kind, each.subject) for each in found.lock.repairs] == [
        ("system_packages", "dot"),
        ("system_packages", "jq"),
    ]


@pytest.mark.parametrize(
    ("subject", "best"),
    [
        ("zmq.h", "libzmq3-dev"),
        ("libzbar.so.0", "libzbar0"),
        ("zbar", "libzbar-dev"),
        ("cairo", "libcairo2-dev"),
    ],
)
def test_a_header_or_library_is_taken_from_its_usual_place(subject, best):
    files = [
        ("a", "/usr/include/vendor/zmq.h"),
        ("libzmq3-dev", "/usr/include/zmq.h"),
        ("libzbar0", "/usr/lib/aarch64-linux-gnu/libzbar.so.0"),
        ("libzbar-dev", "/usr/lib/aarch64-linux-gnu/libzbar.so"),
        ("libcairo2-dev", "/usr/lib/x86_64-linux-gnu/pkgconfig/cairo.pc"),
        ("b", "/usr/share/b/cairo"),
    ]
    assert holders(subject, files)[0] == best


@pytest.mark.parametrize("tool", [tool for tool in PYTHON_TOOLS if tool != "pytest"])
def test_a_python_tool_that_tests_run_is_added_from_the_index_though_undeclared(tmp_path, tool):
    def failures(run):
        return not run.has(tool) and {BASIC: no_program(tool)}

    found = run_locked(scripted(tmp_path, failures, releases={tool: {"1.0": "2020-01-01"}}))
    assert labels(found) == ["the fix date", f"adding {tool}"]


def test_a_package_that_does_not_help_is_not_kept_and_the_test_is_excluded(tmp_path):
    experiment = scripted(tmp_path, lambda _run: {BASIC: no_program("jq")}, before=MANY)
    experiment.debian["jq"] = ["/usr/bin/jq"]
    found = run_locked(experiment)
    assert labels(found) == ["the fix date", "installing jq", "excluding 1 test"]
    assert (found.lock.recipe.system_packages, found.lock.repairs) == ((), ())


def test_a_service_is_started_as_the_ci_has_it_and_given_the_database_that_it_lacks(tmp_path):
    def failures(run):
        if not run.spec.tests.services:
            return {BASIC: raised_in("lib", "ConnectionRefusedError: [Errno 111] Connection refused")}
        absent = 'OperationalError: database "shop" does not exist'
        return "shop" not in run.spec.tests.services[0].databases and {BASIC: raised_in("lib", absent)}

    job = "    services:\n      db: {image: 'postgres:16', ports: ['5433:5432'], env: {POSTGRES_USER: ann}}\n"
    found = run_locked(scripted(tmp_path, failures, before=workflow(job=job)))
    assert found.lock.recipe.services == (Service(ServiceName.POSTGRESQL, 5433, "ann", ("ann", "shop")),)


def test_of_all_that_the_ci_sets_up_only_what_is_needed_stays(tmp_path):
    def failures(run):
        return "python tools/generate.py" not in getattr(
            getattr(run.spec.install, "recipe", None), "setup_steps", ()
        ) and {BASIC: PLAIN}

    before = workflow(
        "sudo apt-get install -y jq only-in-ubuntu", "pip install . && python tools/generate.py", "flake8"
    )
    experiment = scripted(tmp_path, failures, before=before, **MOVING)
    experiment.debian["jq"] = []
    lock = run_locked(experiment).lock
    assert (lock.recipe.setup_steps, lock.recipe.system_packages) == (("python tools/generate.py",), ())
    assert lock.repairs == (ProvenRepair(RepairKind.SETUP_STEPS, "python tools/generate.py", (BASIC,)),)


def test_a_test_that_passes_at_the_fix_date_is_a_time_bomb_whatever_its_log_says(tmp_path):
    result = audit(scripted(tmp_path, lambda run: not run.spec.tests.clock and {BASIC: PLAIN}, **MOVING))[1]
    assert labels(result) == ["the fix date", "six months before the fix", "setting the clock to 2025-06-01"]
    assert (result.diagnosis, result.environments[Environment.PUBLISHED].cause.cause) == (
        "decayed",
        "time_bomb",
    )
    assert result.environments[Environment.LOCKED].oracle == "usable"


def test_a_variable_of_the_ci_explains_the_published_failure(tmp_path):
    before = workflow(job="    env: {TZ: Europe/Berlin, NOBODY_READS_THIS: '1'}\n")
    result = audit(
        scripted(tmp_path, lambda run: "TZ" not in run.variables and {BASIC: PLAIN}, before=before)
    )[1]
    cause = result.environments[Environment.PUBLISHED].cause
    assert (result.diagnosis, cause.cause, cause.subject) == (
        "misconfigured",
        "missing_system_dependency",
        "TZ",
    )


def test_a_stubborn_old_test_is_quarantined_last_and_never_silently(tmp_path):
    result = audit(scripted(tmp_path, lambda _run: {BASIC: PLAIN}, before=MANY, **MOVING))[1]
    assert [label.partition(",")[0] for label in labels(result)] == [
        "the fix date",
        "six months before the fix",
        "setting the clock to 2025-06-01",
        "Python 3.10",
        "Python 3.9",
        "quarantining 1 test",
    ]
    locked = result.environments[Environment.LOCKED]
    assert (locked.oracle, locked.found("quarantined_tests"), locked.image.python) == ("weak", True, "3.11")
    assert (result.diagnosis, [each.cause for each in locked.excluded]) == (
        "inconclusive",
        [CauseKind.UNKNOWN],
    )


@pytest.mark.parametrize(("sides", "oracle"), [(tuple(Side), "weak"), ((Side.FIXED,), "unusable")])
def test_a_python_that_skips_the_test_of_the_fix_does_not_decide_the_case(tmp_path, sides, oracle):
    def failures(run):
        return {projects.FLIP: SKIPPED} if run.python != "3.11" else run.side in sides and {BASIC: PLAIN}

    result = audit(scripted(tmp_path, failures, before=MANY, **MOVING))[1]
    locked = result.environments[Environment.LOCKED]
    assert (locked.oracle, locked.image.python) == (oracle, "3.11")
    assert result.diagnosis != "no_oracle"


@pytest.mark.parametrize(
    "failures",
    [
        lambda _run: {projects.FLIP: PLAIN},
        lambda run: run.side is Side.FIXED and {BASIC: PLAIN},
        lambda run: {BASIC: PLAIN if run.side is Side.FIXED else PLAIN.replace("Assertion", "Key")},
        lambda _run: {f"tests/test_many.py::test_{number}": PLAIN for number in range(4)},
    ],
    ids=["the fix's own", "only with the fix", "in another way before the fix", "too many"],
)
def test_what_may_not_be_quarantined_is_named_with_advice(tmp_path, failures):
    found = run_locked(scripted(tmp_path, failures, before=MANY, **MOVING))
    (no_lock,) = found.findings
    assert (found.lock, len(found.attempts)) == (None, 5)
    assert no_lock.tests[0] in no_lock.message
    assert "leave them out of the case" in no_lock.remedy


@pytest.mark.parametrize("passes_alone", [True, False])
def test_files_that_disturb_each_other_are_told_from_files_that_fail(tmp_path, passes_alone):
    files = {f"tests/test_{name}.py": MANY["tests/test_many.py"] for name in "xyz"}
    tests = [f"{path}::test_{number}" for path in files for number in range(5)]

    def failures(run):
        alone = run.only and len({test.partition("::")[0] for test in run.only}) == 1
        return {} if alone and passes_alone else dict.fromkeys(tests, PLAIN)

    found = run_locked(scripted(tmp_path, failures, before=files))
    named = [each.tests for each in found.findings if each.code == "fails_only_in_company"]
    assert (found.lock, named) == (None, [("tests/test_y.py", "tests/test_z.py")] * passes_alone)


def test_a_freeze_from_after_the_fix_is_kept_less_all_the_lines_that_cannot_install(tmp_path):
    releases = {
        name: {"1.0": "2020-01-01", "2.0": "2025-09-01", "3.0": "2025-10-01"} for name in ("pluggy", "zipp")
    }
    frozen = "pluggy==2.0\nzipp==2.0\n" + "".join(f"private-{number}==1.0\n" for number in range(20))
    case = {"before": {"frozen.txt": frozen}, "install": ["pip install -r frozen.txt -e ."]}
    found = run_locked(scripted(tmp_path, releases=releases, **case))
    assert (len(found.attempts), found.lock.pins.packages["pluggy"], found.lock.pins.packages["zipp"]) == (
        1,
        "2.0",
        "2.0",
    )
    assert (len(found.lock.changed_pins), [item.code for item in found.findings]) == (20, ["pins_changed"])


def test_where_the_harness_works_today_the_lock_is_what_it_installed(tmp_path):
    releases = {"lib": {"1.0": "2020-01-01", "2.0": "2025-11-01"}}
    found = run_locked(
        scripted(tmp_path, lambda run: not run.has("lib", "2") and {BASIC: PLAIN}, releases, requires=["lib"])
    )
    assert labels(found) == ["the fix date", "what the harness's commands install today"]
    assert found.lock.pins.packages["lib"] == "2.0"


def test_a_lint_plugin_is_switched_off_and_the_other_options_stay(tmp_path):
    def failures(run):
        return "PYTEST_ADDOPTS" not in run.variables and {BASIC: raised_in("pytest_flake8")}

    before = {"setup.cfg": "[tool:pytest]\naddopts = --flake8 -k 'not slow'\n"}
    found = run_locked(scripted(tmp_path, failures, {"pytest-flake8": OLD}, before=before))
    assert labels(found) == ["the fix date", "running without pytest-flake8"]
    assert found.recipe.test_variables == {"PYTEST_ADDOPTS": "-o 'addopts=-k '\"'\"'not slow'\"'\"''"}


def test_a_package_that_only_a_worse_candidate_blames_is_not_held_back_first(tmp_path):
    def failures(run):
        if run.has("lib", "3"):
            return {projects.FLIP: raised_in("lib"), BASIC: raised_in("lib")}
        return run.has("lib", "2") and {BASIC: PLAIN}

    releases = {"lib": {"1.0": "2020-01-01", "2.0": "2025-03-01", "3.0": "2025-08-01"}}
    found = run_locked(scripted(tmp_path, failures, releases, requires=["lib"], curated_at="2025-09-01"))
    assert labels(found) == ["curation time", "the fix date", "six months before the fix"]


def test_a_failure_of_the_python_version_goes_to_another_python_at_once(tmp_path):
    error = "E   ImportError: cannot import name 'Mapping' from 'collections'\n"
    found = run_locked(
        scripted(tmp_path, lambda run: run.python == "3.11" and {BASIC: error}, before=workflow("make"))
    )
    assert labels(found) == ["the fix date", "Python 3.10, the fix date"]


@pytest.mark.parametrize(
    ("added", "works"), [("open(path, encoding='utf-8')", True), ("open(path, 'w')", False)]
)
def test_the_c_locale_is_tried_only_for_a_fix_about_encodings(tmp_path, added, works):
    def failures(run):
        return {} if run.variables.get("LC_ALL") == "C" else {projects.FLIP: None}

    fix = {**projects.FIX, "gate.py": f"def allowed(path):\n    return {added}\n"}
    found = run_locked(scripted(tmp_path, failures, fix=fix))
    assert (bool(found.lock), "running the tests in the C locale" in labels(found)) == (works, works)


def test_a_missing_package_is_added_at_once_on_a_second_python_too(tmp_path):
    def failures(run):
        if not run.has("pyyaml"):
            return {BASIC: "E   ModuleNotFoundError: No module named 'yaml'\n"}
        return run.python == "3.11" and {BASIC: PLAIN}

    found = run_locked(scripted(tmp_path, failures, {"pyyaml": OLD}, python="3.11"))
    assert labels(found)[-2:] == ["Python 3.10, the fix date", "adding pyyaml"]


def test_a_repair_that_leaves_the_requirements_alone_resolves_nothing_again(tmp_path):
    experiment = scripted(tmp_path, lambda run: not installed(run) and {BASIC: no_program("jq")})
    experiment.debian["jq"] = ["/usr/bin/jq"]
    assert len(run_locked(experiment).attempts) == 2
    assert [path.parent.name for path in tmp_path.rglob("uv.log")] == ["attempt-1"]
