"""Each kind of mask takes the cells, and the share of them, that the manual says."""

import numpy as np
import pandas as pd
import pytest

from sturdyrules.evaluation.masks import masked_cells
from sturdyrules.tables.frames import to_examples


@pytest.fixture
def mask():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(4000, 5)), columns=list("abcde"))
    X["e"] = rng.choice(["common", "rare"], 4000, p=[0.9, 0.1])
    rows = to_examples(X, X["c"] > 0)

    def mask(kind, level, **options):
        cells = masked_cells(rows, rows, kind, level, np.random.default_rng(1), **options)
        return X, pd.DataFrame(np.isnan(rows.hide(cells).values.T), columns=X.columns)

    return mask


def test_counted_masks_take_exactly_so_many(mask):
    two, three = mask("per_row", 2)[1], mask("per_row", 3)[1]
    assert (two.sum(axis=1) == 2).all()
    assert two.mean().between(0.37, 0.43).all()
    assert (three >= two).all(axis=None)
    assert sorted(mask("columns", 2)[1].mean()) == [0, 0, 0, 1, 1]
    assert mask("informative", 1)[1].mean().tolist() == [0, 0, 1, 0, 0]
    assert mask("named", 2, columns=["a", "e"])[1].mean().tolist() == [1, 0, 0, 0, 1]


def test_dependent_masks_follow_their_cause_and_keep_the_share(mask):
    assert mask("cells", 0.25)[1].mean().between(0.22, 0.28).all()
    X, missing = mask("by_value", 0.25)
    assert missing.mean().between(0.22, 0.28).all()
    assert missing["a"][X["a"] > 0].mean() > 2 * missing["a"][X["a"] < 0].mean()
    assert missing["e"][X["e"] == "rare"].mean() > 1.5 * missing["e"][X["e"] == "common"].mean()
    X, missing = mask("by_other", 0.25, depends_on="b")
    assert not missing["b"].any()
    assert missing["a"][X["b"] > 0].mean() > 2 * missing["a"][X["b"] < 0].mean()
