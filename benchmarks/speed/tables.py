"""The tables that the speed benchmark runs on."""

import numpy as np
import pandas as pd

from sturdyrules import read_table
from sturdyrules.study.home import bundled_tables

Labelled = tuple[pd.DataFrame, pd.Series]
GENERATED_ROWS = 10_000


def labelled(name: str) -> Labelled:
    """Generate "numbers" or "categories", or read a bundled table or a file. Its class is last."""
    if name in ("numbers", "categories"):
        return generate(GENERATED_ROWS, 20, categorical=name == "categories")
    X = read_table(bundled_tables().get(name, name))
    y = X.pop(X.columns[-1]).astype(str)
    return X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category")), y


def generate(n_rows: int, n_columns: int, categorical: bool = False) -> Labelled:
    """Columns are noisy views of five hidden factors, which set the class in 95% of rows."""
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(5, n_rows))
    labels = np.where(factors[0] * factors[1] > 0.5, 2, factors[2] + factors[3] > 0)
    labels = np.where(rng.random(n_rows) < 0.05, rng.integers(0, 3, n_rows), labels)
    columns = {}
    for i in range(n_columns):
        values = (factors[i % 5] + rng.normal(scale=0.4, size=n_rows)).round(3)
        if categorical:
            values = pd.Categorical.from_codes(np.digitize(values, [-1, 0, 1]), list("abcd"))
        columns[f"x{i}"] = values
    return pd.DataFrame(columns, copy=False), pd.Series(np.array(list("PQR"))[labels], name="class")


def mixed(n_rows: int) -> pd.DataFrame:
    """Make five columns each of decimals, whole numbers and words, with 5% of the cells empty."""
    rng = np.random.default_rng(0)
    words = np.array(["north", "south", "east", "west", "not recorded here", "abroad"])
    columns = {}
    for i in range(5):
        columns[f"decimal{i}"] = rng.normal(100, 15, n_rows).round(2)
        columns[f"whole{i}"] = pd.array(rng.integers(0, 500, n_rows), "Int64")
        columns[f"word{i}"] = rng.choice(words, n_rows)
    return pd.DataFrame(columns).mask(rng.random((n_rows, len(columns))) < 0.05)


def complete_categories(X: pd.DataFrame) -> pd.DataFrame:
    """Bin numbers by standard deviation and make "missing" a value, as Weka's Prism needs."""
    numbers = X.select_dtypes("number")
    binned = X.assign(**((numbers - numbers.min()) // numbers.std()))
    return binned.astype(object).fillna("missing").map("v{}".format).astype("category")
