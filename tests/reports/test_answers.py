"""Every report opens with a plain answer, counts the categories apart, and explains its terms."""

import io
from dataclasses import replace

import pytest
from rich.console import Console

from auditor.judging.categories import category_of
from auditor.model.case import Environment
from auditor.model.cause import Cause, CauseKind
from auditor.model.findings import REMEDIES, finding
from auditor.model.strength import Strength
from auditor.model.verdict import Diagnosis, Flip, FlipKind, Oracle, Status
from auditor.reports.answers import answer, caveats
from auditor.reports.html import html
from auditor.reports.legend import legend
from auditor.reports.markdown import markdown
from auditor.reports.terminal import Screen
from tests.support import results
from tests.support.results import graded


def shown(run):
    console = Console(file=io.StringIO(), width=200)
    Screen(console, run).show()
    return console.file.getvalue()


@pytest.mark.parametrize(
    ("oracles", "category", "said"),
    [
        ({"published": "usable", "locked": "usable"}, "works_as_published", "works as published"),
        (
            {"published": "unusable", "locked": "usable"},
            "usable_when_locked",
            "does not suit the project (lib)",
        ),
        ({"published": "weak", "locked": "usable"}, "usable_when_locked", "As published it is weak."),
        ({"locked": "usable"}, "usable_when_locked", "can grade a patch when locked."),
        ({"published": "weak", "locked": "weak"}, "weak", "may misjudge a patch. It leaves a test out."),
        ({"published": "weak", "locked": "weak"}, "weak", REMEDIES["quarantined_tests"]),
        ({"published": "weak", "locked": "weak"}, "weak", "works as published, but it is weak"),
        ({"published": "unusable", "locked": "weak"}, "weak", "works in `locked`, but it is weak"),
        ({"published": "unusable", "dated": "usable"}, "usable_after_another_change", "patch in `dated`."),
        ({"published": "unusable", "locked": "unusable"}, "not_working", "cannot grade a patch. In `locked`"),
        ({}, "not_run", "could not be run here"),
    ],
)
def test_each_case_has_one_category_and_an_answer_to_match(oracles, category, said):
    case = graded("one", **oracles)
    assert category_of(case) == category
    assert said in answer(case)


def test_tests_that_the_harnesss_grader_misreads_do_not_work_as_published():
    case = replace(graded("one", published="usable"), diagnosis=Diagnosis.MISCONFIGURED)
    assert category_of(case) == "usable_after_another_change"
    assert "grader misreads" in answer(case)


def test_a_weakness_of_the_lock_is_not_said_of_the_published_environment():
    case = graded("one", published="weak", locked="weak")
    other = replace(case.environments[Environment.PUBLISHED], findings=(finding("empty_suite", "No suite."),))
    said = answer(replace(case, environments={**case.environments, Environment.PUBLISHED: other}))
    assert "works in `locked`, but it is weak: its tests may misjudge a patch. It leaves a test out." in said
    assert "As published it is weak. No suite." in said


def test_diagnoses_are_counted_in_words_and_in_a_fixed_order(tmp_path):
    kinds = (Diagnosis.MISCONFIGURED_AND_DECAYED, Diagnosis.MISCONFIGURED_AND_DECAYED, Diagnosis.HEALTHY)
    cases = [
        replace(graded(f"case{place}", locked="usable"), diagnosis=kind) for place, kind in enumerate(kinds)
    ]
    assert "By diagnosis: 1 healthy, 2 misconfigured and decayed." in markdown(results.run(tmp_path, cases))


def test_every_headline_counts_a_weak_case_apart(tmp_path):
    cases = [graded(oracle, published="unusable", locked=oracle) for oracle in Oracle]
    run = results.run(tmp_path, [*cases, graded("fine", published="usable")], "Unreadable.")
    headline = (
        "5 cases: 1 works as published, 1 usable when locked, 1 weak, 1 not working, 1 with no verdict."
    )
    assert shown(run).splitlines()[0] == headline
    assert f"**{headline}**" in markdown(run)
    assert f"<h1>{headline}</h1>" in html(run)


def test_a_headline_says_which_environments_it_knows_nothing_of(tmp_path):
    run = results.run(tmp_path, [graded("one", locked="usable"), graded("two", published="unusable")])
    assert [caveat.split(",")[0] for caveat in caveats(run)] == [
        "`published` was not run for 1 case",
        "`locked` was not run for 1 case",
    ]


def test_the_answer_and_the_next_step_come_before_the_table_and_the_legend_after_it(tmp_path):
    text = shown(results.run(tmp_path, [graded("one", published="unusable", locked="usable")]))
    parts = ("This case can grade a patch when locked.", "auditor lock one", "UNEXPECTED", "Legend")
    assert sorted(parts, key=text.index) == list(parts)
    assert "INFRA_BROKEN" not in text


def test_the_legend_can_explain_every_term(tmp_path):
    plain, flips = graded("one", locked="usable"), tuple(Flip("test", kind) for kind in FlipKind)
    causes = tuple(Cause(kind) for kind in CauseKind if kind is not CauseKind.NONE)
    verdict = replace(plain.environments[Environment.LOCKED], flips=flips, causes=causes)
    verdicts = [replace(verdict, status=status, oracle=oracle) for status in Status for oracle in Oracle]
    cases = [replace(plain, environments=dict.fromkeys(Environment, each)) for each in verdicts]
    cases += [replace(plain, diagnosis=diagnosis) for diagnosis in Diagnosis]
    terms = {term for _, term, _ in legend(results.run(tmp_path, cases))}
    assert {*Environment, *Status, *Oracle, *FlipKind, *Diagnosis, *CauseKind} - terms == {CauseKind.NONE}


def test_a_table_of_audited_and_measured_cases_keeps_diagnosis_and_strength_apart(tmp_path):
    measured = replace(graded("two", locked="usable"), diagnosis=None, strength=Strength(killed=3))
    run = results.run(tmp_path, [graded("one", published="unusable", locked="usable"), measured])
    lines = shown(run).splitlines()
    head, one, two = (
        next(line for line in lines if line.startswith(name)) for name in ("case", "one", "two")
    )
    assert (one.index("decayed"), two.index("3 killed")) == (head.index("diagnosis"), head.index("strength"))
    assert two.index("not run") == head.index("published")
    for text in (shown(run), markdown(run)):
        assert "By diagnosis: 1 decayed, 1 not diagnosed." in text
        assert "A mutant that no test notices." in text


@pytest.mark.parametrize(("oracle", "suggested"), [("usable", True), ("weak", False), ("unusable", False)])
def test_strength_is_suggested_for_a_usable_case(tmp_path, oracle, suggested):
    assert (
        "auditor strength one" in shown(results.run(tmp_path, [graded("one", locked=oracle)]))
    ) is suggested
