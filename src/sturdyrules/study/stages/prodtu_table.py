"""Cross-validate ProDTU on one of its paper's tables."""

from sturdyrules.study.papers.prodtu import run

__all__ = ["run"]
