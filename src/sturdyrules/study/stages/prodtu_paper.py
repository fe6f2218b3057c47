"""Redo the ProDTU paper's table from the scores on each data set."""

from sturdyrules.study.papers.prodtu import collect as run

__all__ = ["run"]
