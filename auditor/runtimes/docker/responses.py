"""These models validate the parts of the engine's responses that are read, and give them one form for all engines.

Newer engines leave out a field that is empty, where older ones give null or an empty value. So a field is
required here only if no engine can omit it.
"""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, AliasPath, BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_pascal

from auditor.runtimes.interface import ARCHITECTURES


def short_name(image: str) -> str:
    """Return an image's name as `docker images` shows it. Podman puts a registry before every name."""
    name = re.sub(r"^(docker\.io/(library/)?|localhost/|library/)", "", image)
    return name if re.search(r"[:@][^/]*$", name) else f"{name}:latest"


def _with_algorithm(image_id: str) -> str:
    return image_id if ":" in image_id else f"sha256:{image_id}"


def _real_tags(tags: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(short_name(tag) for tag in tags if tag != "<none>:<none>")


ImageId = Annotated[str, AfterValidator(_with_algorithm)]
Architecture = Annotated[str, AfterValidator(lambda name: ARCHITECTURES.get(name, name))]


class _Response(BaseModel):
    model_config = ConfigDict(alias_generator=to_pascal, frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if value is not None}


class _Component(_Response):
    name: str = ""


class EngineVersion(_Response):
    version: str
    api_version: Annotated[str, Field(pattern=r"^\d+\.\d+$")]
    oldest_api_version: Annotated[str, Field(alias="MinAPIVersion", pattern=r"^\d+\.\d+$")] = "1.24"
    os: str = "linux"
    arch: Architecture
    components: tuple[_Component, ...] = ()

    @property
    def is_podman(self) -> bool:
        return any("Podman" in component.name for component in self.components)


class _ImageConfig(_Response):
    working_dir: str = ""
    user: str = ""
    entrypoint: tuple[str, ...] = ()


class ImageDetails(_Response):
    id: ImageId
    # The containerd store gives none for an image of which it holds no platform whole.
    architecture: Architecture = ""
    config: _ImageConfig = Field(default_factory=_ImageConfig)

    @property
    def platform(self) -> str:
        return f"linux/{self.architecture}"


class ImageSummary(_Response):
    id: ImageId
    repo_tags: Annotated[tuple[str, ...], AfterValidator(_real_tags)] = ()
    labels: dict[str, str] = {}
    size: int = 0
    created: int = 0


class Layer(_Response):
    id: str = ""
    created: int = 0
    created_by: str = ""
    size: int = 0


class Committed(_Response):
    id: ImageId


class Created(_Response):
    id: str


class ContainerSummary(_Response):
    id: str
    labels: dict[str, str] = {}


class ContainerNetworks(_Response):
    networks: Annotated[dict[str, Any], Field(validation_alias=AliasPath("NetworkSettings", "Networks"))]


class ContainerState(_Response):
    running: Annotated[bool, Field(validation_alias=AliasPath("State", "Running"))]
    exit_code: Annotated[int, Field(validation_alias=AliasPath("State", "ExitCode"))] = 0
    out_of_memory: Annotated[bool, Field(validation_alias=AliasPath("State", "OOMKilled"))] = False


class Volume(_Response):
    name: str
    mountpoint: str = ""
    labels: dict[str, str] = {}


class Volumes(_Response):
    volumes: tuple[Volume, ...] = ()


class ExecState(_Response):
    running: bool
    exit_code: int | None = None


class _Lowercase(_Response):
    model_config = ConfigDict(alias_generator=None)


class FileStat(_Lowercase):
    size: int
    mode: int

    @property
    def is_regular_file(self) -> bool:
        """Return whether it is a regular file. Go's file mode keeps the type in its top bits."""
        return self.mode < 1 << 24


class Message(_Lowercase):
    """One line of the progress of a pull, a build or an import."""

    stream: str = ""
    status: str = ""
    id: str = ""
    # `error` is deprecated since API 1.48, and some errors of Podman's have nothing else.
    error: str = ""
    detail: Annotated[str, Field(validation_alias=AliasPath("errorDetail", "message"))] = ""
    done: Annotated[int, Field(validation_alias=AliasPath("progressDetail", "current"))] = 0
    total: Annotated[int, Field(validation_alias=AliasPath("progressDetail", "total"))] = 0

    @property
    def failure(self) -> str:
        return self.detail or self.error
