"""Hold the result of discovery, and find the requirement in it that provides a module."""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field

from packaging.utils import canonicalize_name

from auditor.declared.ci_setup import CiSetup
from auditor.judging.distributions import PYTHON_TOOLS, known_distribution, known_modules
from auditor.model.project import Declared

_BUILD_FLAVOUR = re.compile(r"-(binary|headless|simd|cpu|nightly)$")
# Each installs the same module as the table's distribution, so the two must not be chosen together.
_STANDS_IN_FOR = {
    "brotlipy": "brotli",
    "fpdf": "fpdf2",
    "opencv-contrib-python": "opencv-python",
    "pycrypto": "pycryptodome",
    "psycopg2cffi-compat": "psycopg2",
}
_DECORATION = re.compile(r"^(python-|py-?)|-?(python|py)$")


@dataclass(frozen=True)
class Declarations:
    """What a project declares: `chosen` serves the tests, and `spare` is all the rest, best source first."""

    chosen: tuple[Declared, ...] = ()
    spare: tuple[Declared, ...] = ()
    preferred: Mapping[str, str] = field(default_factory=dict)
    preferred_origin: str | None = None
    variables: Mapping[str, str] = field(default_factory=dict)
    indexes: tuple[str, ...] = ()
    pythons: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    ci: CiSetup = field(default_factory=CiSetup)
    # The words of `addopts` in pytest's configuration.
    addopts: tuple[str, ...] = ()


def provides(distribution: str, module: str) -> bool:
    """Return whether a declared distribution, judged by its name, provides a module."""
    name = _BUILD_FLAVOUR.sub("", canonicalize_name(distribution))
    name = _STANDS_IN_FOR.get(name, name)
    parts = module.split(".")
    spellings = {canonicalize_name("-".join(parts[: length + 1])) for length in range(len(parts))}
    if name in spellings:
        return True
    if known := known_distribution(module):
        return name == _BUILD_FLAVOUR.sub("", canonicalize_name(known))
    if parts[0] in sys.stdlib_module_names or known_modules(name):
        return False
    return _DECORATION.sub("", name) in spellings or name.replace("-", "") == parts[0].lower()


def provider_of(declarations: Declarations, name: str) -> Declared | None:
    """Return the declared requirement for a missing module, tool or distribution, else a well-known one."""
    everything = (*declarations.chosen, *declarations.spare)
    found = [each for each in everything if each.name == canonicalize_name(name)]
    found += [each for each in everything if provides(each.name, name)]
    if found:
        return found[0]
    known = known_distribution(name) or next(map(known_distribution, known_modules(name)), None)
    known = name if name in PYTHON_TOOLS else known
    return Declared(known, f"the table of well-known distributions, for {name}", True) if known else None
