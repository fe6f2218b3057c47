"""Refusing, before the grid starts, a config that the data or the learners cannot satisfy."""

from collections.abc import Iterator
from contextlib import contextmanager
from inspect import signature

import numpy as np

from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.evaluation.masks import find_column
from sturdyrules.learners.prism.covering import check_size
from sturdyrules.models.costs import make_costs
from sturdyrules.registry import LEARNERS, resolve
from sturdyrules.study.config import COUNTED, Config
from sturdyrules.study.plan import Plan
from sturdyrules.study.stages.discretize import discretize
from sturdyrules.study.stages.download import load
from sturdyrules.study.stages.split import split
from sturdyrules.study.storage import read_examples
from sturdyrules.tables.table import Examples


def check_plan(plan: Plan) -> None:
    """Check the methods, and each data set that is at hand. Others are checked as they arrive."""
    for name, method in plan.learners.items():
        known = signature(resolve(LEARNERS[str(method.learner)].estimator)).parameters
        for key in method.settings.keys() - known.keys():
            raise InputError(f'method "{name}" has no setting "{key}". {did_you_mean(key, known)}')
    for name in plan.baselines:
        with _about(f'method "{name}"'):
            resolve("study.baselines.make_baseline")(
                **plan.recipes[f"fit_baseline/{name}"].settings
            )
    for name in plan.config.datasets:
        recipe, table = plan.recipes[f"download/{name}"], f"{plan.results}/{name}/table.arrow"
        with _about(f'data set "{name}"'):
            if recipe.made(table):
                check_table(plan, name, read_examples(table))
            elif not any("://" in source for source in recipe.settings["source"]):
                check_table(plan, name, load(**recipe.settings)[0])


def check_table(plan: Plan, name: str, examples: Examples) -> None:
    config, n_attributes = plan.config, len(examples.values)
    make_costs(examples.target, config.datasets[name].costs, config.datasets[name].reject_cost)
    for mask in config.masks_for(name).values():
        if mask.kind in COUNTED and max(config.missing) > n_attributes:
            raise InputError(
                f'"missing" goes up to {max(config.missing)}, '
                f"but the table has {n_attributes} attributes"
            )
        for column in [*mask.columns, *filter(None, [mask.depends_on])]:
            find_column(examples.schema, column)
    if any(method.learner in ("prism", "cra") for method in config.methods):
        check_size(examples)
    distinct = distinct_training_rows(config, examples)
    if plan.grid and distinct < max(config.k):
        raise InputError(
            f'"k" goes up to {max(config.k)}, but only {distinct} training rows differ once binned'
        )


def distinct_training_rows(config: Config, examples: Examples) -> int:
    """Find the most clusters that every split allows, or a number that is plainly enough."""
    counts = []
    for seed in config.splits:
        train, test = split(examples, seed, **config.split.settings)
        codes = discretize(train, test, **config.cra.model_dump(exclude={"metric"})).codes(train)
        counts.append(len(set(map(bytes, np.ascontiguousarray(codes.T)))))
        if counts[-1] > 4 * max(config.k):
            break
    return min(counts)


@contextmanager
def _about(subject: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None
