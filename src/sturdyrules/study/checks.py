"""Refusing, before any model is fitted, a config that the data or the learners cannot satisfy."""

from inspect import signature

import numpy as np

from sturdyrules.errors import InputError, did_you_mean, prefix_errors
from sturdyrules.evaluation.masks import find_column
from sturdyrules.evaluation.samples import Sample
from sturdyrules.learners.prism.covering import check_size
from sturdyrules.models.costs import make_costs
from sturdyrules.registry import LEARNERS, resolve
from sturdyrules.study.baselines import make_baseline
from sturdyrules.study.config import COUNTED, GRID, Config
from sturdyrules.study.stages.discretize import discretize
from sturdyrules.study.stages.split import names_by_group, split


def check_methods(config: Config) -> None:
    for method in config.methods:
        if method.learner:
            known = signature(resolve(LEARNERS[method.learner].estimator)).parameters
            for key in method.settings.keys() - known.keys():
                hint = did_you_mean(key, known)
                raise InputError(f'method "{method.name}" has no setting "{key}". {hint}')
        else:
            with prefix_errors(f'method "{method.name}"'):
                make_baseline(**method.baseline)


def check_table(config: Config, name: str, sample: Sample) -> None:
    examples, dataset = sample.examples, config.datasets[name]
    n_attributes = len(examples.values)
    make_costs(examples.target, dataset.costs, dataset.reject_cost)
    masks, training_mask = config.masks_for(name), dataset.training_mask or config.training_mask
    counts = {}
    if any(mask.kind in COUNTED for mask in masks.values()):
        counts['"missing" goes up to'] = max(config.missing)
    if training_mask and training_mask.kind in COUNTED:
        counts['the "level" of "training_mask" is'] = int(training_mask.level)
    for subject, count in counts.items():
        if count > n_attributes:
            raise InputError(f"{subject} {count}, but the table has {n_attributes} attributes")
    for mask in masks.values():
        for column in [*mask.columns, *filter(None, [mask.depends_on])]:
            find_column(examples.schema, column)
    if any(method.learner in ("prism", "cra") for method in config.methods):
        check_size(examples)
    distinct = distinct_training_rows(config, name, sample)
    if any(method.name == GRID for method in config.methods) and distinct < max(config.k):
        raise InputError(
            f'"k" goes up to {max(config.k)}, but only {distinct} training rows differ once binned'
        )


def split_names(config: Config, name: str, sample: Sample) -> list[str]:
    return config.splits_for(name) or names_by_group(sample, config.seeds, config.scheme_for(name))


def distinct_training_rows(config: Config, name: str, sample: Sample) -> int:
    """Find the most clusters that every split allows, or a number that is plainly enough."""
    counts = []
    for seed in split_names(config, name, sample):
        train, test = (part.examples for part in split(sample, seed, **config.split_settings(name)))
        codes = discretize(train, test, **config.cra.model_dump(exclude={"metric"})).codes(train)
        counts.append(len(set(map(bytes, np.ascontiguousarray(codes.T)))))
        if counts[-1] > 4 * max(config.k):
            break
    return min(counts)
