"""Putting a case before an agent, and judging what comes back."""
