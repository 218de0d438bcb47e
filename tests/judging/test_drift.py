"""Which packages moved, and which of them a failure is blamed on."""

import pytest

from auditor.judging.causes import Context
from auditor.judging.drift import as_decay, drift, moved_packages, packages_in
from auditor.judging.failures import Failing
from auditor.model.cause import Cause, CauseKind, Evidence
from auditor.model.verdict import Drift
from tests.judging.builders import MODULE, A, chained, traceback, verdict

INSTALLED = Context(distributions={"yaml": "PyYAML", "anyio": "anyio", "six": "six", "_pytest": "pytest"})
YAML, ANYIO, SIX, PYTEST = (
    f"/env/lib/python3.11/site-packages/{path}"
    for path in ("yaml/loader.py", "anyio/abc/tasks.py", "six.py", "_pytest/python.py")
)
EVIDENCE = Evidence("run.log", 3, None, "E   assert 1 == 2")


def failure(kind: CauseKind = CauseKind.UNKNOWN, subject: str | None = None) -> Failing:
    return Failing(A, Cause(kind, subject, EVIDENCE, 1), "run.log", blocks=True)


def blamed(moved: set[str], *paths: str, subject: str | None = None) -> str | None:
    return as_decay(
        failure(subject=subject), traceback("TypeError: x", *paths), moved, INSTALLED
    ).cause.subject


def test_a_package_has_moved_if_its_version_differs_or_one_side_lacks_it() -> None:
    first, second = {"same": "1", "newer": "1", "gone": "1"}, {"same": "1", "newer": "2", "new": "1"}
    assert moved_packages(first.items(), second.items()) == {"newer", "gone", "new"}


def test_drift_lists_by_name_the_packages_that_both_have_in_other_versions() -> None:
    locked = verdict(packages={"trio": "1", "anyio": "3", "same": "1", "gone": "1"})
    unpinned = verdict(packages={"trio": "2", "anyio": "4", "same": "1", "new": "1"})
    assert drift(locked, unpinned) == (Drift("anyio", "3", "4"), Drift("trio", "1", "2"))
    assert drift(locked, locked) == ()


def test_blamed_packages_come_first_in_the_order_of_their_causes() -> None:
    names = ["anyio", "pyyaml", "trio", "zipp"]
    causes = [Cause(CauseKind.UNPINNED_DEPENDENCY, subject) for subject in ("trio", None, "PyYAML")]
    found = drift(
        verdict(packages=dict.fromkeys(names, "1")),
        verdict(packages=dict.fromkeys(names, "2"), causes=causes),
    )
    assert [each.package for each in found] == ["trio", "pyyaml", "anyio", "zipp"]


@pytest.mark.parametrize("kind", [CauseKind.UNKNOWN, CauseKind.MISSING_TEST_EXTRAS, CauseKind.TIMEOUT])
def test_experiment_outranks_text_and_keeps_the_evidence(kind: CauseKind) -> None:
    assert as_decay(failure(kind), "", {"anyio"}, INSTALLED) == failure(
        CauseKind.UNPINNED_DEPENDENCY, "anyio"
    )


@pytest.mark.parametrize("kind", [CauseKind.NETWORK_REQUIRED, CauseKind.OUT_OF_MEMORY])
def test_no_version_explains_the_sandboxs_own_limits(kind: CauseKind) -> None:
    assert as_decay(failure(kind), "", {"anyio"}, INSTALLED) == failure(kind)


def test_a_failure_passes_through_installed_packages_innermost_first_and_pytest_is_not_one() -> None:
    text = traceback("TypeError: x", PYTEST, MODULE, SIX, "/env/site-packages/unlisted/a.py", YAML)
    assert packages_in(text, INSTALLED) == ["pyyaml", "six"]
    assert packages_in("", INSTALLED) == []


def test_the_package_that_the_log_blames_is_kept_if_it_moved() -> None:
    assert blamed({"pyyaml", "anyio"}, ANYIO, subject="PyYAML") == "PyYAML"
    assert blamed({"six", "anyio"}, ANYIO, subject="PyYAML") == "anyio"


@pytest.mark.parametrize(
    ("paths", "subject"),
    [
        ((MODULE, ANYIO, YAML), "pyyaml"),
        ((MODULE, YAML, ANYIO, MODULE), "anyio"),
        ((ANYIO, SIX), "six"),
        ((ANYIO, "/env/site-packages/other/a.py"), "anyio"),
        ((ANYIO, PYTEST), "anyio"),
        (("/usr/lib/python3/dist-packages/yaml/a.py",), "pyyaml"),
    ],
)
def test_else_the_innermost_moved_package_is_blamed(paths: tuple[str, ...], subject: str) -> None:
    assert blamed({"pyyaml", "anyio", "six", "pytest"}, *paths) == subject


def test_the_exception_that_ended_the_test_is_searched_before_its_cause() -> None:
    text = chained(traceback("KeyError: 1", YAML), traceback("TypeError: x", ANYIO))
    assert as_decay(failure(), text, {"pyyaml", "anyio"}, INSTALLED).cause.subject == "anyio"
    assert as_decay(failure(), text, {"pyyaml", "six"}, INSTALLED).cause.subject == "pyyaml"


@pytest.mark.parametrize("package", ["anyio", "pytest", "setuptools"])
def test_else_the_only_package_that_moved_apart_from_the_installers(package: str) -> None:
    assert blamed({package, "pip", "wheel"}, YAML) == package


@pytest.mark.parametrize("moved", [{"anyio", "pyyaml"}, {"anyio", "pytest"}, {"pip"}])
def test_anything_else_would_be_a_guess(moved: set[str]) -> None:
    assert blamed(moved, PYTEST, "yaml/own.py", SIX, subject=MODULE) is None
