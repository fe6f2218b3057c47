"""Which of two classes is taken for the positive one."""

import numpy as np
import pytest

from sturdyrules.evaluation.positive import default_positive
from sturdyrules.models.costs import make_costs
from sturdyrules.tables.schema import Target


@pytest.mark.parametrize(
    "classes",
    [(0, 1), (-1, 1), ("No", "Yes"), ("no disease", "disease"), ("benign", "malignant")],
)
def test_the_names_decide_even_if_the_outcome_is_common(classes):
    assert default_positive(Target("y", classes), np.array([10, 90])) == 1


@pytest.mark.parametrize("classes", [(1, 2), ("north", "south")])
def test_other_names_leave_it_to_the_costs_and_then_to_the_counts(classes):
    target, counts = Target("y", classes), np.array([70, 30])
    assert default_positive(target, counts) == 1
    assert default_positive(target, counts[::-1]) == 0
    costs = make_costs(target, {classes[0]: {classes[1]: 5}}, None)
    assert default_positive(target, counts, costs) == 0
