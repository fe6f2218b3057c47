"""Fit the recommended method on all rows, and leave a model that is ready for `predict`."""

from typing import Any

from sturdyrules.errors import InputError
from sturdyrules.study.stages import fit
from sturdyrules.study.storage import read_json


def run(
    table: str, record: str, model: str, text: str, dataset: str, methods: dict[str, Any]
) -> str:
    study = read_json(record, dict)
    best = study["datasets"][dataset]["recommended"]
    if best is None:
        raise InputError(f'data set "{dataset}" has no final model: all of our learners failed')
    method = methods[best["method"]]
    given = study["config"]["datasets"][dataset]
    pricing = {key: given[key] for key in ("costs", "reject_cost") if given[key] is not None}
    settings = method["settings"] | best["settings"] | pricing
    fit.run(table, model, text, method["learner"], settings)
    return f"{text:32} a final model"
