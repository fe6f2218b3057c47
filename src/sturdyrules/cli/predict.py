"""`sturdyrules predict`: add a saved model's predictions to a file's rows, a batch at a time.

It never imports scikit-learn, so that it starts quickly.
"""

import sys
from argparse import Namespace
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from sturdyrules.cli.console import announce_compiling, check_output, output, progress
from sturdyrules.errors import InputError
from sturdyrules.io.c45 import names_file
from sturdyrules.io.columns import as_texts_or_missing
from sturdyrules.io.formats import open_source
from sturdyrules.io.scoring import Batch, Scoring
from sturdyrules.io.source import Options, counted
from sturdyrules.io.writing import table_writer
from sturdyrules.models.costs import REJECTED
from sturdyrules.models.model import Model
from sturdyrules.models.model_file import read_model
from sturdyrules.tables.names import as_text
from sturdyrules.tables.tally import InputTally

BATCH_CELLS = 1_000_000
EXPLAINED_ROWS = 5000  # reasons can run to kilobytes a row
DIGITS = 6


def run(arguments: Namespace) -> None:
    data = arguments.data
    check_output(arguments.output, arguments.model, data, names_file(data))
    write = table_writer(arguments.output)
    model, options = read_model(arguments.model).model, Options(**arguments.reading)
    size = BATCH_CELLS // (len(model.schema.columns) + len(model.target.classes)) + 1
    size = min(size, EXPLAINED_ROWS) if arguments.explain else size
    with (
        announce_compiling(),
        output(arguments.output) as scratch,
        open_source(data, options, model.schema.names) as source,
        progress("Predicting", ": {n:,} rows") as bar,
    ):
        used, distributions = model.columns_used, model.takes_distributions
        scoring = Scoring(source, model.schema, model.target.name, used, distributions)
        typed = arguments.output and arguments.output.name.lower().endswith(".parquet")
        predictor = _Predictor(model, arguments.explain, not typed, bar.update)
        try:
            write(scratch, map(predictor.answer, scoring.batches(size)))
        except InputError as error:
            named = str(error).startswith(str(source.path))
            raise (error if named else InputError(f"{data}: {error}")) from None
    for note in [*scoring.notes(), *model.input_warnings(predictor.tally), *predictor.notes]:
        print(f"note: {note}", file=sys.stderr)
    if arguments.output:
        print(
            f"Wrote {counted(predictor.tally.n_rows, 'row')} to {arguments.output}", file=sys.stderr
        )


class _Predictor:
    def __init__(
        self, model: Model, explain: bool, text_labels: bool, advance: Callable[[int], object]
    ) -> None:
        self.model, self.explain, self.advance = model, explain, advance
        self.text_labels = text_labels  # Arrow would spell True and 1.0 as true and 1
        self.tally = InputTally()
        self.notes: dict[str, None] = {}  # each once, in order

    def answer(self, batch: Batch) -> pa.Table:
        """Return the rows as given, with the model's columns added."""
        probabilities, _, choices = self.model.predict_frame(batch.frame, self.tally)
        classes = self.model.target.classes
        labels = list(map(str, classes)) if self.text_labels else classes
        added = {"prediction": pa.array(labels).take(pa.array(choices, mask=choices == REJECTED))}
        for label, column in zip(classes, np.round(probabilities.T, DIGITS), strict=True):
            added[f"probability_{as_text(label)}"] = pa.array(column)
        if self.explain:
            table = self.model.encode(batch.frame)
            reasons = self.model.explain(table).drop(columns=["prediction", "probability"])
            for name, cells in reasons.items():
                texts = as_texts_or_missing(cells)
                added[str(name)] = pa.array(texts, pa.string(), from_pandas=True)
        self.advance(len(choices))
        given = batch.given.column_names
        names = [self._renamed(name, {*added, *given}) if name in added else name for name in given]
        return pa.table([*batch.given.columns, *added.values()], names=[*names, *added])

    def _renamed(self, name: str, taken: set[str]) -> str:
        """Rename an input column that has the name of an added one."""
        other = name
        while other in taken:
            other = f"input_{other}"
        self.notes[f'The input\'s column "{name}" is now "{other}".'] = None
        return other
