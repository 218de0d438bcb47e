"""The table of repairs. Each repair is one module here, which holds both its trigger and its change."""

from collections.abc import Iterator
from dataclasses import replace

from auditor.model.lock import Recipe
from auditor.repair.candidate import Candidate
from auditor.repair.repairs import (
    ascii_locale,
    ci_setup,
    ci_variable,
    clock,
    editable_install,
    exclusions,
    generator_tests,
    import_hook,
    listed_files,
    loose_requirements,
    main_index,
    missing_packages,
    old_archives,
    plugins_off,
    pure_python,
    python_path,
    quarantine,
    scm_version,
    services,
    submodules,
    system_packages,
    variables,
)
from auditor.repair.repairs.interface import Occasion, RecipeChange, Repair, RepairContext

# The first that has something to propose is tried. One that keeps tests running comes before one that does not.
REPAIRS = (
    Repair(Occasion.INSTALL_FAILS, main_index.propose),
    Repair(Occasion.INSTALL_FAILS, old_archives.propose),
    Repair(Occasion.INSTALL_FAILS, system_packages.propose, lasting=("system_packages",)),
    Repair(Occasion.INSTALL_FAILS, editable_install.propose),
    Repair(Occasion.INSTALL_FAILS, scm_version.propose, lasting=("build_variables",)),
    Repair(Occasion.INSTALL_FAILS, submodules.propose, lasting=("preparation",)),
    Repair(Occasion.INSTALL_FAILS, ci_setup.for_what_lacks),
    Repair(Occasion.INSTALL_FAILS, loose_requirements.for_harness_pins),
    Repair(Occasion.TESTS_FAIL, listed_files.drop_failing, lasting=("dropped_files", "data_files")),
    Repair(Occasion.TESTS_FAIL, python_path.propose),
    Repair(Occasion.TESTS_FAIL, generator_tests.propose),
    Repair(Occasion.TESTS_FAIL, plugins_off.propose),
    Repair(Occasion.TESTS_FAIL, missing_packages.propose),
    Repair(Occasion.TESTS_FAIL, ci_variable.after_failure),
    Repair(Occasion.TESTS_FAIL, variables.git_identity, lasting=("test_variables",)),
    Repair(Occasion.TESTS_FAIL, services.propose, lasting=("services",)),
    Repair(Occasion.TESTS_FAIL, system_packages.propose),
    Repair(Occasion.TESTS_FAIL, variables.from_ci),
    Repair(Occasion.TESTS_FAIL, services.add_accounts),
    Repair(Occasion.TESTS_FAIL, scm_version.propose),
    Repair(Occasion.TESTS_FAIL, submodules.propose),
    Repair(Occasion.TESTS_FAIL, ci_setup.for_what_lacks, lasting=("setup_steps",)),
    Repair(Occasion.TESTS_FAIL, clock.after_expiry, lasting=("clock",)),
    Repair(Occasion.TESTS_FAIL, ci_variable.after_timeout),
    Repair(Occasion.TESTS_FAIL, ascii_locale.propose),
    Repair(Occasion.TESTS_FAIL, import_hook.propose),
    Repair(Occasion.TESTS_FAIL, exclusions.propose),
    Repair(Occasion.TESTS_FAIL, listed_files.drop_suspected),
    Repair(Occasion.VERSIONS_MAKE_NO_DIFFERENCE, ci_setup.propose),
    Repair(Occasion.VERSIONS_MAKE_NO_DIFFERENCE, pure_python.propose),
    Repair(Occasion.VERSIONS_MAKE_NO_DIFFERENCE, clock.propose),
    Repair(Occasion.VERSIONS_EXHAUSTED, loose_requirements.propose),
    Repair(Occasion.NOTHING_ELSE_HELPS, quarantine.propose),
    Repair(Occasion.WORKS, missing_packages.for_inferred_suite),
    Repair(Occasion.WORKS, ci_variable.as_precaution),
)


def proposals(occasion: Occasion, candidate: Candidate, context: RepairContext) -> Iterator[RecipeChange]:
    """Yield what the repairs for an occasion propose, in the order of the table."""
    for repair in REPAIRS:
        if repair.occasion is occasion:
            yield from repair.propose(candidate, context)


def with_lasting_repairs(new: Recipe, old: Recipe) -> Recipe:
    """Return the first recipe for another Python, with those repairs of the old one that still hold."""
    return replace(new, **{name: getattr(old, name) for repair in REPAIRS for name in repair.lasting})
