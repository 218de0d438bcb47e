from dataclasses import dataclass, replace
from unittest.mock import ANY

import pytest

from auditor.ecosystem.dates import parse_moment
from auditor.ecosystem.pytest_options import deselecting_only
from auditor.experiment.lockfile import as_pins, requirements_input
from auditor.harnesses import read_harness
from auditor.harnesses.locked_commands import install_commands
from auditor.model.case import Side
from auditor.model.lock import Versions
from auditor.model.project import Metadata
from auditor.repair import versions
from auditor.repair.first_recipe import first_recipe
from tests.support.locks import DAY, LOCK, RECIPE


@dataclass
class Tree:
    paths: dict

    def read(self, path):
        return self.paths.get(path)


def start(install, *, fixed=("lib>=2",), vulnerable=("lib>=2",), support=None):
    case = replace(read_harness(None)[0].load(), install=tuple(install), support=support or {})
    trees = dict.fromkeys(Side, Tree({"requirements.txt": b"numeric>=1.26\n"}))
    metadata = {
        Side.FIXED: Metadata(
            "gate", requires=fixed, build_requires=("backend>=3", "old; python_version < '3'")
        ),
        Side.VULNERABLE: Metadata("gate", requires=vulnerable),
    }
    return first_recipe(case, "3.11", trees, metadata, (), ())


def test_the_fixed_tree_wins_and_the_vulnerable_one_adds():
    recipe = start(["pip install -e ."], vulnerable=("lib<2", "dropped")).recipe
    assert requirements_input(recipe).split() == [
        "backend>=3",
        "dropped",
        "lib>=2",
        "pip",
        "pytest",
        "setuptools",
        "wheel",
    ]


def test_what_pins_cannot_say_is_kept():
    recipe = start(
        [
            "git submodule update --init && pip install -r requirements.txt",
            "pip install numeric==1.23.4",
            "pip install --index-url https://wheels.example.org/cpu big",
            "NO_EXTENSIONS=1 pip install -C mode=compat --no-build-isolation -e '.[absent]'",
            "pip install --force-reinstall 'lib<2'",
            "python make_data.py",
        ]
    ).recipe
    assert (recipe.preparation, recipe.finishing) == (
        ("git submodule update --init",),
        ("python make_data.py",),
    )
    assert (recipe.build_variables, recipe.build_flags) == (
        {"NO_EXTENSIONS": "1"},
        ("--config-settings=mode=compat",),
    )
    assert (recipe.overriding, recipe.indexes) == (
        ("numeric==1.23.4", "lib<2"),
        ("https://wheels.example.org/cpu",),
    )
    assert ">=1.26" not in requirements_input(recipe)


def test_a_case_whose_export_was_merged_can_be_locked_again():
    found = start(
        install_commands(LOCK, "../locks/a.txt"),
        fixed=("lib",),
        support={"locks/a.txt": LOCK.pins.text.encode()},
    )
    assert (found.declarations.preferred, found.recipe.finishing) == ({"lib": "1.0"}, ())
    assert (found.recipe.preparation, found.recipe.build_variables) == (
        RECIPE.preparation,
        RECIPE.build_variables,
    )


def test_a_lockfile_has_no_address_and_never_the_project():
    output = "--index-url http://me:pw@host/simple\n# /home/me\ngate==1 \\\n    --hash=sha256:a\n"
    output += "fork @ git+https://example.invalid/f@abc\n"
    pins = as_pins(output + LOCK.pins.text, "uv", RECIPE, Versions(DAY))
    assert pins.text.split("\n", 1)[1] == LOCK.pins.text
    assert (pins.packages, pins.undated) == ({"lib": "1.0"}, ("fork @ git+https://example.invalid/f@abc",))


def test_build_tools_get_a_floor_only_at_old_dates():
    assert versions.at_date(DAY, "3.11").dates == {}
    assert versions.at_date(parse_moment("2019-01-01"), "3.7").dates["setuptools"].year == 2023


def test_a_hold_back_skips_the_whole_feature_release():
    days = {"1.9": "2024-01-01", "2.0rc1": "2024-02-01", "2.0": "2024-03-01", "2.0.1": "2024-04-01"}
    releases = [(version, parse_moment(day)) for version, day in days.items()]

    def dates(pinned, fixed):
        choices = versions.held_back(Versions(DAY), "lib", pinned, releases, parse_moment(fixed))
        return [f"{choice.versions.dates['lib']:%m-%d}" for choice in choices]

    assert dates("2.0.1", "2024-05-01") == ["03-01"]
    assert dates("2.0.1", "2024-01-15") == ["01-15", "03-01"]
    assert dates("1.9", "2024-05-01") == []


@pytest.mark.parametrize(
    ("fixed", "tested", "requires", "expected"),
    [
        ("2021-02-01", ("3.6", "3.7", "3.8"), ">=3.5", ["3.8", "3.7"]),
        ("2017-01-01", (), "", ["3.7"]),
        ("2025-06-01", (), ">=3.12", ["3.13", "3.12"]),
    ],
)
def test_pythons_of_the_time(fixed, tested, requires, expected):
    assert versions.pythons_of_the_time("3.11", parse_moment(fixed), tested, requires) == expected


def test_winning_back_keeps_the_other_options():
    command = "python -m pytest -k 'not (a or b)' -q --deselect 't.py::x[a b]' --ignore=old --timeout=9"
    assert deselecting_only(command, ["t.py::y"]) == "python -m pytest -q --timeout=9 --deselect t.py::y"


def test_what_only_a_shell_can_work_out_is_left_to_one():
    steps = [
        "export PATH=$HOME/bin:$PATH && cd src && make && cd .. && A='$1' B=\"-I$PWD/x y\" pip install -e ."
    ]
    recipe = start(steps).recipe
    assert recipe.build_setup == ("export PATH=$HOME/bin:$PATH", 'export B="-I$PWD/x y"')
    assert (recipe.build_variables, recipe.preparation) == ({"A": "$1"}, ("cd src && make && cd ..",))
    assert start(install_commands(replace(LOCK, recipe=recipe), "a.txt")).recipe == replace(
        recipe, requirements=ANY
    )


def test_a_pytest_too_old_to_record_is_unpinned_with_its_companions():
    old = start(["pip install pytest==2.3.4 py==1.4.12 pytest-cov==1.6 other==1"]).recipe
    assert {"pytest", "py", "pytest-cov", "other==1"} <= set(requirements_input(old).split())
    assert "pytest==4.6" in requirements_input(start(["pip install pytest==4.6"]).recipe).split()


def test_a_fix_older_than_its_python_starts_from_that_python_s_early_days():
    fixed = parse_moment("2013-01-01")
    for python, date in (("3.7", "2019-01-01"), ("3.11", "2023-02-21")):
        (choice,) = versions.first_dates(python, fixed, fixed, None)
        assert choice.versions.date == parse_moment(date)
        assert not list(versions.earlier_dates(python, fixed, {}))


def test_later_dates_stop_at_today():
    choices = versions.later_dates("3.11", DAY, None, parse_moment("2025-09-01"))
    assert [choice.versions.date for choice in choices] == [parse_moment("2025-07-01")]


def test_only_an_older_lock_moves_to_pytest_8():
    (choice,) = versions.with_pytest_8(Versions(parse_moment("2021-01-01")))
    assert (choice.versions.date.year, choice.versions.dates["pytest"].year) == (2021, 2024)
    assert not list(versions.with_pytest_8(Versions(DAY)))


def test_each_requirement_says_who_asks_for_it():
    recipe = start(["pip install -e . helper"]).recipe
    kinds = {item.name: item.kind for item in recipe.requirements}
    assert kinds == {"helper": "harness", "lib": "project", "backend": "build"} | dict.fromkeys(
        ("pip", "setuptools", "wheel", "pytest"), "bootstrap"
    )
