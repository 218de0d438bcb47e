from auditor.harnesses.locked_commands import install_commands
from auditor.reports.pull_request import PullRequest
from tests.support.locks import LOCK
from tests.support.results import graded, verdict


def text_of(commands, before=None):
    return PullRequest(
        "gate", LOCK, before, verdict("a", works=True), commands, (), (), "", (), ["make check"]
    ).text()


def test_the_line_that_sets_variables_is_explained_where_there_is_one():
    assert "The tests need `SETTINGS=it's $HOME`, `PYTHONPATH=src`." in text_of(
        list(install_commands(LOCK, "lock.txt"))
    )
    assert "The tests need" not in text_of(["export PIP_CONSTRAINT=constraints.txt"])


def test_it_opens_with_why_explains_its_terms_and_commands_and_ends_with_the_check():
    text = text_of(list(install_commands(LOCK, "lock.txt")), verdict("lib", works=False))
    assert text.split("\n\n")[1].startswith(
        "Today this case cannot grade a patch, because a package is installed"
    )
    for explained in (
        "- `UNEXPECTED`: ",
        "- `usable`: ",
        "A flip is",
        "empties the environment",
        "`--no-deps` keeps",
    ):
        assert explained in text
    assert "PIP_CONSTRAINT" not in text
    assert text.endswith("make check\n```\n")


def test_a_case_that_works_today_is_not_said_to_be_broken():
    assert text_of([], verdict("lib", works=True)).split("\n\n")[1].startswith("This case works today")


def test_a_weak_case_is_called_weak_before_anything_is_changed():
    (weak,) = graded("one", locked="weak").environments.values()
    text = PullRequest("gate", LOCK, weak, weak, [], (), (), "", (), ["auditor audit one"]).text()
    assert "still weak: its tests may misjudge a patch. It leaves a test out." in text.split("\n\n")[2]
    assert "`auditor` is the tool that wrote this change" in text
    assert "still weak" not in text_of([])
