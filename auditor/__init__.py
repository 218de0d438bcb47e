"""Audit the cases of a code-repair benchmark.

The public interface is the `auditor` command and its JSON. `__version__` is the only public Python name.
"""

__version__ = "0.1.0"
__all__ = ["__version__"]
