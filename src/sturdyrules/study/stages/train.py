"""Learn one set of PRISM rules in each of k clusters."""

import numpy as np

from sturdyrules.errors import InputError
from sturdyrules.learners.prism.clustering import cut
from sturdyrules.learners.prism.covering import rules_by_cluster
from sturdyrules.study.storage import read_examples, read_json, write_lines
from sturdyrules.tables.binning import Binning


def run(train: str, bins: str, hierarchy: str, rule_sets: str, k: int) -> None:
    examples, binning = read_examples(train), read_json(bins, Binning)
    with np.load(hierarchy) as tree:
        clusters = cut(tree["clusters"], tree["parents"], k)
    if clusters.max() + 1 < k:
        raise InputError(
            f"k is {k}, but only {clusters.max() + 1} training rows differ once binned"
        )
    codes = binning.codes(examples)
    write_lines(rule_sets, rules_by_cluster(binning, codes, examples.labels, clusters))
