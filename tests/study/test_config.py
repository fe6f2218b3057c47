"""The keys of config.yaml: what they mean, and how a mistake in them is named."""

import json
import re
from pathlib import Path

import pytest
import yaml

from sturdyrules import InputError
from sturdyrules.study.config import Config, parse_config

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sedes": [1]}, 'no key "sedes". Did you mean "seeds"?'),
        ({"datasets": {"a": {"traget": "x"}}}, 'at datasets.a: there is no key "traget"'),
        ({"methods": ["strudy"]}, 'Did you mean "sturdy"?'),
        ({"methods": ["cra", "cra"]}, '"cra" is listed twice'),
        ({"k": [0]}, "at k.0: Input should be greater than or equal to 1, not 0"),
        ({"missing": []}, "at missing"),
        ({"datasets": {"../up": {}}}, '"../up" cannot name a folder'),
        ({"datasets": {"figures": {}}}, '"figures" is taken'),
        ({"datasets": {"a": {}, "A": {}}}, '"A" is listed twice'),
        ({"masks": {"m": {"kind": "per_row", "shares": [0.1]}}}, 'takes no "shares"'),
        ({"split": {"folds": 5}}, '"holdout" takes no "folds"'),
        ({"cra": {"bins_from": "all", "discretizer": "mdl"}}, "test rows"),
        ({"metric": "cost"}, 'data set "iris" has no "costs"'),
        ({"split": {"scheme": "leave_one_group_out"}}, 'needs a "group"'),
        ({"datasets": {"a": {"test": "b.csv", "time": "day"}}}, '"time" cannot be given too'),
        ({"training_mask": {"kind": "cells", "level": 2}}, "is a share"),
        ({"training_mask": {"kind": "per_row"}}, 'needs "level"'),
        ({"methods": [{"name": "sturdy", "impute": "knn"}]}, 'takes no "impute"'),
        ({"methods": [{"name": "tree", "sweep": {"max_depth": [1, 1]}}]}, "listed twice"),
    ],
)
def test_a_bad_config_is_named(change, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse_config({"datasets": {"iris": None}} | change)


def test_shipped_configs_and_schema_follow_the_model():
    default = parse_config(yaml.safe_load((ROOT / "config.yaml").read_text()))
    uci = parse_config(yaml.safe_load((ROOT / "examples/uci.yaml").read_text()))
    assert list(uci.datasets) == list(default.datasets)
    assert {method.name for method in uci.methods} == {method.name for method in default.methods}
    assert (uci.k, uci.missing, uci.seeds) == (default.k, default.missing, default.seeds)
    schema = json.loads((ROOT / "workflow/schemas/config.json").read_text())
    assert schema == Config.model_json_schema(), "run `make schema`"


def test_the_metric_is_log_loss_or_cost_unless_chosen():
    datasets = {"a": {}, "b": {"costs": {"x": {"y": 5}}}, "c": {"metric": "auc"}}
    config = parse_config({"datasets": datasets})
    assert list(map(config.metric_for, "abc")) == ["log_loss", "mean_cost", "auc"]
    config = parse_config({"datasets": datasets, "metric": "brier"})
    assert list(map(config.metric_for, "abc")) == ["brier", "brier", "auc"]


def test_a_sweep_becomes_a_series_of_methods():
    tree = {"name": "tree", "settings": {"criterion": "entropy"}, "sweep": {"max_depth": [2, None]}}
    config = parse_config({"datasets": {"a": {}}, "methods": [tree]})
    assert [(m.name, m.use, m.series, m.settings) for m in config.methods] == [
        ("tree-2", "tree", "tree", {"criterion": "entropy", "max_depth": 2}),
        ("tree-None", "tree", "tree", {"criterion": "entropy", "max_depth": None}),
    ]
    assert parse_config(config.model_dump(exclude_unset=True)).model_dump() == config.model_dump()


def test_a_split_that_owes_nothing_to_chance_is_made_once():
    by_time = {"time": "day", "split": {"scheme": "kfold", "folds": 2}}
    datasets = {"a": {}, "b": {"test": "new.csv"}, "c": by_time}
    config = parse_config({"datasets": datasets, "seeds": [4, 5]})
    assert list(map(config.splits_for, "abc")) == [["4", "5"], ["4"], ["4.0", "4.1"]]
