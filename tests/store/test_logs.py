import re

import pytest

from auditor.store import logs
from auditor.store.logs import Log


def test_every_line_has_its_time_and_no_secret(tmp_path):
    with Log(tmp_path / "a.log", ["hunter2"]) as log:
        log.write(b"one\ntw")
        log.write(b"o hunt")
        log.write(b"er2\n\xff")
        log.note("exit 0")
    lines = (tmp_path / "a.log").read_bytes().splitlines()
    assert all(re.match(rb"\d{4}-\d\d-\d\dT[\d:]{8}\.\d{3}Z ", line) for line in lines)
    assert [line[25:] for line in lines] == [b"one", b"two ****", b"\xff", b"[auditor] exit 0"]


def test_the_cap_keeps_head_and_tail(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "HEAD_LIMIT", 1000)
    monkeypatch.setattr(logs, "TAIL_LIMIT", 1000)
    with Log(tmp_path / "a.log") as log:
        for number in range(5000):
            log.write(b"line %d\n" % number)
    text = (tmp_path / "a.log").read_text()
    assert len(text) < 2200
    assert re.search(r"(?s)line 0\n.*bytes of output are left out.*line 4999\n$", text)


def test_a_log_is_never_reused(tmp_path):
    (tmp_path / "a.log").touch()
    with pytest.raises(FileExistsError):
        Log(tmp_path / "a.log")
