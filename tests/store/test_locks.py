from dataclasses import replace

import pytest

from auditor.model.errors import InputError
from auditor.store.locks import Locks
from tests.support.locks import LOCK


def found(folder, lock):
    return Locks(folder).find(lock.harness, lock.case, lock.platform)


def test_a_lock_comes_back_as_it_was_saved(tmp_path):
    Locks(tmp_path).save(replace(LOCK, fingerprint="old"))
    assert Locks(tmp_path).save(LOCK) == tmp_path / LOCK.case
    assert found(tmp_path, LOCK) == (LOCK, tmp_path / LOCK.case)
    assert [path.name for path in tmp_path.iterdir()] == [LOCK.case]


def test_one_id_can_have_a_lock_for_each_harness_and_platform(tmp_path):
    locks = [LOCK, replace(LOCK, harness="auditor"), replace(LOCK, platform="linux/arm64")]
    for lock in locks:
        assert found(tmp_path, lock) is None
        Locks(tmp_path).save(lock)
    assert [found(tmp_path, lock)[0] for lock in locks] == locks


def test_a_kill_between_the_two_renames_loses_nothing(tmp_path):
    Locks(tmp_path).save(LOCK).rename(tmp_path / f".{LOCK.case}.previous")
    assert found(tmp_path, LOCK)[0] == LOCK


def test_a_later_format_is_refused_by_name(tmp_path):
    path = Locks(tmp_path).save(LOCK) / "lock.yaml"
    path.write_text(path.read_text().replace("format: 1", "format: 2"))
    with pytest.raises(InputError, match=r"format 2.*Upgrade"):
        found(tmp_path, LOCK)
