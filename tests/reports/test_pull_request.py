from auditor.harnesses.locked_commands import install_commands
from auditor.reports.pull_request import PullRequest
from tests.support.locks import LOCK
from tests.support.results import verdict


def text_of(commands):
    return PullRequest("gate", LOCK, None, verdict("a", works=True), commands, (), (), "", (), "").text()


def test_the_line_that_sets_variables_is_explained_where_there_is_one():
    assert "The tests need `SETTINGS=it's $HOME`, `PYTHONPATH=src`." in text_of(
        list(install_commands(LOCK, "lock.txt"))
    )
    assert "The tests need" not in text_of(["export PIP_CONSTRAINT=constraints.txt"])
