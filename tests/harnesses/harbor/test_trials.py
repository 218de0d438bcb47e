"""Harbor's tasks in the real engine."""

import subprocess

import pytest

from tests.support import projects
from tests.support.command import codes
from tests.support.harbor import BY_PIP, DOCKERFILE, REWARDING, write_task
from tests.support.tasks import swe_row, swe_task

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_engine")]
SERVING = "#!/bin/bash\n[ $(whoami) = nobody ] && (sleep 600 & echo $! > /tmp/server)\nexit 3\n"
HAS_ROUTE = "[ $(wc -l < /proc/net/route) -gt 1 ]"


def published(auditor, task):
    return auditor("audit", "--harness", task, "--env", "published", "--json").case["environments"][
        "published"
    ]


def test_what_the_solution_starts_lives_on_and_the_tests_have_no_network(auditor, tmp_path):
    verifier = (
        f"#!/bin/bash\n{HAS_ROUTE} || exit\npip install --help\n! {HAS_ROUTE} && kill $(cat /tmp/server)\n"
    )
    files = {"solution/solve.sh": SERVING, "tests/test.sh": verifier + REWARDING}
    verdict = published(auditor, write_task(tmp_path / "set", files=files, agent='user = "nobody"\n'))
    assert (verdict["status"], verdict["oracle"]) == ("OK", "usable")
    assert verdict["harness_report"] == {"oracle_reward": "1", "nop_reward": "0"}
    assert "script_fails" in codes(verdict)


def test_a_verifier_that_cannot_install_is_broken_and_its_export_needs_no_network(auditor, tmp_path):
    task = write_task(
        tmp_path / "set", files={"tests/test.sh": BY_PIP}, environment='network_mode = "no-network"\n'
    )
    case = auditor("lock", "--harness", task, "--export", "upstream", "--json").case
    before, after = case["environments"]["published"], case["export"]["proof"]
    assert (before["status"], before["cause"]["cause"]) == ("INFRA_BROKEN", "network_required")
    assert (after["status"], after["network"], after["packages"]["pytest"]) == ("OK", False, "7.2.0")
    assert [flip["test"] for flip in after["flips"]] == ["tests/test_outputs.py::test_answer"]
    subprocess.run(["git", "apply", tmp_path / "upstream/answer/upstream.patch"], cwd=task.parent, check=True)
    assert "pytest==7.2.0\n" in (task / "tests/constraints.txt").read_text()


def test_the_dockerfile_sees_the_dated_index_and_a_wrong_solution_is_no_broken_environment(auditor, tmp_path):
    files = {
        "environment/Dockerfile": f"{DOCKERFILE}RUN pip install packaging\n",
        "solution/solve.sh": "true\n",
    }
    task = write_task(tmp_path / "set", files=files, curated_at="2022-11-15")
    dated = auditor("audit", "--harness", task, "--env", "dated", "--json").case["environments"]["dated"]
    assert (dated["status"], dated["packages"]["packaging"]) == ("UNEXPECTED", "21.3")


def test_an_export_builds_where_the_image_and_the_verifier_want_different_versions(auditor, tmp_path):
    stages = "FROM python:3.11-slim AS base\nARG OLD=6.2.5\nFROM base\nWORKDIR /app\n"
    files = {
        "environment/Dockerfile": f"{stages}RUN pip install pytest==$OLD\n",
        "tests/test.sh": BY_PIP,
    }
    task = write_task(tmp_path / "set", files=files)
    proof = auditor("lock", "--harness", task, "--export", "upstream", "--json").case["export"]["proof"]
    assert (proof["status"], proof["oracle"]) == ("OK", "usable")


def test_a_verifier_that_exits_before_its_reward_is_named_and_ends_the_search(auditor, tmp_path):
    verifier = f"#!/bin/bash\necho PASSED tests/test_outputs.py::test_answer\nexit 0\n{REWARDING}"
    task = write_task(tmp_path / "set", files={"tests/test.sh": verifier})
    case = auditor("lock", "--harness", task, "--json").case
    assert case["environments"]["locked"]["cause"]["cause"] == "no_reward"
    assert (len(case["attempts"]), case["has_source_trees"]) == (1, False)


def test_a_base_that_cannot_be_had_is_not_run(auditor, tmp_path):
    task = write_task(tmp_path / "set", files={"environment/Dockerfile": "FROM localhost:1/absent:1\n"})
    case = auditor("audit", "--harness", task, "--json").case
    assert (case["diagnosis"], case["environments"]) == ("inconclusive", {})
    assert case["not_run"].keys() == {"published", "locked"}


def test_the_census_finds_a_copy_of_the_solution_under_another_name(auditor, tmp_path):
    task = write_task(
        tmp_path / "set", files={"environment/Dockerfile": "FROM python:3.11-slim\nCOPY . /tmp/\n"}
    )
    (task / "environment/notes").write_bytes((task / "solution/solve.sh").read_bytes())
    (case,) = auditor("census", "leaks", "--harness", task, "--json").json["cases"]
    assert [(hit["channel"], hit["file"]) for hit in case["hits"]] == [("solution_in_image", "/tmp/notes")]
    assert (case["tests_in_image"], case["later_history_in_image"], case["either"]) == (False, False, None)


def test_the_census_finds_commits_that_a_reset_left_in_an_image_of_swe_bench(auditor, tmp_path):
    row = swe_row(tmp_path)
    row["eval_script"] = row["eval_script"].replace("source /opt/env/bin/activate\n", "")
    task = swe_task(tmp_path / "set", row, "FROM python:3.11\nCOPY clone /testbed\n")
    projects.git(task, "clone", "-q", row["repo"], "clone")
    (case,) = auditor("census", "leaks", "--harness", task, "--json").json["cases"]
    assert [(hit["channel"], hit["file"]) for hit in case["hits"] if "image" in hit["channel"]] == [
        ("later_history_in_image", "/testbed/.git")
    ]
