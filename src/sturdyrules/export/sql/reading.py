"""A query's first steps: reading each cell as the model does, whatever its column's type."""

from sturdyrules.export.exportable import identifiers
from sturdyrules.export.inputs import CategoryInput, NumberInput, inputs_of
from sturdyrules.export.sql.dialects import case, chain
from sturdyrules.export.sql.query import Query
from sturdyrules.models.conditions import Blank, Body, Condition, Interval, Missing, Special
from sturdyrules.models.model import Model

NOT_A_NUMBER = ("NaN", "nan", "-nan")  # a float's NaN, cast to text


class Cells:
    """Adds the model's inputs to a query, and writes tests on them. An undecided test is NULL."""

    def __init__(self, model: Model, query: Query) -> None:
        self.inputs = inputs_of(model)
        self.identifiers = identifiers(self.inputs)
        self._sql = query.dialect
        self._folded = {  # each cell as text, trimmed and in lower case
            name: query.define("texts", f"_text_{short}", f"LOWER({self._trimmed(name)})")
            for name, short in self.identifiers.items()
        }
        self._values: dict[str, str] = {}
        errors = []
        for name, column in self.inputs.items():
            value = self._number(column) if isinstance(column, NumberInput) else self._key(column)
            self._values[name] = query.define("inputs", f"_input_{self.identifiers[name]}", value)
            errors += self._errors(column) if isinstance(column, NumberInput) else []
        self._error = query.define("scores", "prediction_error", case(errors)) if errors else None

    def if_readable(self, result: str) -> str:
        """Withhold a result from a row that `predict` would refuse."""
        return case([(f"{self._error} IS NULL", result)]) if self._error else result

    def measurement(self, name: str) -> str:
        """Return a cell's value, which is NULL if it is missing or a special value."""
        value, column = self._values[name], self.inputs[name]
        for code in column.special_values if isinstance(column, NumberInput) else ():
            value = f"NULLIF({value}, {self._sql.literal(code)})"
        return value

    def all_of(self, body: Body) -> str:
        return chain(" AND ", [self.test(condition) for condition in body]) or "1 = 1"

    def test(self, condition: Condition) -> str:
        sql, column = self._sql, self.inputs[condition.column]
        value = self._values[column.name]
        if isinstance(condition, Interval):
            x, ends = self.measurement(column.name), ((">=", condition.low), ("<", condition.high))
            bounds = [f"{x} {sign} {sql.literal(end)}" for sign, end in ends if end is not None]
            return " AND ".join(bounds) or f"{x} = {x}"
        if isinstance(condition, Special):
            return f"{value} = {sql.literal(condition.value)}"
        if isinstance(condition, Missing):
            return f"{value} IS {'' if condition.missing else 'NOT '}NULL"
        if isinstance(column, NumberInput):
            return f"{value} IS NULL"
        if isinstance(condition, Blank):
            return f"{case([(f'{value} IS NOT NULL', '0'), (self._is_blank(column), '1')])} = 1"
        return sql.among(value, column.listed(condition), negated=condition.negated)

    def _cell(self, name: str) -> str:
        return f"t.{self._sql.name(name)}"  # unqualified, SQLite takes an unknown name as a string

    def _trimmed(self, name: str) -> str:
        return self._sql.trimmed(self._cell(name))

    def _number(self, column: NumberInput) -> str:
        sql, text = self._sql, self._folded[column.name]
        changes = [(sql.literal(x), "NULL") for x in column.missing_numbers] + [
            (sql.literal(x), "NULL" if meant in column.missing_numbers else sql.literal(meant))
            for x, meant in column.from_float32.items()
        ]
        branches = [(test, case(changes, x, of=x)) for test, x in self._readings(column)]
        branches += [(sql.among(sql.exactly(text), [word]), str(x)) for word, x in sql.truths]
        return case(branches)

    def _readings(self, column: NumberInput) -> list[tuple[str, str]]:
        """List the ways in which a cell can be a number: the test for each, and the value."""
        sql, text = self._sql, self._folded[column.name]
        cell = self._cell(column.name)
        plain, number = sql.is_number(text), sql.number(cell)
        if column.thousands_below is not None:
            grouped = f"LENGTH({text}) > 4 AND SUBSTR({text}, ABS(LENGTH({text}) - 3), 1) = '.'"
            size = case([(plain, f"ABS({number})")])  # in a CASE, so that a word is never cast
            is_text = sql.is_text(cell) or f"{size} < {sql.literal(column.thousands_below)}"
            plain = f"{plain} AND NOT ({grouped} AND {size} >= 1 AND {is_text})"
        readings = [(plain, number)]
        if column.replacements:
            for old, new in column.replacements:
                text = f"REPLACE({text}, {sql.literal(old)}, {sql.literal(new)})"
            readings.append((sql.is_number(text), sql.as_double(text)))
        return readings

    def _errors(self, column: NumberInput) -> list[tuple[str, str]]:
        """List the cells that `predict` would refuse: the test for each kind, and a message."""
        sql, text, value = self._sql, self._folded[column.name], self._values[column.name]
        errors = {}
        if not column.any_word_is_missing:
            stray = sql.among(sql.exactly(text), column.missing_words, negated=True)
            tests = [f"{value} IS NULL", stray]
            if column.missing_numbers:
                tests += [f"NOT ({test})" for test, _ in self._readings(column)]
            errors["not a number"] = " AND ".join(tests)
        if column.largest_fraction is not None:
            too_large = f"ABS({self.measurement(column.name)}) > {column.largest_fraction}"
            errors["a percentage without its sign"] = f"{too_large} AND {sql.is_number(text)}"
        return [(test, sql.literal(f"{column.name}: {what}")) for what, test in errors.items()]

    def _key(self, column: CategoryInput) -> str:
        sql, cell = self._sql, self._cell(column.name)
        exact, folded = sql.exactly(sql.as_text(cell)), sql.exactly(self._folded[column.name])
        steps = [
            (exact, column.exact, exact),
            (sql.exactly(self._trimmed(column.name)), column.shadowed, "NULL"),
            (folded, column.folded, folded),
        ]
        branches = [(sql.among(text, values), result) for text, values, result in steps if values]
        keys = [(sql.literal(x), sql.literal(key)) for x, key in column.by_number.items()]
        return case(branches, case(keys, of=self._code_value(column)) if keys else None)

    def _code_value(self, column: CategoryInput) -> str:
        """Return the number that a cell spells, as 04 and 4.00 do 4, or else NULL."""
        sql, text = self._sql, self._folded[column.name]
        digits = f"REPLACE({text}, ',', '.')" if column.decimal_comma else text
        plain = f"{sql.is_number(digits)} AND {text} = REPLACE({text}, 'e', '')"  # 1E2 is not 100
        truths = [(sql.among(sql.exactly(text), [word]), str(x)) for word, x in sql.truths]
        return case([*truths, (plain, sql.as_double(digits))])

    def _is_blank(self, column: CategoryInput) -> str:
        sql, cell, spellings = self._sql, self._cell(column.name), column.spellings
        listed = sql.among(sql.exactly(self._trimmed(column.name)), spellings.missing_texts)
        tests = [f"{cell} IS NULL", listed, sql.among(sql.as_text(cell), NOT_A_NUMBER)]
        if spellings.missing_numbers:
            tests.append(sql.among(self._code_value(column), spellings.missing_numbers))
        return " OR ".join(tests)
