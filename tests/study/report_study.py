"""Made-up studies for the report's tests. Scores are set by hand; `summarize` is the real one."""

import json
from itertools import product

import numpy as np

from sturdyrules.study.config import parse_config
from sturdyrules.study.stages import summarize

N_TEST = 100
ODD_CLASSES = ["<b>", "$x$", "a_b\\c", "=1+1", "NA"]
ODD_COLUMNS = ["<script>x</script>", "$\\frac$", "_a_b\\c", "@SUM(A1)", "007"]
# Accuracy with nothing hidden, and what each level takes off it.
SKILL = {
    "sturdy": (0.95, 0.01),
    "masked-boosting": (0.97, 0.002),
    "prism": (0.93, 0.03),
    "cra-auto": (0.92, 0.015),
    "majority": (0.5, 0),
}


def make_study(
    folder, *, skill=(), noise=0.004, classes=("no", "yes"), columns="abc", shape=(500, 3), **given
):
    """Write a study's results, and return the first five arguments of the report's `run`."""
    small = {"datasets": {"clinic": {}}, "k": [1, 3, 5], "missing": [0, 2, 4], "seeds": [0, 1, 2]}
    config = parse_config(small | given)
    skill, rng = SKILL | dict(skill), np.random.default_rng(0)
    lines, about = [], []
    for dataset, split, method in product(config.datasets, config.splits, config.methods):
        seed, _, fold = split.partition(".")
        who = {"dataset": dataset, "method": method.name, "seed": int(seed), "fold": int(fold or 0)}
        start, slope = skill.get(method.name, (0.85, 0.02))
        variants = [{}]
        if method.name == "cra":
            variants = [{"k": k, "strategy": s} for k in config.k for s in ("ordered", "unordered")]
        else:
            losses = zip(columns, np.linspace(0.2, 0, len(columns)), strict=True)
            lines += [who | {"column": c, "accuracy": start - x, "loss": x} for c, x in losses]
        for (name, mask), variant in product(config.masks_for(dataset).items(), variants):
            for level in config.levels(mask):
                drop = level * (0.08 / variant["k"] if variant else slope)
                accuracy = start - drop + rng.normal(scale=noise)
                line = who | variant | {"mask": name, "missing": float(level)}
                line |= _scores(accuracy, len(classes), unmatched=level if variant else 0)
                if method.learner:
                    size = 10 * len(method.name) + variant.get("k", 0)
                    line |= {"n_rules": size // 2, "n_conditions": size, "mean_rule_length": 2}
                    line |= {} if variant else {"chosen_k": 3}
                if config.datasets[dataset].costs:  # so that cost and accuracy disagree
                    line |= {"mean_cost": accuracy, "mean_cost_of_likeliest": 7.25}
                lines.append(line)
    for i in range(len(config.datasets)):
        facts = {"rows": shape[0], "attributes": shape[1], "target": "<i>", "classes": classes}
        about.append(folder / f"about{i}.json")
        about[-1].write_text(json.dumps(facts | {"sha256": [f"{i}f" * 32], "notes": []}))
    (folder / "scores.jsonl").write_text("\n".join(map(json.dumps, lines)))
    (folder / "rules.txt").write_text(f"if {columns[0]} = 1 then {classes[0]}\n")
    files = [folder / n for n in ("metrics.csv", "confusion.csv", "column_loss.csv", "run.json")]
    summarize.run([folder / "scores.jsonl"], about, *files, config.model_dump())
    readable = any(method.learner for method in config.methods)
    return *files, [folder / "rules.txt"] * len(config.datasets) * readable


def _scores(accuracy, n_classes, unmatched):
    confusion = [[c, c, 10 + c] for c in range(n_classes)] + [[0, 1, 3]]
    return {
        **dict.fromkeys(["accuracy", "balanced_accuracy"], accuracy),
        "accuracy_with_fallback": accuracy + unmatched / N_TEST / 2,
        "unclassified": unmatched,
        "n_test": N_TEST,
        "rejected": 0.0,
        "confusion": confusion + [[1, -1, 1]] * bool(unmatched),
    }
