"""Fit the recommended method on all rows, and leave a model that is ready for `predict`."""

from typing import Any

from sturdyrules.export.habits import Habits
from sturdyrules.study.stages import fit
from sturdyrules.study.storage import read_json


def run(
    table: str, record: str, model: str, text: str, dataset: str, methods: dict[str, Any]
) -> None:
    study = read_json(record, dict)
    best = study["datasets"][dataset]["recommended"]
    method = methods[best["method"]]
    given = study["config"]["datasets"][dataset]
    pricing = {key: given[key] for key in ("costs", "reject_cost") if given[key] is not None}
    settings = method["settings"] | best["settings"] | pricing
    habits = Habits(given["unknown"], given["columns"])
    fit.run(table, model, text, method["learner"], settings, habits)
