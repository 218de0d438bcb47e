"""The reviewed table of well-known distributions, by the module that each provides."""

_BY_MODULE = {"yaml": "PyYAML", "bs4": "beautifulsoup4", "PIL": "Pillow", "httpx": "httpx"}


def known_distribution(module: str) -> str | None:
    """The distribution behind a dotted module name, or None if the table does not list it."""
    parts = module.split(".")
    prefixes = (".".join(parts[:length]) for length in range(len(parts), 0, -1))
    return next((_BY_MODULE[prefix] for prefix in prefixes if prefix in _BY_MODULE), None)
