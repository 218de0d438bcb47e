"""Building one image from a Dockerfile's text."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import docker
from docker.errors import NotFound

from auditor.model.errors import NoImage, RunError
from auditor.model.text import without_credentials
from auditor.runtimes.docker import dockerfile
from auditor.runtimes.docker.archives import packed
from auditor.runtimes.docker.engine import IMAGE_LABEL, engine_errors, watched


@dataclass(frozen=True)
class Builder:
    client: docker.APIClient
    platform: str
    emulated: bool
    ca_bundle: bytes | None = None
    arguments: Mapping[str, str] = field(default_factory=dict)

    def find(self, name: str) -> str | None:
        """The id of a local image of that name for our platform."""
        with engine_errors("looking for an image"):
            try:
                found = self.client.inspect_image(name)
            except NotFound:
                return None
        return str(found["Id"]) if self.platform.split("/")[1] == found["Architecture"] else None

    def rewrite(self, text: str, base_for: Callable[[str], str]) -> str:
        return dockerfile.rewrite(text, base_for, ca=bool(self.ca_bundle), arguments=self.arguments)

    def build(
        self,
        text: str,
        tag: str,
        show: Callable[[str], None],
        context: Mapping[str, bytes | Path],
        *,
        recursive: bool = True,
    ) -> str:
        files = {**context, ".auditor.Dockerfile": text.encode()}
        if self.ca_bundle:
            files |= {dockerfile.CA_FILE: self.ca_bundle, dockerfile.APT_FILE: dockerfile.APT_SETTING}
        tail = ""
        with engine_errors("building an image"), packed(files, recursive=recursive) as archive:
            start = partial(
                self.client.build,
                fileobj=archive,
                custom_context=True,
                dockerfile=".auditor.Dockerfile",
                tag=tag,
                labels={IMAGE_LABEL: "1"},
                buildargs=dict(self.arguments),
                platform=self.platform if self.emulated else None,
                rm=True,
                forcerm=True,
                decode=True,
            )
            for chunk in watched(self.client, start):
                line = without_credentials(chunk.get("stream") or chunk.get("error") or "")
                tail = (tail + line)[-1500:]
                show(line)
                if "error" in chunk:
                    raise (RunError if "no space left" in tail.lower() else NoImage)(
                        f"The image did not build:\n{tail}\n",
                        "Mend the Dockerfile, or check that containers reach the network. "
                        "Of BuildKit's features, only here-documents are supported.",
                    )
            return str(self.client.inspect_image(tag)["Id"])
