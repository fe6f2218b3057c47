"""The dissertation's own figures, for the data sets that it used."""

import tomllib
from importlib.resources import files
from itertools import product
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from sturdyrules.study.report.results import Results

CREDIT = "“A Clustering Rule Based Approach for Classification Problems” (Williams 2010)"
LEVELS, KS = range(5), range(1, 16, 2)
MASKS = ("per_row", "columns")  # its text can be read either way


def find(results: Results, dataset: str) -> dict[str, Any] | None:
    """Give the published figures if this is one of the five, masked in the dissertation's way."""
    facts, sources = results.facts[dataset], results.config["datasets"][dataset]["source"]
    shape = [facts["rows"], facts["attributes"], len(facts["classes"])]
    if results.config["masks"][results.first_mask(dataset)]["kind"] not in MASKS:
        return None
    names = {name.casefold() for name in (dataset, *(PurePath(s).stem for s in sources))}
    known = tomllib.loads(files(__package__).joinpath("published.toml").read_text("utf-8"))
    return next((f for name, f in known.items() if name in names and f["shape"] == shape), None)


def grid(figures: dict[str, Any]) -> pd.DataFrame:
    """Lay a data set's figures out with a row for each level and k."""
    columns = {
        **{name: np.ravel(figures[name]) / 100 for name in ("ordered", "unordered")},
        "unclassified": np.ravel(figures["unclassified"]),
        **{name: figures[name] * len(LEVELS) for name in ("n_rules", "mean_rule_length")},
    }
    return pd.DataFrame(product(LEVELS, KS), columns=["missing", "k"]).assign(**columns)
