"""Labelled rows together with what a fair split must know of them: groups, times and weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from inspect import signature
from typing import Any, Self

import numpy as np
import pandas as pd
from msgspec import structs

from sturdyrules.arrays import Flags, Floats, Ints
from sturdyrules.errors import InputError
from sturdyrules.evaluation.groups import repeated_rows
from sturdyrules.io.training import Training
from sturdyrules.models.costs import REJECTED
from sturdyrules.tables.names import as_text
from sturdyrules.tables.spellings import UNSEEN
from sturdyrules.tables.table import Examples, Table, Target
from sturdyrules.tables.uncertain import UncertainExamples, UncertainTable

PER_ROW = ("positions", "groups", "weights", "times", "is_test")


@dataclass(frozen=True)
class Sample:
    """Each array has shape (n_rows,)."""

    examples: Examples
    positions: Ints  # in the whole table, from 0
    groups: Ints | None = None  # rows with one number stay on one side of a split
    weights: Floats | None = None
    times: Floats | None = None
    is_test: Flags | None = None  # the row comes from a fixed test table
    group_name: str | None = None  # the column of the groups; None if they are repeated rows
    group_labels: list[str] | None = None  # by group number

    @classmethod
    def of(cls, training: Training, examples: Examples) -> Self:
        """Take what a file says of its rows. If it has no groups, look for repeated rows."""
        return cls(
            examples,
            np.arange(len(examples)),
            repeated_rows(examples) if training.groups is None else training.groups,
            training.weights,
            training.times,
            group_name=training.group_name,
            group_labels=training.group_labels,
        )

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def arrays(self) -> dict[str, Any]:
        """The arrays that are present, by name."""
        return {name: array for name in PER_ROW if (array := getattr(self, name)) is not None}

    def take(self, rows: Ints) -> Self:
        taken = {name: array[rows] for name, array in self.arrays.items()}
        return replace(self, examples=self.examples.take(rows), **taken)

    def with_test_rows(self, test: Examples, test_groups: Sequence[str]) -> Self:
        """Add a fixed table of test rows, encoded under the same schema, after these rows.

        `test_groups` holds each one's cell in the column of the groups, or "" if it has none.
        """
        examples, positions = _concatenate(self.examples, test), np.arange(len(self) + len(test))
        if self.groups is None or self.group_labels is None:
            groups = repeated_rows(examples)
        else:
            labels = [*(self.group_labels[group] for group in self.groups), *test_groups]
            groups = pd.factorize(pd.Series([text or row for row, text in enumerate(labels)]))[0]
        is_test = positions >= len(self)
        return type(self)(examples, positions, groups, is_test=is_test, group_name=self.group_name)

    def divide(self, train: Ints, test: Ints) -> tuple[Self, Self]:
        """Return the training and the test rows, so that the first shows nothing of the second.

        A category that only test rows have is missing in them. A class that only they have is
        left out of the training rows' target; `align_classes` makes up for that.
        """
        whole = replace(self, examples=_as_seen_in(self.examples, train))
        training = whole.take(train)
        training = replace(training, examples=_without_absent_classes(training.examples))
        return training, whole.take(test)

    def describe_groups(self) -> str:
        """Say which rows stay together, or which a fixed test table parts; or return ""."""
        if self.groups is None:
            return ""
        if self.is_test is not None:
            known = np.isin(self.groups[self.is_test], self.groups[~self.is_test])
            alike = f'share their "{self.group_name}" with' if self.group_name else "are copies of"
            return (
                f"Of its {len(known):,} rows, {known.sum():,} {alike} a training row, so the "
                "scores may be better than they would be on new ones."
            ) * bool(known.any())
        n_groups = len(np.unique(self.groups))
        if self.group_name is not None:
            return f'Rows with the same "{self.group_name}" stay together ({n_groups:,} groups).'
        return (
            f"Rows repeat beyond chance ({len(self):,} rows, {n_groups:,} distinct), "
            "so the copies of a row stay together."
        )


def _concatenate(first: Examples, second: Examples) -> Examples:
    parts = (first, second)
    not_blank = [
        np.zeros(p.values.shape, bool) if p.not_blank is None else p.not_blank for p in parts
    ]
    whole = Examples(
        first.schema,
        np.hstack([first.values, second.values]),
        first.target,
        np.append(first.labels, second.labels),
        not_blank=np.hstack(not_blank),
    )
    if not any(isinstance(part, UncertainExamples) for part in parts):
        return whole
    spread_of, starts, pieces = [], np.zeros(1, np.int64), np.empty((0, 4))
    for part in parts:
        if isinstance(part, UncertainExamples):
            spread_of.append(np.where(part.spread_of < 0, -1, part.spread_of + len(starts) - 1))
            starts = np.append(starts, part.starts[1:] + len(pieces))
            pieces = np.vstack([pieces, part.pieces])
        else:
            spread_of.append(np.full(part.values.shape, -1))
    numbers = np.hstack(spread_of).astype(np.int32)
    return UncertainExamples(**vars(whole), spread_of=numbers, starts=starts, pieces=pieces)


def _as_seen_in(examples: Examples, rows: Ints) -> Examples:
    """Forget the categories that some rows lack, so that other rows teach not even their names."""
    columns, values = list(examples.schema.columns), examples.values.copy()
    for position, column in enumerate(columns):
        # A distribution over categories refers to them by position, so those must stay put.
        spread = isinstance(examples, UncertainExamples) and examples.spread_of[position].max() >= 0
        if column.categories is not None and not spread:
            codes = np.fmax(values[position], -1).astype(int)
            seen = np.flatnonzero(np.bincount(codes[rows] + 1)[1:])
            categories = tuple(column.categories[code] for code in seen)
            columns[position] = structs.replace(column, categories=categories)
            recoded = np.full(len(column.categories) + 1, np.nan)
            recoded[seen] = range(len(seen))
            values[position] = recoded[codes]
    unseen = np.isnan(values) & ~np.isnan(examples.values)
    not_blank = unseen if examples.not_blank is None else unseen | examples.not_blank
    return replace(
        examples,
        schema=structs.replace(examples.schema, columns=tuple(columns)),
        values=values,
        not_blank=not_blank if not_blank.any() else None,
    )


def _without_absent_classes(examples: Examples) -> Examples:
    present, labels = np.unique(examples.labels, return_inverse=True)
    if len(present) < 2:
        raise InputError("the training rows of a split hold only one class")
    classes = tuple(examples.target.classes[label] for label in present)
    return replace(
        examples, target=structs.replace(examples.target, classes=classes), labels=labels
    )


def labelled_rows(labels: Ints, target: Target) -> Ints:
    """Return the rows that have a class, given a file's classes as `read_labelled` codes them."""
    if n_unseen := np.count_nonzero(labels == UNSEEN):
        known = ", ".join(f'"{as_text(label)}"' for label in target.classes[:10])
        raise InputError(
            f'"{target.name}" has a class that training did not have, in {n_unseen:,} of '
            f"{len(labels):,} rows. The classes are {known}{', ...' * (len(target.classes) > 10)}"
        )
    if not (labels >= 0).any():
        raise InputError(f'no row has a value for "{target.name}"')
    return np.flatnonzero(labels >= 0)


def with_labels(table: Table, target: Target, labels: Ints) -> Examples:
    kind = UncertainExamples if isinstance(table, UncertainTable) else Examples
    return kind(**vars(table), target=target, labels=labels)


def fit_sample(learner: Any, sample: Sample, **options: Any) -> Any:
    """Fit one of our learners, giving it the groups if it can use them, and any weights."""
    if sample.groups is not None and "groups" in signature(learner.fit).parameters:
        options["groups"] = sample.groups
    if sample.weights is not None:
        options["sample_weight"] = sample.weights
    return learner.fit_examples(sample.examples, **options)


def align_classes(
    probabilities: Floats | None, choices: Ints, fitted: Target, whole: Target
) -> tuple[Floats | None, Ints]:
    """Restate a prediction over all classes, when the model was fitted on only some of them."""
    if fitted.classes == whole.classes:
        return probabilities, choices
    positions = np.array([whole.classes.index(label) for label in fitted.classes])
    choices = np.where(choices == REJECTED, REJECTED, positions[choices])
    if probabilities is None:
        return None, choices
    widened = np.zeros((len(choices), len(whole.classes)))
    widened[:, positions] = probabilities
    return widened, choices
