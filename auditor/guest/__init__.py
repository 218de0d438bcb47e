"""Scripts that run inside a sandbox, on the case's own Python (3.6 or later) and its standard library."""

from importlib.resources import files


def script(name: str) -> bytes:
    return files(__name__).joinpath(f"{name}.py").read_bytes()
