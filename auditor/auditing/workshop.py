"""A sandbox that can reach the index, through the proxy and nothing else."""

import shlex
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from uv import find_uv_bin

from auditor.auditing.job import Action, Job, run_step
from auditor.auditing.services import Services
from auditor.index.view import View
from auditor.model.case import Scripts, Side
from auditor.model.errors import RunError
from auditor.model.record import Step
from auditor.runtimes.interface import (
    ARCHITECTURES,
    CA_VARIABLES,
    Access,
    Command,
    Sandbox,
    Snapshot,
    host_platform,
)
from auditor.store.files import write_whole

INSTALL_LIMIT = 3600
_BUNDLED = (
    "import ensurepip, os, sysconfig\n"
    "for folder in (sysconfig.get_config_var('WHEEL_PKG_DIR'), ensurepip.__path__[0] + '/_bundled'):\n"
    "    print(*(os.listdir(folder) if folder and os.path.isdir(folder) else ()))"
)


@dataclass
class Workshop:
    """`served` are the projects whose files the index gave it; `served_source` if any had to be built."""

    job: Job
    label: str
    sandbox: Sandbox
    port: int
    scripts: Scripts | None = None
    # Shell that comes before each command, and is not shown.
    lines: str = ""
    served: set[str] = field(default_factory=set)
    served_source: bool = False

    def scratch(self, name: str) -> str:
        """A path among the auditor's own files, quoted for a shell."""
        return shlex.quote(f"{self.sandbox.scratch}/{name}")

    def put(self, files: Mapping[str, bytes | Path]) -> None:
        self.sandbox.put({f"{self.sandbox.scratch}/{name}": content for name, content in files.items()})

    def read(self, name: str) -> bytes | None:
        return self.sandbox.read(f"{self.sandbox.scratch}/{name}")

    def put_tree(self, side: Side) -> None:
        self.sandbox.put({self.job.tree_in(self.sandbox): self.job.subject.trees[side].folder})
        self.put_support()

    def put_support(self) -> None:
        sandbox, support = self.sandbox, self.job.case.support
        if support:
            sandbox.put({f"{sandbox.root}/{path}": content for path, content in support.items()})
        if programs := [f"./{path}" for path, content in support.items() if content.startswith(b"#!")]:
            sandbox.run(Command(f"chmod +x {shlex.join(programs)}", sandbox.root, 60), len)

    def bundled(self) -> str:
        """The names of the wheels with which this Python fills a new virtual environment."""
        said = bytearray()
        shell = f"{shlex.quote(self.sandbox.snapshot.python)} -c {shlex.quote(_BUNDLED)}"
        self.sandbox.run(Command(shell, "/", 600), said.extend)
        return said.decode(errors="replace")

    def put_uv(self) -> None:
        self.put({"uv": _uv_for(self.job.services)})

    def run(
        self,
        name: str,
        shell: str,
        view: View,
        *,
        in_tree: bool = True,
        variables: Mapping[str, str] | None = None,
    ) -> Step:
        """Raises if the index failed us, whatever the command made of that."""
        with self.job.services.proxy.grant(view) as grant:
            action = Action(
                name,
                shell,
                INSTALL_LIMIT,
                setup=self.job.activation(self.sandbox, self.scripts) + self.lines if in_tree else "",
                variables={**self.variables(grant.token), **(variables or {})},
                cwd=self.job.start_in(self.sandbox, self.scripts) if in_tree else self.sandbox.scratch,
            )
            step = run_step(self.job, self.label, self.sandbox, action)
            grant.check()
        self.served |= grant.served
        self.served_source = self.served_source or grant.served_source
        return step

    def variables(self, token: str) -> dict[str, str]:
        index = f"http://127.0.0.1:{self.port}/{token}/simple"
        return network_variables(self.job.services, self.sandbox) | {
            "PIP_INDEX_URL": index,
            "UV_DEFAULT_INDEX": index,
            # The proxy answers once it has the whole file, and makes its own retries.
            "PIP_DEFAULT_TIMEOUT": "900",
            "UV_HTTP_TIMEOUT": "900",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_NO_INPUT": "1",
            "PIP_CACHE_DIR": f"{self.sandbox.scratch}/pip-cache",
            "UV_CACHE_DIR": f"{self.sandbox.scratch}/uv-cache",
            "UV_LINK_MODE": "copy",
            "UV_PYTHON_DOWNLOADS": "never",
            "GIT_TERMINAL_PROMPT": "0",
        }


def network_variables(services: Services, sandbox: Sandbox) -> dict[str, str]:
    """The host's proxy and certificate settings. `certificates` has the file that they name."""
    settings = services.index.settings
    variables = dict(settings.proxies)
    if variables:
        direct = ",".join(filter(None, ("127.0.0.1", "localhost", variables.get("no_proxy"))))
        variables |= {"no_proxy": direct, "NO_PROXY": direct}
    return variables | {name: path for path in certificates(services, sandbox) for name in CA_VARIABLES}


def certificates(services: Services, sandbox: Sandbox) -> dict[str, bytes]:
    bundle = services.index.settings.ca_bundle
    return {f"{sandbox.scratch}/ca.pem": bundle.read_bytes()} if bundle else {}


@contextmanager
def open_workshop(
    job: Job, label: str, snapshot: Snapshot, scripts: Scripts | None = None
) -> Iterator[Workshop]:
    with job.services.runtime.open(snapshot, Access.INSTALL) as sandbox:
        # The marker makes the tree's folder, which every command starts in.
        marker = {} if scripts else {f"{job.tree_in(sandbox)}/.venv/.gitignore": b"*\n"}
        sandbox.put(certificates(job.services, sandbox) | marker)
        yield Workshop(job, label, sandbox, sandbox.reach(job.services.proxy.server_port), scripts)


def _uv_for(services: Services) -> Path:
    """Our own uv where it can run in the sandbox, or else the same release for the sandbox's platform."""
    platform = services.runtime.platform
    if platform == host_platform():
        return Path(find_uv_bin()).resolve()
    path = services.cache / "tools" / f"uv-{version('uv')}-{platform.replace('/', '-')}"
    if not path.exists():
        machine = {short: long for long, short in ARCHITECTURES.items()}.get(platform.split("/")[1], "?")
        releases = [file for file in services.index.files("uv") if file.is_version(version("uv"))]
        wheel = next((file for file in releases if "musllinux" in file.name and machine in file.name), None)
        if not wheel:
            raise RunError(
                f"The index has no uv {version('uv')} for {platform}.", "Choose another --platform."
            )
        with zipfile.ZipFile(services.index.download(wheel)) as archive:
            write_whole(
                path, archive.read(next(name for name in archive.namelist() if name.endswith("scripts/uv")))
            )
    path.chmod(0o755)
    return path
