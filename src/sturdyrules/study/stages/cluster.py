"""Build the hierarchy of clusters that every k up to its depth is cut from."""

import numpy as np

from sturdyrules.files import atomic
from sturdyrules.learners.prism.clustering import Metric, divide
from sturdyrules.study.storage import read_examples, read_json
from sturdyrules.tables.binning import Binning


def run(train: str, bins: str, hierarchy: str, depth: int, metric: Metric) -> None:
    clusters, parents = divide(read_json(bins, Binning).codes(read_examples(train)), depth, metric)
    with atomic(hierarchy) as scratch:
        np.savez(scratch, clusters=clusters, parents=parents)
