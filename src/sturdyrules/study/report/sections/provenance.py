"""What was run: enough to run it again."""

import json

import pandas as pd
import yaml

from sturdyrules.study.config import GRID
from sturdyrules.study.report import wording
from sturdyrules.study.report.blocks import Block, Fold, Listing, Section, Table, labels, numbers
from sturdyrules.study.report.contest import Contest, Pick
from sturdyrules.study.report.wording import HINDSIGHT

ABOUT = {
    "sturdy": "Rules that give points to the classes, trained for gaps",
    "prism": "PRISM; a row that no rule matches gets the majority class",
    "cra": "PRISM rules from clusters of the rows",
    "cra-auto": "PRISM rules from k clusters, k chosen by validation within the training rows",
    "cpar": "Predictive association rules",
    "mcpar": "Bagged predictive association rules that vote",
    "prodtu": "A decision tree that sends an unknown value down every branch",
    "majority": "Baseline: always the commonest class",
    "tree": "Baseline: a decision tree on imputed values",
    "naive-bayes": "Baseline: naive Bayes, which leaves unknown values out",
    "boosting": "Baseline: histogram gradient boosting",
    "masked-boosting": "Baseline: the same boosting, trained on copies with values hidden",
}


def build(contest: Contest) -> Section:
    results = contest.results
    datasets = pd.DataFrame(
        {
            "dataset": name,
            "rows": results.facts[name]["rows"],
            "attributes": results.facts[name]["attributes"],
            "classes": len(results.classes(name)),
            "target": results.facts[name]["target"],
            "sha256": " ".join(results.facts[name]["sha256"]),
        }
        for name in results.datasets
    )
    columns = [
        labels("Data set", datasets["dataset"]),
        *(
            numbers(k.title(), datasets[k], wording.whole)
            for k in ("rows", "attributes", "classes")
        ),
        labels("Target", datasets["target"]),
        labels("SHA-256 of the source", datasets["sha256"], "code"),
    ]
    picks = {pick.model: pick for pick in contest.picks}.values()
    about = labels("What it is", [_about(contest, pick) for pick in picks], "prose")
    notes = [
        Fold(name, "how its file was read", [Listing("\n".join(facts["notes"]))])
        for name, facts in results.facts.items()
        if facts["notes"]
    ]
    versions = ", ".join(f"{name} {version}" for name, version in results.versions.items())
    config = yaml.safe_dump(
        results.config, sort_keys=False, allow_unicode=True, default_flow_style=None
    )
    blocks: list[Block] = [
        _design(contest),
        Table("Data", columns),
        *notes,
        Table("Models", [labels("Model", contest.models, "model"), about]),
        f"Software: {versions}.",
        Fold("Configuration", "with every default filled in", [Listing(config)]),
    ]
    return Section("run", "What was run", blocks, {"datasets": datasets})


def _design(contest: Contest) -> str:
    config = contest.results.config
    split, seeds = config["split"], wording.count(len(config["seeds"]), "seed")
    scheme = f"{split['folds']}-fold cross-validation"
    if split["scheme"] == "holdout":
        scheme = f"holding out {100 * split['test_share']:g}% of the rows"
    return (
        f"Models were tested by {scheme}, class by class, under {seeds}. "
        "Values were hidden in the test rows only."
    )


def _about(contest: Contest, pick: Pick) -> str:
    if pick.method == GRID:
        if pick.k == 1:
            return "The grid at k=1: PRISM, with a row that no rule matches counted as wrong"
        which = (
            "the k above 1 that did best on each data set's test rows"
            if pick.model == HINDSIGHT
            else f"k={pick.k}"
        )
        return f"The grid at {which}; ordered, with an unmatched row counted as wrong"
    (method,) = (m for m in contest.results.config["methods"] if m["name"] == pick.method)
    settings = json.dumps(method["settings"], ensure_ascii=False)
    about = ABOUT.get(method["use"], f"Baseline: {method['use']}")
    return f"{about}; settings {settings}" if method["settings"] else about
