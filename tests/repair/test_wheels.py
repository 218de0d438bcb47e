"""A project's lock file may be older than the case's Python, so that its versions have no wheel."""

from dataclasses import replace

import pytest

from auditor.ecosystem.dates import parse_moment
from auditor.repair.locking import run_locked
from auditor.repair.wheels import nearest_with_a_wheel
from tests.support.scripted import ScriptedIndex, scripted

OLDER, OWN = "2022-01-01 cp310-cp310-manylinux2014_x86_64", "2023-01-01 cp311-cp311-manylinux2014_x86_64"
DATE = parse_moment("2025-01-01")


def files_of(releases, folder):
    return ScriptedIndex({"lib": releases}, folder).files("lib")


@pytest.mark.parametrize(
    ("releases", "expected"),
    [
        ({"0.9": OWN, "1.0": OLDER, "1.1": OLDER, "1.2rc1": OWN, "1.10": OWN, "1.2": OWN}, "1.2"),
        ({"1.0": OLDER, "1.1": "2023-01-01 cp311-cp311-win_amd64", "2.0": "2023-01-01"}, "2.0"),
        ({"1.0": OLDER, "2.0": OWN.replace("2023", "2026")}, "1.0"),
        ({"1.0": OWN, "2.0": OWN}, "1.0"),
        ({"1.0": "2022-01-01 cp36-abi3-manylinux2014_x86_64", "2.0": OWN}, "1.0"),
        ({"1.0": "2022-01-01 py2.py3-none-any", "2.0": OWN}, "1.0"),
        ({"2.0": OWN}, "1.0"),
    ],
)
def test_only_a_version_with_wheels_for_other_pythons_alone_gives_way(tmp_path, releases, expected):
    assert nearest_with_a_wheel("1.0", files_of(releases, tmp_path), "3.11", DATE) == expected


def test_a_release_that_never_had_wheels_is_kept(tmp_path):
    old, new = files_of({"1.0": OLDER, "2.0": OWN}, tmp_path)
    assert nearest_with_a_wheel("1.0", [replace(old, name="lib-1.0.tar.gz"), new], "3.11", DATE) == "1.0"


def test_the_wheels_of_older_pythons_have_another_abi(tmp_path):
    files = files_of({"1.0": OLDER, "2.0": "2023-01-01 cp37-cp37m-manylinux1_x86_64"}, tmp_path)
    assert nearest_with_a_wheel("1.0", files, "3.7", DATE) == "2.0"


@pytest.mark.parametrize(
    ("install", "expected"), [("pip install -e .", "1.1"), ("pip install lib==1.0 .", "1.0")]
)
def test_the_search_moves_a_pin_of_the_project_and_keeps_one_of_the_harness(tmp_path, install, expected):
    releases = {"lib": {"1.0": OLDER, "1.1": OWN, "2.0": OWN}}
    before = {"poetry.lock": '[[package]]\nname = "lib"\nversion = "1.0"\n'}
    experiment = scripted(tmp_path, releases=releases, requires=["lib"], before=before, install=[install])
    assert run_locked(experiment).lock.pins.packages["lib"] == expected
