"""`auditor report` joins stored runs, and writes tables that a paper can use."""

import csv
import io
import shutil
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

from auditor.model.case import Environment
from auditor.model.provenance import CaseProvenance
from auditor.model.verdict import CaseError, Manifest
from auditor.store.runs import Run
from tests.support import command, results
from tests.support.locks import DAY


def case(name, locked="usable", commit="a" * 40, hours=None, **changes):
    ended = None if hours is None else DAY + timedelta(hours=hours)
    found = results.graded(name, published="unusable", **({"locked": locked} if locked else {}))
    return replace(
        found, provenance=CaseProvenance(commit, "b" * 40, f"digest-{name}", ended, 1.5), **changes
    )


@pytest.fixture
def store(tmp_path):
    def stored(hour, *cases, out=".auditor"):
        names = tuple(each.id for each in cases)
        manifest = Manifest(f"run-{hour}", "audit", "0.1.0", DAY + timedelta(hours=hour), names)
        run = Run.write(tmp_path / out / "runs" / manifest.run_id, manifest)
        for each in cases:
            run.save(each)
        run.finish()
        return run.folder

    return stored


@pytest.fixture
def report(tmp_path):
    return lambda *arguments: command.run(tmp_path, "report", *arguments)


def rows_of(done):
    return {row["id"]: row for row in csv.DictReader(io.StringIO(done.out))}


def test_the_latest_result_of_each_case_counts_whatever_the_order(store, report):
    early = store(1, case("mended", "unusable"), case("broke"), case("kept"), case("weak", "weak"))
    late = store(2, case("mended"), case("broke", "unusable"), out="elsewhere")
    for order in ((early, late), (late, "run-1", early)):
        done = report(*order, "--format", "ids")
        assert (done.code, done.out, done.err) == (0, "kept\nmended\n", "")
    assert report(early, late, "--format", "ids", "--env", "published").out == ""
    rows = rows_of(report(early, late, "--format", "csv"))
    assert {name: (row["category"], row["locked"], row["run_id"]) for name, row in rows.items()} == {
        "broke": ("not_working", "unusable", "run-2"),
        "kept": ("usable_when_locked", "usable", "run-1"),
        "mended": ("usable_when_locked", "usable", "run-2"),
        "weak": ("weak", "weak", "run-1"),
    }


def test_a_list_from_the_latest_of_several_runs_says_which_run_it_is(store, report):
    store(1, case("one"), case("two"))
    assert report("--format", "ids").err == ""
    store(2, case("two"))
    done = report("--format", "ids")
    assert (done.code, done.out) == (0, "two\n")
    assert "run-2, which is `audit` of 1 case" in " ".join(done.err.split())
    assert report("run-2", "--format", "ids").err == ""


def test_a_case_that_was_resumed_after_a_later_run_is_the_latest(store, report):
    runs = store(1, case("one", hours=5)), store(2, case("one", "unusable", hours=3))
    assert report(*runs, "--format", "ids").out == "one\n"


def test_each_joined_case_points_to_its_own_runs_logs_and_locks(store, report):
    early, late = store(1, case("one")), store(2, case("two"), out="elsewhere")
    cases = report(early, late, "--json").json["cases"]
    logs = [each["environments"]["published"]["cause"]["evidence"]["log"] for each in cases]
    assert logs == [str(early / "a.log"), str(late / "a.log")]
    shown = report(early, late).out
    assert ("lock one --export" in shown, "lock two --out elsewhere --export" in shown) == (True, True)


def test_an_error_takes_no_verdicts_place_and_is_never_passed_over_in_silence(store, report):
    errors = (CaseError(name, "The index is down.", 3) for name in ("one", "two"))
    runs = store(1, case("one"), case("unlocked", None)), store(2, *errors)
    done = report(*runs, "--format", "ids")
    assert done.out == "one\n"
    assert "one got no verdict in run run-2" in done.err
    assert "two has no row. The index is down." in done.err
    assert "1 case with no result in `locked`: unlocked" in done.err
    row = rows_of(report(*runs, "--format", "csv"))["two"]
    assert (row["category"], row["locked"], row["error"]) == ("no_verdict", "", "The index is down.")


def test_an_id_that_two_harnesses_share_is_listed_only_if_both_are_usable(store, report):
    runs = (
        store(1, case("one", "weak"), case("two")),
        store(2, *(case(n, harness="native") for n in ("one", "two"))),
    )
    assert report(*runs, "--format", "ids").out == "two\n"
    assert len(report(*runs, "--json").json["cases"]) == 4


def test_a_result_names_a_commit_only_if_all_its_cases_share_it(store, report):
    whole = report(store(1, case("two"), case("one")), "--json").json["provenance"]
    parts = store(2, case("one")), store(3, case("two"))
    assert report(*parts, "--json").json["provenance"] == whole
    assert (whole["auditor_commit"], whole["harness_commit"]) == ("a" * 40, "b" * 40)
    other = store(4, case("three", commit="c" * 40))
    mixed = report(*parts, other, "--json").json["provenance"]
    assert (mixed["auditor_commit"], mixed["harness_commit"]) == (None, "b" * 40)
    assert mixed["cases_digest"] not in (None, whole["cases_digest"])
    assert "Run by several commits of the auditor" in report(*parts, other).out


@pytest.mark.parametrize("form", ["terminal", "markdown", "junit", "html", "tsv", "ids", "csv", "latex"])
def test_runs_of_the_first_release_join_with_todays_in_every_format(tmp_path, store, report, form):
    old = shutil.copytree(Path(__file__).parents[1] / "store" / "format-1", tmp_path / "old")
    not_run = case("no-image", environments={}, night=None, not_run={Environment.PUBLISHED: "No image."})
    done = report(*old.glob("runs/*"), store(1, case("today"), not_run), "--format", form)
    assert done.code == 0
    assert "today" in done.out
    assert "GHSA-test" in done.out + done.err


def test_a_wrong_run_or_a_flag_that_would_do_nothing_is_refused(store, report):
    done = report(store(1, case("one")), "run-9", "--format", "ids")
    assert (done.code, done.out, "No run matches 'run-9'" in done.err) == (2, "", True)
    done = report("--format", "csv", "--env", "published")
    assert (done.code, "--env goes with --format ids" in done.err) == (2, True)
