"""The same promises from every runtime: Docker, old and new, bubblewrap, and neither."""

import os
import socket
import threading
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from auditor.index.settings import read_settings
from auditor.model.progress import Progress
from auditor.runtimes.docker import DockerRuntime, copy_on_write
from auditor.runtimes.interface import Access, Cancelled, Command, Limits
from auditor.runtimes.local import LocalRuntime, isolation
from auditor.shipped import shipped
from auditor.store.files import cache_folder

pytestmark = pytest.mark.slow

LIMITS = Limits(memory=256 << 20, processes=64)


CONTAINERS = ["docker", "docker29"]


@pytest.fixture(params=[*CONTAINERS, "bubblewrap", "bare"])
def runtime(request):
    if request.param in CONTAINERS:
        request.getfixturevalue("docker29" if request.param == "docker29" else "real_engine")
        made = DockerRuntime(cache_folder(), LIMITS, Progress(), ca_bundle=read_settings().ca_bundle)
    else:
        made = LocalRuntime(cache_folder(), LIMITS, Progress())
        if request.param == "bare":
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(isolation.shutil, "which", lambda _name: None)
                made.isolation = isolation.detect()
        elif not made.isolation.bubblewrap:
            pytest.skip("bubblewrap does not work here")
    made.kind = request.param
    yield made
    made.close()


@pytest.fixture
def base(runtime):
    return runtime.base(shipped("images") / "Dockerfile", "3.11")


def run(sandbox, shell, timeout=60):
    said = bytearray()
    ending = sandbox.run(Command(shell, sandbox.root, timeout), said.extend)
    return ending, said.decode()


def python(sandbox, source, timeout=60):
    sandbox.put({f"{sandbox.scratch}/script.py": source.encode()})
    return run(sandbox, f"{sandbox.snapshot.python} {sandbox.scratch}/script.py", timeout)


def test_every_sandbox_starts_from_a_clean_copy_at_the_same_path(runtime, base):
    with runtime.open(base, Access.INSTALL) as sandbox:
        run(sandbox, "pwd > state")
        frozen, path = sandbox.freeze(system=False), sandbox.root
    for _ in range(2):
        with runtime.open(frozen, Access.OFFLINE) as sandbox:
            ending, said = run(sandbox, "cat state; pwd; echo changed > state; echo oops >&2; exit 7")
        assert ending.exit_code == 7
        assert sorted(said.split()) == [path, path, "oops"]


def test_tests_cannot_override_file_modes(runtime, base):
    with runtime.open(base, Access.OFFLINE) as sandbox:
        assert "Permission denied" in run(sandbox, "touch secret; chmod 0 secret; cat secret")[1]


def test_tests_have_loopback_and_nothing_else(runtime, base):
    if not base.image.cuts_network:
        pytest.skip("the network cannot be cut here")
    source = """import socket
server = socket.create_server(("127.0.0.1", 0))
socket.create_connection(server.getsockname())
print([line.split()[0] for line in open("/proc/net/route")][1:], socket.socket().connect_ex(("127.0.0.1", %d)) != 0)
"""
    with socket.create_server(("127.0.0.1", 0)) as ours, runtime.open(base, Access.OFFLINE) as sandbox:
        assert python(sandbox, source % ours.getsockname()[1])[1] == "[] True\n"


def test_the_hosts_variables_stay_outside(runtime, base, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "hunter2")
    with runtime.open(base, Access.INSTALL) as sandbox:
        assert "hunter2" not in run(sandbox, "env")[1]


def test_the_hosts_files_stay_outside(runtime, base, tmp_path):
    (tmp_path / "token").write_text("hunter2")
    with runtime.open(base, Access.OFFLINE) as sandbox:
        run(sandbox, f"ln -s {tmp_path}/token {sandbox.scratch}/results")
        assert sandbox.read(f"{sandbox.scratch}/results") is None
        assert sandbox.read(f"{sandbox.scratch}/absent") is None
        if runtime.kind != "bare":
            assert "hunter2" not in run(sandbox, f"cat {tmp_path}/token")[1]


def test_the_time_limit_ends_what_ignores_signals_and_keeps_its_files(runtime, base):
    with runtime.open(base, Access.OFFLINE) as sandbox:
        ending, _ = run(sandbox, f"trap '' TERM; echo so far > {sandbox.scratch}/partial; yes", timeout=2)
        assert ending.timed_out
        assert sandbox.read(f"{sandbox.scratch}/partial") == b"so far\n"


def test_a_daemon_neither_holds_up_its_command_nor_outlives_the_sandbox(runtime, base):
    marker = f"98765.{os.getpid()}"
    with runtime.open(base, Access.OFFLINE) as sandbox:
        ending, said = run(sandbox, f"sleep {marker} & echo started")
    assert (ending.exit_code, ending.timed_out, said) == (0, False, "started\n")

    def alive():
        return [path for path in Path("/proc").glob("[0-9]*/cmdline") if marker.encode() in _read(path)]

    assert any(not alive() or time.sleep(0.1) for _ in range(100))


def _read(path):
    try:
        return path.read_bytes()
    except OSError:
        return b""


def test_a_memory_kill_is_read_from_the_runtime_not_from_137(runtime, base):
    with runtime.open(base, Access.OFFLINE) as sandbox:
        ending, said = python(sandbox, "hoard = [b'x' * (1 << 24) for _ in range(100)]")
    assert ending.out_of_memory if runtime.kind in CONTAINERS else "MemoryError" in said
    with runtime.open(base, Access.OFFLINE) as sandbox:
        ending, _ = run(sandbox, "sh -c 'kill -9 $$'")
    assert (ending.exit_code, ending.out_of_memory) == (137, False)


def test_a_sandbox_reaches_the_one_port_that_it_is_given(runtime, base):
    def answer():
        for _ in range(3):
            with server.accept()[0] as connection:
                connection.sendall(connection.recv(1) * 3_000_000)

    with socket.create_server(("127.0.0.1", 0)) as server, runtime.open(base, Access.INSTALL) as sandbox:
        threading.Thread(target=answer, daemon=True).start()
        source = f"""import socket
links = [socket.create_connection(("127.0.0.1", {sandbox.reach(server.getsockname()[1])})) for _ in range(3)]
for link, byte in zip(links, b"abc"):
    link.sendall(bytes([byte]))
print([link.makefile("rb").read() == bytes([byte]) * 3_000_000 for link, byte in zip(links, b"abc")])
"""
        assert python(sandbox, source)[1] == "[True, True, True]\n"


def test_cancelling_stops_a_running_command(runtime, base):
    try:
        with pytest.raises(Cancelled), runtime.open(base, Access.OFFLINE) as sandbox:
            sandbox.run(
                Command("echo go; sleep 600", sandbox.root, 600), lambda _chunk: runtime.cancelled.set()
            )
    finally:
        runtime.cancelled.clear()


@pytest.mark.parametrize("runtime", CONTAINERS, indirect=True)
def test_a_container_keeps_changes_to_its_system_and_limits_its_processes(runtime, base):
    with runtime.open(base, Access.INSTALL) as sandbox:
        run(sandbox, "touch kept; echo 'echo tool' > /usr/local/bin/tool")
        frozen = sandbox.freeze(system=True)
    with runtime.open(frozen, Access.OFFLINE) as sandbox:
        assert run(sandbox, "sh /usr/local/bin/tool")[1] == "tool\n"
        assert "fork" in run(sandbox, "for i in $(seq 100); do sleep 5 & done")[1].lower()
    assert base.image.stand_in in (None, "python:3.11")


@pytest.mark.parametrize("runtime", CONTAINERS, indirect=True)
def test_the_long_name_of_loopback_resolves_without_a_network(runtime, base):
    with runtime.open(base, Access.OFFLINE) as sandbox:
        said = python(sandbox, "import socket; print(socket.gethostbyname('localhost.localdomain'))")[1]
    assert said == "127.0.0.1\n"


@pytest.mark.parametrize("runtime", CONTAINERS, indirect=True)
def test_files_of_any_owner_and_mode_reach_the_tests(runtime, base):
    unpack = "mkdir -m 700 theirs closed && echo a > theirs/a && echo b > closed/b && ln -s a theirs/link"
    with runtime.open(base, Access.INSTALL) as sandbox:
        run(sandbox, f"{unpack} && chown -hR 1234:1234 theirs && chmod 0 closed/b closed")
        frozen = sandbox.freeze(system=False)
    with runtime.open(frozen, Access.OFFLINE) as sandbox:
        assert run(sandbox, "cat theirs/link closed/b && touch theirs/new")[1] == "a\nb\n"


@pytest.mark.parametrize("runtime", CONTAINERS, indirect=True)
def test_a_file_that_was_deleted_from_the_images_own_folder_stays_deleted(runtime, base):
    with runtime.open(replace(base, root="/etc/skel"), Access.INSTALL) as sandbox:
        assert run(sandbox, "rm .profile && touch new")[0].exit_code == 0
        frozen = sandbox.freeze(system=False)
    with runtime.open(frozen, Access.OFFLINE) as sandbox:
        assert {".profile", "new"} & set(run(sandbox, "ls -A")[1].split()) == {"new"}


@pytest.mark.parametrize("refused", [False, True])
@pytest.mark.parametrize("runtime", CONTAINERS, indirect=True)
def test_tests_change_only_their_own_files_whether_or_not_the_engine_can_copy_on_write(
    runtime, base, monkeypatch, refused
):
    if refused:  # the kernel wants two different folders
        monkeypatch.setattr(copy_on_write, "parts_of", lambda name: (f"{name}-upper",) * 2)
    with runtime.open(base, Access.INSTALL) as sandbox:
        run(sandbox, "mkdir folder && echo old > folder/file && touch doomed")
        frozen = sandbox.freeze(system=False)
    for _ in range(2):
        with runtime.open(frozen, Access.OFFLINE) as sandbox:
            rename = f"{base.python} -c \"import os; os.rename('folder', 'moved')\""
            assert (
                run(sandbox, f"rm doomed && echo new >> folder/file && {rename} && exit 7")[0].exit_code == 7
            )
            assert sandbox.read(f"{sandbox.root}/moved/file") == b"old\nnew\n"
    assert not (refused and runtime.copy_on_write.available)
    runtime.discard(frozen)
    runtime._remover.wait()
    assert not runtime.engine.volumes(f"auditor.owner={runtime.owner}")


def test_a_sandbox_reaches_several_ports(runtime, base):
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2)]
        sandbox = stack.enter_context(runtime.open(base, Access.INSTALL))
        for server, word in zip(servers, (b"one", b"two"), strict=True):
            port = sandbox.reach(server.getsockname()[1])
            python(sandbox, f"import socket; socket.create_connection(('127.0.0.1', {port})).send({word})")
            assert stack.enter_context(server.accept()[0]).recv(3) == word
