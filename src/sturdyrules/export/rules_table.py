"""A scorecard's terms as a table for a spreadsheet, and the terms of such a table once edited."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from os import PathLike
from typing import Any, NamedTuple

import pandas as pd
from msgspec.structs import replace

from sturdyrules.errors import InputError, did_you_mean, prefix_errors
from sturdyrules.files import FilePath
from sturdyrules.io.formats import open_source
from sturdyrules.io.source import Options
from sturdyrules.io.spreadsheet import inert
from sturdyrules.models.conditions import Special, number, quote
from sturdyrules.models.model import Model
from sturdyrules.models.scorecard import ClassPoints, Rule, Scorecard, Slope, Term
from sturdyrules.models.scorecard.parsing import Parser
from sturdyrules.tables.names import as_text, fold
from sturdyrules.tables.schema import Schema, Target
from sturdyrules.tables.spellings import Spellings

READ = ("conditions", "if_missing", "class")  # the other columns are for the reader alone
RulesSource = FilePath | pd.DataFrame | Sequence[Term]


class GivenRules(NamedTuple):
    terms: tuple[Term, ...]  # only the classes of their points matter
    special_values: dict[str, tuple[float, ...]]


def to_rules_table(model: Model) -> str:
    """Return `rules_` as CSV, grouped by column, and a row for each column with special values."""
    if not isinstance(model, Scorecard):
        raise InputError("only a sturdy model has a table of rules to edit")
    places = _places(model.terms)
    frame = model.rules_frame().sort_values("rule", key=lambda n: n.map(places), kind="stable")
    frame["class"] = frame["class"].map(as_text)
    rows: list[list[Any]] = [list(frame), *frame.to_numpy(object).tolist()]
    for name, codes in model.special_values.items():
        if not codes:
            continue
        text = f"{quote(name)} is one of the codes {{{', '.join(map(number, codes))}}}"
        rows.append([text if column == "conditions" else None for column in frame])
    file = io.StringIO()
    # All text is quoted: a spreadsheet may split at a semicolon, and find a formula after it.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(map(_written, row) for row in rows)
    text = file.getvalue()
    return text if text.isascii() else "\ufeff" + text  # without the mark, Excel misreads UTF-8


def _places(terms: Sequence[Term]) -> dict[int, int]:
    """Map each term's number to its place: by column, then its stand-ins; compound rules last."""
    first: dict[str, int] = {}
    keys = []
    for i, term in enumerate(terms, 1):
        stand_in, column = term.if_missing is not None, term.if_missing or term.columns[0]
        compound = len(term.columns) > 1 and not stand_in
        keys.append((compound, i if compound else first.setdefault(column, i), stand_in, i))
    return {key[-1]: place for place, key in enumerate(sorted(keys))}


def read_rules(source: RulesSource, schema: Schema, target: Target) -> GivenRules:
    """Take terms from a file, from a DataFrame like `rules_`, or as they are.

    Raises InputError, which names the row, for a term that does not fit the data.
    """
    if isinstance(source, pd.DataFrame):
        places = [f"rules, at index {label}" for label in source.index]
        return _parse("rules", source.set_axis(places), schema, target)
    if isinstance(source, str | PathLike):
        return _parse(str(source), _read_file(source), schema, target)
    return _checked(source, schema, target)


def _read_file(path: FilePath) -> pd.DataFrame:
    """Read the cells as typed, with each row's place in the file as its index."""
    with open_source(path, Options(header=True), READ) as source:
        batches = list(source.batches)
    cells = [
        list(map(_typed, row))
        for batch in batches
        for row in zip(*(column.to_pylist() for column in batch.cells.columns), strict=True)
    ]
    places = [f"{path}, row {line}" for batch in batches for line in batch.lines]
    return pd.DataFrame(cells, index=places, columns=source.names, dtype=object)


def _parse(name: str, frame: pd.DataFrame, schema: Schema, target: Target) -> GivenRules:
    frame = frame.rename(columns=lambda column: re.sub(r"[\s-]+", "_", fold(str(column))))
    for wanted in set(READ) - set(frame):  # a misspelled heading must not pass for an absent one
        if close := get_close_matches(wanted, frame.columns, cutoff=0.8):
            raise InputError(f'{name} has a column "{close[0]}". Did you mean "{wanted}"?')
    if "conditions" not in frame:
        raise InputError(f'{name} has no column "conditions"; start from `export --format rules`')
    cells = frame.loc[:, ~frame.columns.duplicated()].reindex(columns=list(READ)).astype(object)
    parser, classes = Parser(schema), list(map(as_text, target.classes))
    spellings, labels = Spellings(classes, missing_codes=()), dict[Term, list[int]]()
    for place, *row in cells.itertuples():
        conditions, if_missing, label = ("" if pd.isna(cell) else as_text(cell) for cell in row)
        with prefix_errors(place):
            if not conditions.strip() or (term := parser.term(conditions)) is None:
                continue  # clearing a cell deletes its rule
            if if_missing.strip():
                term = replace(term, if_missing=parser.column(if_missing).name)
                if term.if_missing in term.columns:
                    raise InputError(f'"{term.if_missing}" cannot stand in for itself')
            given = labels.setdefault(term, [])
            if label.strip():
                if (code := spellings.code(label)) < 0:
                    raise InputError(f'there is no class "{label}". {did_you_mean(label, classes)}')
                given.append(code)
    if not labels:
        raise InputError(f"{name} lists no rules")
    # A row without a class scores every class or, of two, the one that the other rows name.
    usual = [label for given in labels.values() for label in given][:1] or [1]
    usual = usual if len(classes) == 2 else list(range(len(classes)))
    terms = (one for term, given in labels.items() for one in _for_classes(term, given or usual))
    return GivenRules(tuple(terms), parser.special_values)


def _for_classes(term: Term, labels: list[int]) -> Iterator[Term]:
    if isinstance(term, Rule):
        yield replace(term, points=tuple(ClassPoints(label, 0, 0) for label in sorted(set(labels))))
    else:
        yield from (replace(term, label=label) for label in sorted(set(labels)))


def _checked(terms: Any, schema: Schema, target: Target) -> GivenRules:
    if not isinstance(terms, Sequence) or not all(isinstance(t, Rule | Slope) for t in terms):
        raise InputError("rules must be the path of a table, or a DataFrame like rules_")
    rules = tuple(term for term in terms if isinstance(term, Rule))
    codes: dict[str, tuple[float, ...]] = {}
    for test in dict.fromkeys(test for rule in rules for test in rule.conditions):
        if isinstance(test, Special):
            codes[test.column] = (*codes.get(test.column, ()), test.value)
    try:
        Scorecard(
            schema=schema,
            target=target,
            intercept=(0,) * len(target.classes),
            rules=rules,
            slopes=tuple(term for term in terms if isinstance(term, Slope)),
            points_to_double_odds=1,
            special_values=codes,
        ).check()
    except ValueError as error:
        raise InputError(f"rules: {error}") from None
    return GivenRules(tuple(terms), codes)


def _written(cell: Any) -> Any:
    if pd.isna(cell):
        return None
    return int(cell) if isinstance(cell, float) and cell.is_integer() else inert(cell)


def _typed(cell: Any) -> Any:
    """Take off the apostrophe that kept a cell from being a formula."""
    return cell[1:] if isinstance(cell, str) and cell[1:] != cell == inert(cell[1:]) else cell
