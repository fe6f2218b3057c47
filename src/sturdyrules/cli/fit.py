"""`sturdyrules fit`: learn a model from a file, and estimate how well it does on other rows."""

import json
from argparse import Namespace
from contextlib import suppress
from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import clone

from sturdyrules.cli.assessment_tables import assessment_text, show_score
from sturdyrules.cli.console import announce_compiling, check_output, output, progress
from sturdyrules.cli.decisions import implied_threshold, positive_class, threshold_costs
from sturdyrules.errors import InputError, did_you_mean, prefix_errors
from sturdyrules.evaluation.assessment import Assessment, assess
from sturdyrules.evaluation.positive import default_positive
from sturdyrules.evaluation.predictions import N_FOLDS, cross_validate
from sturdyrules.evaluation.samples import Sample, fit_sample
from sturdyrules.io import read_training
from sturdyrules.io.c45 import names_file
from sturdyrules.io.source import counted
from sturdyrules.learners.base import RuleLearner
from sturdyrules.learners.scorecard_estimator import ScorecardEstimator
from sturdyrules.models.costs import make_costs
from sturdyrules.models.model import Model
from sturdyrules.models.scorecard import Scorecard
from sturdyrules.registry import LEARNERS, resolve
from sturdyrules.tables.uncertain import averaged, has_uncertain_cells, to_examples


def run(arguments: Namespace) -> None:
    data = arguments.data
    check_output(arguments.output, data, names_file(data), arguments.rules)
    learner = _learner(arguments)
    options = {} if arguments.rules is None else {"rules": arguments.rules}
    sample = _read(arguments, learner)
    target = sample.examples.target
    costs = make_costs(target, learner.costs, learner.reject_cost)
    counts = np.bincount(sample.examples.labels, sample.weights)
    positive = positive_class(arguments, target, lambda: default_positive(target, counts, costs))
    if arguments.threshold is not None and positive is not None:
        learner.set_params(costs=threshold_costs(arguments.threshold, target, positive, costs))
    if arguments.monotone and positive == 0:  # as in scikit-learn, the setting is for class 1
        learner.set_params(monotonic_cst={name: -sign for name, sign in arguments.monotone})

    with announce_compiling():
        with prefix_errors(data), progress(f"Fitting {arguments.method}"):
            fit_sample(learner, sample, **options)
        if positive is not None and (arguments.positive is not None or arguments.rules is None):
            _count_points_for(learner, positive)
        if arguments.output:
            with output(arguments.output) as scratch:
                learner.save(scratch)
        print(f"\n{learner.describe()}\n", flush=True)
        if arguments.threshold is not None and positive is not None:
            name, threshold = target.classes[positive], arguments.threshold
            print(f'These costs give "{name}" where its probability is above {threshold:g}.\n')
        if not arguments.no_estimate:
            print(_estimate(learner, sample, options, positive, arguments), end="\n\n")
    print(f"Saved {arguments.output}" if arguments.output else "Not saved; give -o model.json.")


def _learner(arguments: Namespace) -> RuleLearner:
    learner: RuleLearner = resolve(LEARNERS[arguments.method].estimator)()
    if len(dict(arguments.monotone)) < len(set(arguments.monotone)):
        raise InputError("--monotone gives one column both directions")
    named = {
        "max_conditions": arguments.max_conditions,
        "monotonic_cst": dict(arguments.monotone) or None,
        "costs": arguments.costs,
        "reject_cost": arguments.reject_cost,
    }
    settings = {name.replace("-", "_"): _value(text) for name, text in arguments.set}
    settings |= {name: value for name, value in named.items() if value is not None}
    for option, parameter in (("weight", "sample_weight"), ("rules", "rules")):
        if getattr(arguments, option) is not None and not _takes(learner, parameter):
            raise InputError(f"--method {arguments.method} takes no --{option}")
    for name in settings:
        if name not in (known := learner.get_params()):
            hint = did_you_mean(name, known)
            raise InputError(f'--method {arguments.method} has no setting "{name}". {hint}')
    return learner.set_params(**settings)


def _read(arguments: Namespace, learner: RuleLearner) -> Sample:
    """Read the table, and say how it was read."""
    data, method = arguments.data, arguments.method
    with progress(f"Reading {data}"):
        roles = {"group": arguments.group, "weight": arguments.weight}
        training = read_training(data, arguments.target, **roles, **arguments.reading)
    X, notes = training.X, list(training.notes)
    if training.weights is not None and not _takes(learner, "sample_weight"):
        raise InputError(f"{data} gives its rows weights, which --method {method} cannot use")
    takes_distributions = resolve(LEARNERS[method].model).takes_distributions
    if not takes_distributions and any(has_uncertain_cells(X[name]) for name in X):
        X = averaged(X)
        notes.append("Uncertain cells were averaged; --method prodtu uses their distributions.")
    print(f"Read {counted(len(X), 'row')} from {data}:", *notes, sep="\n  ", flush=True)
    with prefix_errors(data):
        return Sample.of(training, to_examples(X, training.y))


def _count_points_for(learner: RuleLearner, positive: int) -> None:
    """Make a scorecard's points count for the positive class, so that `evaluate` can tell it.

    No probability changes.
    """
    model = learner.model_
    if isinstance(model, Scorecard) and model.points_for != positive:
        assert isinstance(learner, ScorecardEstimator)
        learner.rescale(model.target.classes[positive])


def _estimate(
    learner: RuleLearner,
    sample: Sample,
    options: dict[str, Any],
    positive: int | None,
    arguments: Namespace,
) -> str:
    """Refit on parts of the rows, and describe how the others are predicted."""
    model = learner.model_
    shown_costs = None if arguments.threshold else model.costs

    def validate(**options: Any) -> tuple[Assessment, float]:
        sizes = []

        def fit(train: Sample) -> Model:
            fitted: RuleLearner = clone(learner)
            if train.examples.target != model.target:  # the costs may name a class that it lacks
                fitted.set_params(costs=None)
            sizes.append(fit_sample(fitted, train, **options).n_conditions_)
            return fitted.model_

        with progress("Estimating on held-out rows", f": {{n}} of up to {N_FOLDS} fits") as bar:
            predictions = cross_validate(fit, sample, model.costs, bar.update)
        threshold = implied_threshold(model.costs, positive)
        found = assess(predictions, model.target, positive, shown_costs, threshold)
        return found, sum(sizes) / len(sizes)

    try:
        found, size = validate(**options)
        free = validate() if "rules" in options else None
    except InputError as error:
        return f"No estimate on held-out rows: {error}."
    heading = f"Estimated on {found.n_rows:,} held-out rows. {sample.describe_groups()}".strip()
    parts = [heading, assessment_text(found)]
    if free:
        parts.append(
            f"With your rules: {_in_brief(found, size)}.\n"
            f"With rules of the learner's choice: {_in_brief(*free)}.\n"
            "Rules that were chosen on these same rows look a little better here than they are."
        )
    return "\n\n".join(parts)


def _in_brief(found: Assessment, size: float) -> str:
    auc, log_loss = (show_score(name, found.scores[name].value) for name in ("auc", "log_loss"))
    return f"AUC {auc}, log loss {log_loss}, {counted(round(size), 'condition')}"


def _takes(learner: RuleLearner, parameter: str) -> bool:
    return parameter in signature(learner.fit).parameters


def _value(text: str) -> Any:
    """Read a number, or JSON such as null or {"age": 0.3}; anything else is a word."""
    with suppress(ValueError):
        return json.loads(text.lower() if text in ("True", "False") else text)
    with suppress(ValueError):
        return float(text)
    return None if text == "None" else text
