import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def clinic():
    """A small table with every kind of column, a few gaps, and three learnable classes."""
    rng = np.random.default_rng(0)
    n = 400
    level = rng.normal(size=n)
    colour = rng.choice(["red", "green", "blue"], n)
    X = pd.DataFrame(
        {
            "level": level.round(2),
            "echo": (level + rng.normal(scale=0.3, size=n)).round(2),
            "colour": colour,
            "ward": pd.Categorical(rng.choice(["west", "east"], n), ["west", "east", "unused"]),
            "smoker": pd.array(rng.random(n) < 0.3, "boolean"),
            "visits": pd.array(rng.integers(0, 6, n), "Int64"),
        }
    )
    y = np.where(level > 0.5, "high", np.where(colour == "red", "flushed", "well"))
    return X.mask(rng.random(X.shape) < 0.03), pd.Series(y, name="state")
