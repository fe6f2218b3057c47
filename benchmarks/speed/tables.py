"""The tables that the benchmark runs on."""

import numpy as np
import pandas as pd

from sturdyrules import read_table
from sturdyrules.study.home import bundled_tables

SHAPES = {  # columns, and whether they are categories
    "narrow-numeric": (10, False),
    "narrow-categorical": (10, True),
    "wide-numeric": (100, False),
    "wide-categorical": (100, True),
}


def make_table(name: str, n_rows: int) -> tuple[pd.DataFrame, "pd.Series[str]"]:
    """Generate a shape, or read a bundled table or a file whose last column is the class."""
    if name in SHAPES:
        return generate(n_rows, *SHAPES[name])
    X = read_table(bundled_tables().get(name, name))
    y = X.pop(X.columns[-1]).astype(str)
    return X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category")), y


def generate(
    n_rows: int, n_columns: int, categorical: bool
) -> tuple[pd.DataFrame, "pd.Series[str]"]:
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
