"""Redo the ProDTU paper's table from the scores on each data set."""

from sturdyrules.study.papers import prodtu

run = prodtu.collect
