"""The local runtime: the same steps in throwaway folders, inside bubblewrap where that works."""

from auditor.runtimes.local.runtime import LocalRuntime

__all__ = ["LocalRuntime"]
