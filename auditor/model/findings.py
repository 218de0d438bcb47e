"""A finding is something that the auditor notices about a case. Each has a stable code and one remedy."""

from dataclasses import dataclass, replace

from auditor.model.text import without_security

REMEDIES = {
    # The case as the harness holds it.
    "overrides_not_applied": "Apply the harness's overrides, or audit with --apply-overrides.",
    "uncommitted_changes": "Commit them if they belong to the case; otherwise restore the checkout.",
    "wrong_checkout": "Check out the stated revision: the harness itself runs whatever is checked out.",
    "no_history": "Audit a workspace with its .git folders, so that leftovers can be told from the revision.",
    "incomplete_checkout": "Fetch the repository whole.",
    "identical_trees": "Point the case at the commit before the fix.",
    "override_failed": "Update the test override so that it applies to both trees.",
    "data_not_overlaid": "Ship the files as test overrides; `auditor lock --export` does.",
    "fix_patch_differs": "Make the patch and the commits agree; until then the harness may validate another fix.",
    "variables_withheld": "Give each a default in task.toml, as `${NAME:-value}`, if the task needs it.",
    "allowlist_narrowed": "If a script needs another of these hosts, audit a copy whose network mode is public.",
    "image_rebuilt": "Repeat the audit where the named image can be pulled: the two may have drifted apart.",
    "script_fails": "Read that log. The harness ignores the exit code, so it matters only if the reward falls short.",
    "fix_not_applied": "Have the checkout copy all that differs between the commits; `auditor lock --export` does.",
    "fix_partly_applied": "Have the checkout copy all that differs between the commits.",
    "not_compiled": "Add the file, if only an empty one; `auditor lock --export` does.",
    "python_ignored": "Run the harness's scripts with the stated Python first on the path.",
    "pass_rule_misreads": "Judge a command by its exit code, or make it name only tests that show the bug.",
    "suite_inferred": "To grade a patch, also run the project's other tests: a break elsewhere goes unnoticed.",
    # The oracle.
    "suite_tests_left_out": "Look at them if a patch could break what they test; none is required of it.",
    "thin_suite": "Find out why they fail. A patch that breaks what they test goes unnoticed.",
    "install_failed": "Run `auditor lock` to search for an environment that installs.",
    "no_results": "Read the log: the run ended before the tests had outcomes.",
    "fixed_side_fails": "Run `auditor lock` to search for an environment in which they pass.",
    "no_security_tests": "Add a test that fails without the fix.",
    "no_flip": "Add a test that fails on the vulnerable tree and passes on the fixed one.",
    "killed": "Raise --memory if the limit was the cause; a kill is never evidence of the bug.",
    "passes_before_fix": "Move these tests to the suite: a patch that changes nothing passes them.",
    "listed_otherwise": "List them as the log names them, or the harness's own parser takes them for absent.",
    "grader_misreads": "Make the listed ids, the test command and the log parser agree; no lock can.",
    "unexplained_exit": "Read the end of the log, and make the command exit with 0 when its tests pass.",
    "listed_tests_skipped": "Provide what the skip names, or take these tests off the list.",
    "xfails_after_fix": "List a test that really passes on the fixed tree.",
    "only_new_api": "Add a test of behaviour that uses only names the vulnerable tree has.",
    "flip_misses_fix": "Add a test that exercises what the fix changes.",
    "unstable_test_ids": "Give the parameters fixed values or `ids`, so that a test can be followed from run to run.",
    "harness_disagrees": "Read the harness's rule in the docs, and the log of the phase; the oracle itself works.",
    "new_tests_skipped": "Install what the skip names; `auditor lock` looks for it.",
    "empty_suite": "List tests that pass on the fixed tree, or a patch that breaks everything passes too.",
    "exit_code_only": "Run the tests with pytest or unittest, so that a skipped or missing test is noticed.",
    "harness_deselects": "Run `auditor lock`, which runs these tests and restores those that pass.",
    "harness_leaves_out": "Run `auditor lock`, which runs these tests and restores those that pass.",
    "quarantined_tests": "Find out why these tests fail. A patch that breaks what they test goes unnoticed.",
    "will_expire": "Renew the date or certificate that they depend on. Once they fail, `auditor lock` sets the clock.",
    "no_look_ahead": "Look ahead in Docker, with an image that has apt, or install libfaketime on this machine.",
    "shadowed": "Install the project from its tree after anything that depends on it.",
    "flaky_tests": "Fix or remove these tests; they are never counted as flips.",
    "unconfirmed_failure": "Audit with --repeat to see how often it happens.",
    "fails_only_in_company": "Look for a test that leaves state behind, or audit with --repeat.",
    "vulnerable_suite_fails": "Drop or fix these tests: a harness that asks for a clean baseline rejects the case.",
    "needs_unprivileged": "Run the harness as an ordinary user.",
    # The experiment.
    "stand_in_image": "Repeat the audit where the official image can be pulled before citing system-level causes.",
    "other_base_image": "Name a base image that exists for this Python before citing system-level causes.",
    "no_inventory": "Check that the project's interpreter starts after the install.",
    "not_run": "Repeat the audit with Docker, where the harness's own image can be pulled, loaded or built.",
    "local_runtime": "Repeat the audit with a Docker engine to use the harness's own image.",
    "network_open": "Audit with Docker or bubblewrap, which can cut the network.",
    "escaped_cutoff": "Make the install commands use the configured index alone.",
    "absent_then": "Check the package's history. If it is truly younger, give a later date with --as-of.",
    "before_python": "Give a later date with --as-of, or state a Python of that time.",
    "stale_lock": "Run `auditor lock` to replace it.",
    "no_lock": "Read the attempts in the result, and the logs of the closest environment.",
    "pins_changed": "Check that the case can do without these pins, and take them out of the harness.",
    "system_packages_changed": "If the case no longer works, look here first: Debian keeps no older versions.",
    "export_unproven": "Read the proof's logs. The lock itself is proven, and is kept.",
    "harness_rejects": "Fix the harness's rule or its baseline; the oracle itself works.",
    "deselects_more": "Rename the excluded test: --deselect takes every test whose id begins with its id.",
    "undated_source": "Pin it to a commit or a hash: a date cannot hold it still.",
}


@dataclass(frozen=True)
class Finding:
    code: str
    message: str
    remedy: str
    tests: tuple[str, ...] = ()


def about_a_bug(found: Finding) -> Finding:
    """Return a finding in words that suit an ordinary bug."""
    return replace(found, message=without_security(found.message), remedy=without_security(found.remedy))


def finding(code: str, message: str, tests: tuple[str, ...] = ()) -> Finding:
    return Finding(code, message, REMEDIES[code], tests)
