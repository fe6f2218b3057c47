"""Made-up studies for the report's tests. The scores are invented; `summarize` is the real one."""

import json
from functools import cache
from itertools import product

import numpy as np
import pandas as pd

from sturdyrules import PrismClassifier, SturdyRulesClassifier
from sturdyrules.study.config import parse_config
from sturdyrules.study.stages import summarize

N_TEST = 100
ODD_CLASSES = ["<b>", "$x$", "a_b\\c", "=1+1", "NA"]
ODD_COLUMNS = ["<script>x</script>", "$\\frac$", "_a_b\\c", "@SUM(A1)", "007"]
SITES = ["Zürich", "=North", "007"]  # each is harder than the one before
BY_SITE = {"group": "hospital", "split": {"scheme": "leave_one_group_out"}}
NO_PROBABILITIES = {"name": "svm", "use": "sklearn.svm.SVC"}
# Accuracy with nothing masked, and what each level takes off it. Log loss is twice the error.
SKILL = {
    "sturdy": (0.95, 0.01),
    "masked-boosting": (0.97, 0.002),
    "prism": (0.93, 0.03),
    "cra-auto": (0.92, 0.015),
    "majority": (0.5, 0),
}
BASE_RATE = {"accuracy": 0.5, "balanced_accuracy": 0.5, "log_loss": 1, "brier": 0.25, "auc": 0.5}


def make_study(
    folder,
    *,
    skill=(),
    noise=0.004,
    class_counts=None,
    classes=("no", "yes"),
    columns="abc",
    shape=(500, 3),
    failed=(),
    refit=False,
    **given,
):
    """Write a study's results, and return the first five arguments of the report's `run`.

    `skill` is keyed by method or by (data set, method), and `failed` lists such pairs.
    """
    given = {
        "datasets": {"clinic": {}},
        "k": [1, 3, 5],
        "missing": [0, 2, 4],
        "seeds": [0, 1, 2],
    } | given
    config, skill, rng = parse_config(given), SKILL | dict(skill), np.random.default_rng(0)
    lines, about = [], []
    for dataset, settings in config.datasets.items():
        splits = config.splits_for(dataset) or [f"0.{fold}" for fold in range(len(SITES))]
        for split, method in product(splits, config.methods):
            start, slope = skill.get((dataset, method.name), skill.get(method.name, (0.85, 0.02)))
            lines += _lines(
                config,
                dataset,
                split,
                method,
                start,
                slope,
                len(classes),
                columns,
                lambda: rng.normal(scale=noise),
            )
        facts = {"rows": shape[0], "attributes": shape[1], "target": "<i>", "classes": classes}
        facts |= {"class_counts": class_counts or [10] * len(classes), "group": settings.group}
        facts |= {"kept_together": "Rows with the same <id> stay together.", "notes": []}
        about.append(folder / f"about{len(about)}.json")
        about[-1].write_text(json.dumps(facts | {"sha256": [f"{len(about)}f" * 32]}))
    (folder / "scores.jsonl").write_text("\n".join(map(json.dumps, lines)))
    failures = [{"dataset": d, "method": m, "error": "ValueError: <boom>"} for d, m in failed]
    tables = ["metrics", "confusion", "column_loss", "recall", "times"]
    files = {name: folder / f"{name}.csv" for name in tables} | {"record": folder / "run.json"}
    summarize.run([folder / "scores.jsonl"], about, **files, config=given, failures=failures)
    models = list(_refit(folder, tuple(classes), columns[0])) if refit else []
    return files["metrics"], files["confusion"], files["column_loss"], files["record"], models


def _lines(config, dataset, split, method, start, slope, n_classes, columns, noise):
    seed, _, fold = split.partition(".")
    who = {"dataset": dataset, "method": method.name, "seed": int(seed), "fold": int(fold or 0)}
    shared = {"n_train": 400, "n_test": N_TEST, "base_rate": BASE_RATE | {"mean_cost": 2}}
    if config.scheme_for(dataset) == "leave_one_group_out":
        shared["held_out"] = SITES[who["fold"]]
        start -= [0, 0.1, 0.45][who["fold"]]
    has_probabilities = method.use != NO_PROBABILITIES["use"]
    variants = [{}]
    if method.name == "cra":
        variants = [{"k": k, "strategy": s} for k in config.k for s in ("ordered", "unordered")]
    else:
        for column, loss in zip(columns, np.linspace(0.2, 0, len(columns)), strict=True):
            line = who | {"column": column, "accuracy": start - loss, "loss": loss}
            yield line | ({"metric_loss": 2 * loss} if has_probabilities else {})
    for (name, mask), variant in product(config.masks_for(dataset).items(), variants):
        for level in config.levels(mask):
            accuracy = start - level * (0.08 / variant["k"] if variant else slope) + noise()
            line = who | shared | variant | {"mask": name, "missing": float(level)}
            line |= _scores(accuracy, n_classes, unmatched=level if variant else 0)
            if has_probabilities:
                line |= {"log_loss": 2 - 2 * accuracy, "brier": (1 - accuracy) / 2, "auc": accuracy}
            if method.learner:
                size = method.settings.get("max_conditions", 10 * len(method.name)) + variant.get(
                    "k", 0
                )
                line |= {"n_rules": size // 2, "n_conditions": size, "mean_rule_length": 2}
                line |= {} if variant else {"chosen_k": 3}
            if config.datasets[dataset].costs:  # so that cost and accuracy disagree
                line |= {"mean_cost": accuracy, "mean_cost_of_likeliest": 7.25}
            yield line


def _scores(accuracy, n_classes, unmatched):
    confusion = [[c, c, 10 + c] for c in range(n_classes)] + [[0, 1, 3]]
    return {
        **dict.fromkeys(["accuracy", "balanced_accuracy"], accuracy),
        "accuracy_with_fallback": accuracy + unmatched / N_TEST / 2,
        "unclassified": unmatched,
        "rejected": 0.0,
        "confusion": confusion + [[1, -1, 1]] * bool(unmatched),
    }


def _refit(folder, classes, column):
    for dataset, facts in json.loads((folder / "run.json").read_text())["datasets"].items():
        fitted = _fit(facts["recommended"]["method"] == "sturdy", classes, column)
        (folder / dataset).mkdir(exist_ok=True)
        fitted.save(folder / dataset / "model.json")
        (folder / dataset / "rules.txt").write_text(str(fitted))
        yield folder / dataset / "model.json"


@cache
def _fit(is_scorecard, classes, column):
    """Fit a real model, in which "?" is a category and a rule is too long for a phone."""
    values = [
        "?",
        *(f"value {i} with a name long enough to need a second line" for i in classes[1:]),
    ]
    X, y = pd.DataFrame({column: values * 30}), list(classes) * 30
    return (SturdyRulesClassifier() if is_scorecard else PrismClassifier()).fit(X, y)
