import csv
import io
import json
import shlex
import shutil
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright
from rich.console import Console

from auditor.cli import cli
from auditor.model.case import Environment
from auditor.model.decay import Share
from auditor.model.project import Declared
from auditor.model.record import LockNote
from auditor.reports.as_json import to_json
from auditor.reports.html import html
from auditor.reports.junit import junit
from auditor.reports.markdown import markdown
from auditor.reports.next_steps import next_commands
from auditor.reports.terminal import Screen
from auditor.reports.tsv import tsv
from tests.support import results
from tests.support.locks import DAY

VISIBLE = "=1+1 </template><img src=x onerror=alert(1)> [red]x[/red] [a](b) **c** `d` | ]]>"
HOSTILE = f"{VISIBLE}\x1b[2J\x00\t\n# e"
pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture
def run(tmp_path):
    (tmp_path / "a.log").write_text(f"the line before\n{HOSTILE}\n")
    return results.run(tmp_path, [results.case("one", HOSTILE)], HOSTILE)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


def opened(browser, text):
    page = browser.new_page(offline=True)
    page.set_content(text, timeout=0)
    return page


def lock_summary(folder, requirements, everything=False):
    lock = LockNote("lock", True, "uv", DAY, "3.11", tuple(requirements))
    run = results.run(folder, [replace(results.case("one", "text"), lock=lock)])
    console = Console(file=io.StringIO(), width=400)
    Screen(console, replace(run, run=replace(run.run, command="lock")), everything=everything).show()
    return console.file.getvalue()


@pytest.mark.parametrize("everything", [True, False])
def test_a_long_list_of_requirements_is_counted_unless_all_are_asked_for(tmp_path, everything):
    frozen = [Declared(f"lib{number}==1", "the harness") for number in range(30)]
    shown = lock_summary(tmp_path, [*frozen, Declared("helper", "tox.ini")], everything)
    assert ("lib29==1" in shown, "30 requirements" in shown) == (everything, not everything)
    assert "helper" in shown


def test_a_package_that_one_place_both_names_and_pins_is_listed_once(tmp_path):
    asked = [Declared(line, "the harness") for line in ("Some_Lib", "some-lib==1", "some-lib[x]", "other")]
    shown = lock_summary(tmp_path, asked).split()
    assert [item.requirement in shown for item in asked] == [False, True, True, True]


@pytest.mark.parametrize("terminal", [True, False])
def test_text_stays_text_in_a_terminal(run, terminal):
    console = Console(file=io.StringIO(), force_terminal=terminal, width=400)
    Screen(console, run, everything=True).show()
    assert rf"{VISIBLE}\x1b[2J\x00" in console.file.getvalue()
    assert "\x1b[2J" not in console.file.getvalue()


def test_text_stays_text_in_markdown(run):
    tokens = MarkdownIt().enable("table").parse(markdown(run))
    inline = [child for token in tokens for child in token.children or ()]
    assert not {token.type for token in (*tokens, *inline)} & {
        "html_block",
        "html_inline",
        "link_open",
        "image",
    }
    assert [token.tag for token in tokens if token.type == "heading_open"] == ["h1", "h2"]
    assert sum(VISIBLE in token.content for token in inline) >= 8
    assert "\x1b" not in markdown(run)


def test_text_stays_text_in_junit_json_and_tsv(run):
    root = ElementTree.fromstring(junit(run))
    assert (root.get("tests"), root.get("failures"), root.get("errors")) == ("3", "1", "1")
    assert VISIBLE in root.find(".//failure").text
    (case,) = json.loads(to_json(run))["cases"]
    assert case["project"] == HOSTILE
    assert case["environments"]["published"]["cause"]["evidence"]["log"] == f"{run.folder}/a.log"
    (row,) = csv.DictReader(io.StringIO(tsv(run)), delimiter="\t")
    assert (row["cve_id"], row["status"], row["func_vuln_rc"]) == ("one", "UNEXPECTED", "-1")
    assert row["fv_pfes"].startswith(f"'{VISIBLE}")


def test_text_stays_text_in_a_browser_and_evidence_has_its_context(browser, run):
    page = opened(browser, html(run))
    page.get_by_role("button", name="one").press("Enter")
    assert page.locator("img, a").count() == 0
    assert page.locator("mark").inner_text().startswith(f"> {VISIBLE}")
    assert "the line before" in page.locator("pre").first.inner_text()
    assert page.locator("p.copy code").first.inner_text() == "lib<2"


def test_two_thousand_cases_and_a_year_can_be_filtered_and_sorted_by_keyboard(browser, tmp_path):
    cases = [
        results.case(f"case-{number}", f"project{number % 7}", broken=number % 100 == 0)
        for number in range(2000)
    ]
    year = [Share(str(date(2025, 1, 1) + timedelta(day)), 2000, 2000 - day, 2000) for day in range(365)]
    page = opened(browser, html(results.run(tmp_path, cases), year))
    assert len(page.locator("polyline.watched").get_attribute("points").split()) == 365
    page.keyboard.press("Tab")
    page.keyboard.type("project3")
    assert page.locator("#shown").inner_text() == "286 of 2000 shown"
    page.keyboard.press("Tab")
    page.keyboard.type("decayed")
    for key in ("Tab", "Enter", "Enter"):
        page.keyboard.press(key)
    assert page.locator("tbody:not([hidden]) th").all_inner_texts() == ["case-1900", "case-1200", "case-500"]


def test_the_next_commands_parse_and_meet_the_same_locks_and_dates(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = results.run(
        tmp_path / "my out" / "runs" / "run", [replace(results.case("one", ""), bisection=None)]
    )
    given = {
        "lockfiles": str(tmp_path / "locks"),
        "as_of": str(DAY),
        "today": str(DAY),
        "allow_network": "True",
    }
    run = replace(run, run=replace(run.run, options=given))
    commands = [shlex.split(command) for command, _ in next_commands(run, run.cases[0])]
    assert [words[1] for words in commands] == ["bisect", "lock", "strength"]
    for _, name, *arguments in commands:
        flags = cli.commands[name].make_context(name, arguments).params
        assert (flags["out"], flags["lockfiles"]) == (Path("my out"), Path("locks"))
        assert (flags["as_of"], flags.get("today", DAY), flags["allow_network"]) == (DAY, DAY, True)


@pytest.mark.parametrize(("has_source_trees", "suggested"), [(True, "shell"), (False, "report")])
def test_a_shell_is_suggested_only_for_a_case_that_can_open_one(tmp_path, has_source_trees, suggested):
    failing = {Environment.LOCKED: results.verdict("text", works=False)}
    case = replace(results.case("a", "text"), environments=failing, has_source_trees=has_source_trees)
    commands = next_commands(results.run(tmp_path, [case]), case)
    assert [shlex.split(command)[1] for command, _ in commands] == [suggested]
