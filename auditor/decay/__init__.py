"""Decay: the release that broke a case, and what changed since last night."""
