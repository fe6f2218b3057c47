"""Reproductions of the papers' published tables."""
