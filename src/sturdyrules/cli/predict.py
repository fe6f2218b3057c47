"""`sturdyrules predict`. It works a batch at a time, and never imports scikit-learn."""

import sys
from argparse import Namespace
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from sturdyrules.cli.console import check_output, output, progress
from sturdyrules.errors import InputError
from sturdyrules.export.habits import TAKES_DISTRIBUTIONS, recall
from sturdyrules.io.c45 import names_file
from sturdyrules.io.formats import open_source
from sturdyrules.io.scoring import Batch, Scoring
from sturdyrules.io.source import Options, counted, unnamed
from sturdyrules.io.writing import table_writer
from sturdyrules.models.costs import REJECTED
from sturdyrules.models.model import Model
from sturdyrules.models.model_file import read_model
from sturdyrules.tables.names import as_text
from sturdyrules.tables.table import Table
from sturdyrules.tables.uncertain import averaged

BATCH_CELLS = 1_000_000
EXPLAINED_ROWS = 5000  # reasons can run to kilobytes a row
DIGITS = 6


def run(arguments: Namespace) -> None:
    data = arguments.data
    check_output(arguments.output, arguments.model, data, names_file(data))
    write = table_writer(arguments.output)
    saved = read_model(arguments.model)
    model, habits = saved.model, recall(arguments.model, saved)
    options = Options(**{"unknown": habits.unknown, **arguments.reading})
    size = BATCH_CELLS // (len(model.schema.columns) + len(model.target.classes)) + 1
    size = min(size, EXPLAINED_ROWS) if arguments.explain else size
    with (
        output(arguments.output) as scratch,
        open_source(data, options, model.schema.names) as source,
        progress("Predicting", ": {n:,} rows") as bar,
    ):
        layouts = _layouts(model, habits.columns)
        scoring = Scoring(source, options, model.schema, model.columns_used, layouts)
        predictor = _Predictor(model, saved.learner, arguments.explain, bar.update)
        try:
            write(scratch, map(predictor.answer, scoring.batches(size)))
        except InputError as error:
            named = str(error).startswith(str(source.path))
            raise (error if named else InputError(f"{data}: {error}")) from None
    for note in [*scoring.notes(), *predictor.notes]:
        print(f"note: {note}", file=sys.stderr)
    if arguments.output:
        print(f"Wrote {counted(predictor.n_rows, 'row')} to {arguments.output}", file=sys.stderr)


def _layouts(model: Model, trained_on: list[str] | None) -> list[list[str]]:
    """List what the columns of a file without a header may be: with the target, or without."""
    names, target = model.schema.names, model.target.name
    if model.schema.by_position:
        trained_on = [*names, target]
    elif trained_on is None and set(made_up := unnamed(len(names) + 1)) == {*names, target}:
        trained_on = made_up
    return [trained_on, [name for name in trained_on if name != target]] if trained_on else []


class _Predictor:
    def __init__(
        self, model: Model, learner: str, explain: bool, advance: Callable[[int], object]
    ) -> None:
        self.model, self.learner, self.explain = model, learner, explain
        self.n_rows, self.advance = 0, advance
        self.notes: dict[str, None] = {}  # each once, in order

    def answer(self, batch: Batch) -> pa.Table:
        """Return the rows as given, with the model's columns added."""
        table = self._encode(batch)
        probabilities, _, choices = self.model.predict(table)
        classes = self.model.target.classes
        added = {"prediction": pa.array(classes).take(pa.array(choices, mask=choices == REJECTED))}
        for label, column in zip(classes, np.round(probabilities.T, DIGITS), strict=True):
            added[f"probability_{as_text(label)}"] = pa.array(column)
        if self.explain:
            reasons = self.model.explain(table).drop(columns=["prediction", "probability"])
            for name, cells in reasons.items():
                added[str(name)] = pa.array(cells.astype("str"), pa.string(), from_pandas=True)
        self.n_rows += len(table)
        self.advance(len(table))
        given = batch.given.column_names
        names = [self._aside(name, {*added, *given}) if name in added else name for name in given]
        return pa.table([*batch.given.columns, *added.values()], names=[*names, *added])

    def _encode(self, batch: Batch) -> Table:
        if not batch.uncertain or self.learner in TAKES_DISTRIBUTIONS:
            return self.model.encode(batch.frame)
        self.notes["Uncertain cells were averaged; only prodtu uses their distributions."] = None
        return self.model.encode(averaged(batch.frame))

    def _aside(self, name: str, taken: set[str]) -> str:
        """Rename an input column that has the name of an added one."""
        other = name
        while other in taken:
            other = f"input_{other}"
        self.notes[f'The input\'s column "{name}" is now "{other}".'] = None
        return other
