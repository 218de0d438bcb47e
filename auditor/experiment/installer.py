"""A sandbox for install commands, in which pip, uv and PDM are pointed at the index proxy."""

import shlex
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from uv import find_uv_bin

from auditor.experiment.fetched_case import NamedTree
from auditor.experiment.index_outages import require_sound_index
from auditor.experiment.layouts import Layout
from auditor.experiment.network import share_network
from auditor.experiment.project_locks import locks_at_proxy
from auditor.experiment.session import Session
from auditor.experiment.steps import StepCommand, StepRunner
from auditor.index.proxy import new_token
from auditor.index.view import View
from auditor.model.errors import RunError
from auditor.model.record import Step
from auditor.runtimes.interface import (
    ARCHITECTURES,
    KILLED,
    Access,
    Command,
    Sandbox,
    Snapshot,
    host_platform,
)
from auditor.store.files import write_whole
from auditor.store.submodules import default_branch, fetch_submodules

INSTALL_TIMEOUT = 3600


@dataclass
class Installer:
    """An open sandbox in which install commands run. `trees` are all the trees of the environment."""

    steps: StepRunner
    sandbox: Sandbox
    layout: Layout
    trees: Sequence[NamedTree]
    proxy_port: int
    # The host's proxy and certificate settings, as they apply inside the sandbox.
    network: Mapping[str, str]
    # Shell lines that come before each command, and are not shown.
    setup: str = ""
    # The projects whose files the index has served, and whether any of those had to be built.
    served: set[str] = field(default_factory=set)
    served_source: bool = False
    # The auditor's own uv installs from pins, and reads no lock file of the project.
    has_own_uv: bool = False
    # Whether the sandbox may serve another command, and the pins that earlier ones have installed in it.
    reusable: bool = True
    installed: Mapping[str, str] | None = None
    # The tree that has been put in place.
    tree: NamedTree | None = None
    # uv caches its builds by the index's address, which includes the proxy's token. One token keeps that cache valid.
    lasting_token: str = field(default_factory=new_token)

    @property
    def python(self) -> str:
        """The image's interpreter, quoted for a shell."""
        return shlex.quote(self.sandbox.snapshot.python)

    def scratch(self, name: str) -> str:
        """Return the path of one of the auditor's own files, quoted for a shell."""
        return shlex.quote(f"{self.sandbox.scratch}/{name}")

    def put(self, files: Mapping[str, bytes | Path]) -> None:
        self.sandbox.put({f"{self.sandbox.scratch}/{name}": content for name, content in files.items()})

    def read(self, name: str) -> bytes | None:
        return self.sandbox.read(f"{self.sandbox.scratch}/{name}")

    def put_tree(self, tree: NamedTree) -> None:
        self.sandbox.put({self.layout.tree(self.sandbox): tree.tree.folder})
        self.put_support(tree.support)
        self.tree = tree

    def put_support(self, support: Mapping[str, bytes]) -> None:
        """Write the harness's own files into the sandbox's root, and make its scripts executable."""
        if support:
            self.sandbox.put({f"{self.sandbox.root}/{path}": content for path, content in support.items()})
        if programs := [f"./{path}" for path, content in support.items() if content.startswith(b"#!")]:
            self.output_of(f"chmod +x {shlex.join(programs)}")

    def put_uv(self) -> None:
        if not self.has_own_uv:
            self.put({"uv": _uv_for(self.steps.session)})
        self.has_own_uv = True

    def output_of(self, shell: str) -> str:
        """Run one of the auditor's own commands in the sandbox's root, without a log, and return its output."""
        said = bytearray()
        self.sandbox.run(Command(shell, self.sandbox.root, 600), said.extend)
        return said.decode(errors="replace")

    def run(
        self,
        name: str,
        shell: str,
        view: View,
        *,
        in_tree: bool = True,
        variables: Mapping[str, str] | None = None,
        keep_builds: bool = False,
    ) -> Step:
        """Run a command against a view of the index. Raise if the index failed, whatever the exit code.

        With `keep_builds`, it reuses what earlier such commands have built from source archives.
        """
        session, sandbox = self.steps.session, self.sandbox
        variables = {**(self._offer_submodules() if "submodule" in shell else {}), **(variables or {})}
        with session.proxy.grant(view, self.lasting_token if keep_builds else None) as grant:
            proxy = f"http://127.0.0.1:{self.proxy_port}/{grant.token}"
            with self._uv_pointed_at(proxy) as for_uv:
                command = StepCommand(
                    name,
                    shell,
                    self.layout.cwd(sandbox) if in_tree else sandbox.scratch,
                    INSTALL_TIMEOUT,
                    self.layout.activation(sandbox) + self.setup if in_tree else "",
                    {**self._variables(proxy), **for_uv, **variables},
                )
                step = self.steps.run(sandbox, command)
            require_sound_index(grant, step, self.steps.logs.path(step.log))
        for gap in list(grant.gaps.values()):
            if session.index.is_new_warning(gap.topic):
                session.progress.notice(f"{gap.error.problem} Installs go on without those files.")
        self.reusable &= step.exit_code != KILLED
        self.served |= grant.served
        self.served_source = self.served_source or grant.served_source
        return step

    def _offer_submodules(self) -> dict[str, str]:
        """Put our copies of the tree's submodules in place, and return the variables that lead git to them."""
        settings = {}
        for name, tree in fetch_submodules(self.tree.tree, self.steps.session.cache) if self.tree else ():
            self.put({f"submodules/{tree.label}": tree.folder / ".git"})
            copy = settings[f"submodule.{name}.url"] = f"{self.sandbox.scratch}/submodules/{tree.label}"
            # A clone gets the branch that HEAD names. Our copy's HEAD is detached, so the submodule would get none.
            if branch := default_branch(tree):
                self.output_of(shlex.join(["git", "--git-dir", copy, "symbolic-ref", "HEAD", branch]))
        return _git_settings(settings | {"protocol.file.allow": "always"}) if settings else {}

    def _uv_pointed_at(self, proxy: str) -> AbstractContextManager[dict[str, str]]:
        if self.has_own_uv:
            return nullcontext({"UV_DEFAULT_INDEX": f"{proxy}/simple"})
        paths = {path for each in self.trees for path in each.tree.paths}
        return locks_at_proxy(self.sandbox, self.layout, paths, self.steps.session.index, proxy)

    def _variables(self, proxy: str) -> dict[str, str]:
        return {
            **self.network,
            **index_variables(proxy),
            "PIP_CACHE_DIR": f"{self.sandbox.scratch}/pip-cache",
            "UV_CACHE_DIR": f"{self.sandbox.scratch}/uv-cache",
            "UV_LINK_MODE": "copy",
            "UV_PYTHON_DOWNLOADS": "never",
            "GIT_TERMINAL_PROMPT": "0",
        }


def index_variables(proxy: str) -> dict[str, str]:
    """Return the variables that point pip and PDM at a grant of the proxy."""
    return {
        "PIP_INDEX_URL": f"{proxy}/simple",
        "PDM_PYPI_URL": f"{proxy}/simple",
        # The proxy answers once it has the whole file, and makes its own retries.
        "PIP_DEFAULT_TIMEOUT": "900",
        "UV_HTTP_TIMEOUT": "900",
        "PDM_REQUEST_TIMEOUT": "900",
        "PDM_CHECK_UPDATE": "false",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_NO_INPUT": "1",
    }


@contextmanager
def open_installer(
    steps: StepRunner, start: Snapshot, layout: Layout, trees: Sequence[NamedTree] = ()
) -> Iterator[Installer]:
    """Open a copy of a snapshot that can reach the network and the index proxy."""
    session = steps.session
    with session.runtime.open(start, Access.INSTALL) as sandbox:
        if files := layout.first_files(sandbox):
            sandbox.put(files)
        port = sandbox.reach(session.proxy.server_port)
        yield Installer(steps, sandbox, layout, trees, port, share_network(session.index.settings, sandbox))


def _uv_for(session: Session) -> Path:
    """Return our own uv if it can run in the sandbox, or else that release for the sandbox's platform."""
    platform = session.runtime.platform
    if platform == host_platform():
        return Path(find_uv_bin()).resolve()
    path = session.cache / "tools" / f"uv-{version('uv')}-{platform.replace('/', '-')}"
    if not path.exists():
        machine = {short: long for long, short in ARCHITECTURES.items()}.get(platform.split("/")[1], "?")
        releases = [file for file in session.index.files("uv") if file.is_version(version("uv"))]
        wheel = next((file for file in releases if "musllinux" in file.name and machine in file.name), None)
        if not wheel:
            raise RunError(
                f"The index has no uv {version('uv')} for {platform}.", "Choose another --platform."
            )
        with zipfile.ZipFile(session.index.download(wheel)) as archive:
            write_whole(
                path, archive.read(next(name for name in archive.namelist() if name.endswith("scripts/uv")))
            )
    path.chmod(0o755)
    return path


def _git_settings(settings: Mapping[str, str]) -> dict[str, str]:
    """Return the environment variables that give git these settings."""
    variables = {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables
