"""Hide values in the test rows. Every model is scored on this one file."""

from typing import Any

import numpy as np

from sturdyrules.evaluation.masks import hidden_cells
from sturdyrules.study.storage import read_examples, write_examples


def run(train: str, test: str, masked: str, seed: str, level: float, **mask: Any) -> None:
    rows = read_examples(test)
    rng = np.random.default_rng([1, *map(int, seed.split("."))])  # apart from the split's draws
    cells = hidden_cells(read_examples(train), rows, level=level, rng=rng, **mask)
    write_examples(masked, rows.hide(cells))
