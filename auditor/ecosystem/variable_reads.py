"""Find the environment variables that Python source code reads by name."""

import re

_READ = re.compile(
    rb"""(?:environ(?:\.get\(|\[)|getenv\()\s*["'](\w+)["']|["'](\w+)["'] (?:not )?in (?:os\.)?environ"""
)


def variables_read(source: bytes) -> list[str]:
    """Return the names that the source looks up in `os.environ` or with `getenv`, each once."""
    return list(dict.fromkeys((first or second).decode() for first, second in _READ.findall(source)))
