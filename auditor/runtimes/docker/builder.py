"""Build one image from a Dockerfile's text."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

from auditor.model.errors import NoImage, Outage, RunError
from auditor.model.text import without_credentials
from auditor.runtimes.docker import buildx, dockerfile
from auditor.runtimes.docker.archives import packed
from auditor.runtimes.docker.engine import IMAGE_LABEL, Engine

_DOCKERFILE = ".auditor.Dockerfile"
_END_OF_LIFE = re.compile(r"Release file for \S+ is expired|does not have a Release file")
Show = Callable[[str], None]


class BuildFailed(NoImage):
    """The Dockerfile was tried, and one of its steps failed."""


@dataclass(frozen=True)
class Builder:
    """Builds images for one platform, with the host's certificates and its proxy and index settings."""

    engine: Engine
    platform: str
    ca_bundle: bytes | None = None
    arguments: Mapping[str, str] = field(default_factory=dict)
    # The network in which the steps run, if not the engine's usual one. Only the classic builder can join one.
    network: str | None = None
    # Whether the label of our images is added in a last step, or the Dockerfile has it already.
    adds_label: bool = True

    @property
    def emulated(self) -> bool:
        return self.platform != self.engine.native_platform

    def find(self, name: str) -> str | None:
        """Return the id of a local image of that name for our platform."""
        found = self.engine.image(name, self.platform)
        return found.id if found else None

    def rewrite(self, text: str, base_for: Callable[[str], dockerfile.Base]) -> str:
        return dockerfile.rewrite(
            text, base_for, ca=bool(self.ca_bundle), arguments=self.arguments, builtins=self.builtins
        )

    @property
    def builtins(self) -> dict[str, str]:
        """Return the arguments that BuildKit defines by itself, and the classic builder does not."""
        platforms = {"TARGET": self.platform, "BUILD": self.engine.native_platform}
        return {
            f"{role}{part}": value
            for role, platform in platforms.items()
            for part, value in zip(("PLATFORM", "OS", "ARCH"), (platform, *platform.split("/")), strict=True)
        }

    def build(
        self, text: str, tag: str, show: Show, context: Mapping[str, bytes | Path], *, recursive: bool = True
    ) -> str:
        """Build the image, and return its id."""
        # Under the containerd store, the classic builder cannot COPY into an image of another platform.
        wanted = not self.engine.about.is_podman and (dockerfile.needs_buildkit(text) or self.emulated)
        with_buildkit = wanted and not self.network and buildx.has_buildx()
        classic = dockerfile.with_inherited_arguments(dockerfile.without_optimisations(text))
        files = {
            **context,
            **dockerfile.support_files(text, self.ca_bundle),
            _DOCKERFILE: (text if with_buildkit else classic).encode(),
        }
        tail = ""

        def output(line: str) -> None:
            nonlocal tail
            tail = (tail + (line := without_credentials(line)))[-1500:]
            show(line)

        with packed(files, self.engine.cancelled, recursive=recursive) as archive:
            built = (self._by_buildkit if with_buildkit else self._by_engine)(archive, tag, output)
        if not built or not (image := self.engine.image(tag)):
            raise self._failure(tail, lacks_buildkit=wanted and not with_buildkit)
        return image.id

    def _by_buildkit(self, context: IO[bytes], tag: str, show: Show) -> bool:
        options = [f"--file={_DOCKERFILE}", f"--tag={tag}", f"--label={IMAGE_LABEL}=1"]
        options += [f"--platform={self.platform}"] if self.emulated else []
        return buildx.build(context, options, self.arguments, show)

    def _by_engine(self, context: IO[bytes], tag: str, show: Show) -> bool:
        for message in self.engine.build(
            context,
            dockerfile=_DOCKERFILE,
            tag=tag,
            labels={IMAGE_LABEL: "1"} if self.adds_label else None,
            buildargs={**self.builtins, **self.arguments},
            platform=self.platform if self.emulated else None,
            network_mode=self.network,
        ):
            show(message.stream or message.failure)
            if message.failure:
                return False
        return True

    def _failure(self, output: str, *, lacks_buildkit: bool) -> RunError:
        problem = f"The image did not build:\n{output.rstrip()}\n"
        if "no space left" in output.lower():
            return Outage(problem, "Free some of the engine's disk (`auditor clean --all` helps).")
        if "exec format error" in output:
            return NoImage(problem, f"The engine cannot run {self.platform} programs. Register QEMU with it.")
        if self.network:
            return BuildFailed(problem)
        if _END_OF_LIFE.search(output):
            return NoImage(problem, "Its Debian release has reached its end of life. Start from a newer one.")
        if on_loopback := sorted(name for name, value in self.arguments.items() if _is_loopback(name, value)):
            return NoImage(
                problem,
                f"{on_loopback[0]} names this machine's loopback, which a build cannot reach. "
                "If the build needs the network, give an address that containers can reach.",
            )
        if lacks_buildkit:
            return NoImage(problem, "This build may need BuildKit. Install `docker buildx`, and it is used.")
        return NoImage(problem, "Fix the Dockerfile, or check that containers reach the network.")


def _is_loopback(name: str, address: str) -> bool:
    if name.lower() == "no_proxy":
        return False
    host = urlsplit(address if "//" in address else f"//{address}").hostname or ""
    return host in ("localhost", "::1") or host.startswith("127.")
