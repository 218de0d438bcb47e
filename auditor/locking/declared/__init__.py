"""What a project declares for its tests, found by reading its files and never running them."""

from auditor.locking.declared.choosing import discover
from auditor.locking.declared.declarations import Declarations, provider_of
from auditor.locking.declared.metadata import static_metadata

__all__ = ["Declarations", "discover", "provider_of", "static_metadata"]
