import sys

import pytest

from auditor.judging.distributions import known_distribution, known_modules


@pytest.mark.parametrize(
    ("module", "distribution"),
    [
        ("requests", "requests"),
        ("yaml.constructor", "PyYAML"),
        ("pytest_asyncio", "pytest-asyncio"),
        ("google.protobuf.message", "protobuf"),
        ("google.cloud.storage", "google-cloud-storage"),
    ],
)
def test_a_listed_module_has_its_distribution(module: str, distribution: str) -> None:
    assert known_distribution(module) == distribution


@pytest.mark.parametrize("module", ["", "helpers", "tests", "utils", "google", "google.cloud", "pil"])
def test_nothing_is_guessed(module: str) -> None:
    assert known_distribution(module) is None


def test_no_module_of_the_standard_library_is_listed() -> None:
    assert [module for module in sys.stdlib_module_names if known_distribution(module)] == []


def test_the_reverse_look_up_ignores_spelling() -> None:
    assert known_modules("ATTRS") == ("attr", "attrs")
    assert known_modules("Python_DateUtil") == ("dateutil",)
    assert known_modules("unlisted") == ()
