"""The steps for one case, the search for a lock, and judging a stored run."""
