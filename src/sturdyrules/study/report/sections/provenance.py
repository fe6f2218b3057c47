"""What was run: the data, splits, models, versions and config, enough to run it again."""

import pandas as pd
import yaml

from sturdyrules.study.report import wording
from sturdyrules.study.report.blocks import Block, Details, Listing, Section, Table, labels, numbers
from sturdyrules.study.report.comparison import Comparison
from sturdyrules.study.report.descriptions import describe
from sturdyrules.study.report.results import Results


def build(comparison: Comparison) -> Section:
    results = comparison.results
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
    selectors = {selector.model: selector for selector in comparison.selectors}.values()
    about = labels(
        "What it is", [wording.capitalized(describe(comparison, s)) for s in selectors], "prose"
    )
    notes = [
        Details(name, "how its file was read", [Listing("\n".join(facts["notes"]))])
        for name, facts in results.facts.items()
        if facts["notes"]
    ]
    versions = ", ".join(f"{name} {version}" for name, version in results.versions.items())
    config = yaml.safe_dump(
        results.config_file, sort_keys=False, allow_unicode=True, default_flow_style=None
    )
    blocks: list[Block] = [
        *_failures(results),
        _splits(results),
        Table("Data", columns),
        *notes,
        Table("Models", [labels("Model", comparison.models, "model-definition"), about]),
        f"Software: {versions}.",
        Details("Configuration", "to run this study again", [Listing(config)]),
    ]
    return Section("run", "What was run", blocks, {"datasets": datasets})


def _splits(results: Results) -> Table:
    """Say how the rows were split, once for all the data sets that were split alike."""
    alike: dict[str, list[str]] = {}
    for dataset in results.datasets:
        alike.setdefault(results.facts[dataset]["split"]["description"], []).append(dataset)
    names = labels("Data sets", [", ".join(datasets) for datasets in alike.values()])
    return Table(
        "How the rows were split", [names, labels("Method", alike, "prose")], anchor="splits"
    )


def _failures(results: Results) -> list[Block]:
    if not results.failures:
        return []
    failures = pd.DataFrame(results.failures)
    columns = [
        labels("Method", failures["method"]),
        labels("Data set", failures["dataset"]),
        labels("Error", failures["error"], "prose"),
    ]
    return [Table("Methods that failed", columns, anchor="failures")]
