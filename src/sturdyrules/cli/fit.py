"""`sturdyrules fit`."""

import json
from argparse import Namespace
from contextlib import suppress
from typing import Any

from sturdyrules.cli.console import check_output, output, progress
from sturdyrules.cli.estimate import estimate
from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.export.habits import TAKES_DISTRIBUTIONS, Habits, remember
from sturdyrules.io import read_training
from sturdyrules.io.c45 import names_file
from sturdyrules.io.source import counted
from sturdyrules.learners.base import RuleLearner
from sturdyrules.models.model_file import Saved, write_model
from sturdyrules.registry import LEARNERS, resolve
from sturdyrules.tables.uncertain import averaged, has_uncertain_cells


def run(arguments: Namespace) -> None:
    data, method = arguments.data, arguments.method
    check_output(arguments.output, data, names_file(data))
    learner = _learner(arguments)
    with progress(f"Reading {data}"):
        X, y, notes = read_training(data, arguments.target, **arguments.reading)
    habits = Habits(arguments.reading.get("unknown"), X.attrs.pop("columns", None))
    if method not in TAKES_DISTRIBUTIONS and any(has_uncertain_cells(X[name]) for name in X):
        X = averaged(X)
        notes.append("Uncertain cells were averaged; --method prodtu uses their distributions.")
    print(f"Read {counted(len(X), 'row')} from {data}:", *notes, sep="\n  ", flush=True)

    try:
        with progress(f"Fitting {method}"):
            learner.fit(X, y)
    except InputError as error:
        raise InputError(f"{data}: {error}") from None
    if arguments.output:
        with output(arguments.output) as scratch:
            saved = Saved(method, learner.get_params(), learner.model_)
            write_model(scratch, remember(saved, habits))
    print(f"\n{learner.describe()}\n", flush=True)
    if not arguments.no_estimate:
        with progress("Estimating accuracy"):
            accuracy = estimate(learner, X, y)
        print(accuracy, end="\n\n")
    print(f"Saved {arguments.output}" if arguments.output else "Not saved; give -o model.json.")


def _learner(arguments: Namespace) -> RuleLearner:
    learner: RuleLearner = resolve(LEARNERS[arguments.method].estimator)()
    settings = {name.replace("-", "_"): _value(text) for name, text in arguments.set}
    if arguments.max_conditions is not None:
        settings["max_conditions"] = arguments.max_conditions
    if arguments.reject_cost is not None:
        settings["reject_cost"] = arguments.reject_cost
    if arguments.cost:
        settings["costs"] = {}
        for actual, predicted, cost in arguments.cost:
            settings["costs"].setdefault(actual, {})[predicted] = _value(cost)
    for name in settings:
        if name not in (known := learner.get_params()):
            hint = did_you_mean(name, known)
            raise InputError(f'--method {arguments.method} has no setting "{name}". {hint}')
    return learner.set_params(**settings)


def _value(text: str) -> Any:
    """Read a number, or JSON such as null or {"age": 0.3}; anything else is a word."""
    with suppress(ValueError):
        return json.loads(text.lower() if text in ("True", "False") else text)
    with suppress(ValueError):
        return float(text)
    return None if text == "None" else text
