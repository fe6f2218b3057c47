"""Counts of the missing and the unexpected cells, from which a model words its warnings."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class InputTally:
    """Added to by each batch of rows that is encoded. The counts are by column name."""

    n_rows: int = 0
    absent: list[str] = field(default_factory=list)  # used by the model, but not in the input
    blank: Counter[str] = field(default_factory=Counter)
    unseen: Counter[str] = field(default_factory=Counter)  # categories that training lacked
    units: dict[str, str] = field(default_factory=dict)  # that the input's numbers were written in
    decimal: str | None = None  # the mark that they were read with, if that is known
    examples: dict[str, str] = field(default_factory=dict)  # the first of each column's unseen
    # A number far from those in training, and the least and the greatest of those.
    far: dict[str, tuple[float, float, float]] = field(default_factory=dict)
    shared: dict[str, list[str]] = field(default_factory=dict)  # 04 and 4, if given the number 4
    with_words: set[str] = field(default_factory=set)  # that have a category such as NA or ?
