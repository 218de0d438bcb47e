"""The built-in cases, images and locks: inside this package in a wheel, beside it in a checkout."""

from pathlib import Path


def shipped(name: str) -> Path:
    here = Path(__file__).resolve().parent
    return here / name if (here / name).is_dir() else here.parent.parent / name
