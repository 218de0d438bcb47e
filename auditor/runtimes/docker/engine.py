"""The connection to the engine, and its failures as errors of the run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException

import docker
from docker.errors import DockerException
from requests import RequestException
from urllib3.exceptions import HTTPError

from auditor.model.errors import RunError
from auditor.model.text import without_credentials

OWNER_LABEL = "auditor.owner"
CACHE_LABEL = "auditor.cache"
IMAGE_LABEL = "auditor.image"
FAULTS = (DockerException, RequestException, HTTPError, HTTPException, ConnectionError, TimeoutError)


class NoEngine(RunError):
    pass


def connect() -> docker.APIClient:
    try:
        timeout = int(os.environ.get("DOCKER_CLIENT_TIMEOUT", "120"))
        client = docker.from_env(timeout=timeout, max_pool_size=64).api
    except (*FAULTS, ValueError) as error:
        remedy = "Start Docker or Podman, or point DOCKER_HOST at one; --runtime local needs neither."
        if "Permission denied" in str(error):
            remedy = "Join the `docker` group, or use a rootless engine."
        where = os.environ.get("DOCKER_HOST", "its usual socket")
        raise NoEngine(f"No Docker engine answers at {without_credentials(where)}.", remedy) from None
    return client


@contextmanager
def engine_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except FAULTS as error:
        reason = without_credentials(str(getattr(error, "explanation", None) or error))
        raise RunError(
            f"The Docker engine failed while {doing}: {reason}.",
            "Run `auditor doctor`, then repeat the command with --resume.",
        ) from None
