"""Mask values in the test rows. Every model is scored on this one file."""

from dataclasses import replace
from typing import Any

import numpy as np

from sturdyrules.evaluation.masks import masked_cells
from sturdyrules.study.storage import read_examples, read_sample, write_sample


def run(train: str, test: str, masked: str, seed: str, level: float, **mask: Any) -> None:
    sample = read_sample(test)
    rng = np.random.default_rng([1, *map(int, seed.split("."))])  # apart from the split's draws
    cells = masked_cells(read_examples(train), sample.examples, level=level, rng=rng, **mask)
    write_sample(masked, replace(sample, examples=sample.examples.hide(cells)))
