"""Redo the M-CPAR paper's iris table."""

from sturdyrules.study.papers.mcpar import run

__all__ = ["run"]
