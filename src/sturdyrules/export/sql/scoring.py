"""A query's later steps: from the cells as read to the class, the probabilities and the reasons."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

from sturdyrules.errors import InputError
from sturdyrules.export.exportable import decision_table, list_choices
from sturdyrules.export.sql.dialects import BREAK, Dialect, case, chain
from sturdyrules.export.sql.query import Query
from sturdyrules.export.sql.reading import Cells
from sturdyrules.models.costs import REJECTED
from sturdyrules.models.model import Model
from sturdyrules.models.rule_list import RuleList
from sturdyrules.models.scorecard import Rule, Scorecard, Slope
from sturdyrules.models.scorecard.explaining import N_REASONS
from sturdyrules.models.scorecard.terms import STEP_TOLERANCE, Term, divide
from sturdyrules.tables.names import as_text

MAX_SCORED_CLASSES = 500  # each takes three columns, and PostgreSQL allows 1,664 in all
LEAST_EXPONENT = -1000  # PostgreSQL raises an error when a power underflows

Value = TypeVar("Value", bound=Hashable)


def score_rule_list(model: RuleList, query: Query) -> None:
    """Add the number of the first rule that matches, and what follows from it."""
    sql, cells = query.dialect, Cells(model, query)
    matches = [(cells.all_of(body), str(number)) for number, body in enumerate(model.bodies, 1)]
    rule = query.define("scores", "prediction_rule", case(matches, "0"))

    def by_rule(values: Iterable[Value]) -> list[tuple[str, Value]]:
        numbers = defaultdict(list)
        for number, value in enumerate(values, 1):
            numbers[value].append(number)
        return [(sql.among(rule, found), value) for value, found in numbers.items()]

    # A rule gives its own class one probability, and the other classes equal parts of the rest.
    labels = [(test, str(label)) for test, label in by_rule(r.label for r in model.rules)]
    label = query.define("outcome", "_prediction_class", case(labels, "-1"))
    shares = by_rule(float(model.outcomes[i, r.label]) for i, r in enumerate(model.rules))
    own = sql.as_double(case([(test, sql.literal(share)) for test, share in shares]))
    own = query.define("outcome", "_prediction_probability", own)

    *choices, default = list_choices(model)
    decisions = [(test, _label(model, sql, choice)) for test, choice in by_rule(choices)]
    probabilities = [
        case(
            [(f"{rule} = 0", sql.literal(prior)), (f"{label} = {k}", own)],
            f"(1 - {own}) / {len(model.class_counts) - 1}",
        )
        for k, prior in enumerate(model.outcomes[-1].tolist())
    ]
    _add_results(model, query, cells, case(decisions, _label(model, sql, default)), probabilities)


def score_scorecard(model: Scorecard, query: Query) -> None:
    """Add each class's total, and what follows from the totals."""
    if len(model.intercept) > MAX_SCORED_CLASSES:
        raise InputError(f"SQL takes a scorecard of up to {MAX_SCORED_CLASSES} classes")
    sql, cells = query.dialect, Cells(model, query)
    terms = [[str(start)] for start in model.intercept]
    for rule in model.rules:
        for points in rule.points:
            if_false = [(f"NOT ({cells.all_of(rule.conditions)})", points.if_false)]
            terms[points.label] += _rule_points(cells, rule, points.if_true, if_false)
    for slope in model.slopes:
        terms[slope.label].append(_slope_points(cells, sql, slope))
    totals = [
        query.define("scores", f"prediction_points_{number}", _sum(own))
        for number, own in enumerate(terms, 1)
    ]

    scale, undecided = sql.literal(model.points_to_double_odds), ""
    if model.undecided_step:
        tests = map(cells.all_of, model.bodies)
        counts = [case([(f"({test}) OR NOT ({test})", "0")], "1") for test in tests]
        undecided = query.define("scores", "prediction_undecided", _sum(counts))
        scale = f"({scale} + {sql.as_double(undecided)} * {sql.literal(model.undecided_step)})"
    scores = [
        f"{sql.as_double(total)} + {sql.literal(offset)}" if offset else total
        for total, offset in zip(totals, model.class_offsets.tolist(), strict=True)
    ]
    highest = query.define("highest", "_prediction_highest", sql.greatest(scores))
    odds = []
    for number, score in enumerate(scores, 1):
        exponent = f"{sql.as_double(f'{score} - {highest}')} / {scale}"
        power = f"POWER({sql.as_double('2')}, {sql.greatest([exponent, str(LEAST_EXPONENT)])})"
        odds.append(query.define("odds", f"_odds_{number}", power))
    all_odds = f"({odds[0]} + {odds[1]})"
    if len(odds) > 2:  # written once, or the text would grow as the square of the classes
        all_odds = query.define("all_odds", "_all_odds", _sum(odds))

    if len(totals) == 2:
        predicted = None
        decision = _decision_of_two(model, sql, totals, undecided)
    else:  # a tie goes to the first class
        first = case([(f"{score} = {highest}", str(k)) for k, score in enumerate(scores)])
        predicted = query.define("odds", "_prediction_class", first)
        names = [(str(label), _label(model, sql, label)) for label in range(len(totals))]
        decision = case(names, of=predicted)
    _add_results(model, query, cells, decision, [f"{own} / {all_odds}" for own in odds])
    if sql.greatest_function:
        _add_reasons(model, query, cells, predicted)


def _rule_points(
    cells: Cells, rule: Rule, if_true: int, if_false: Sequence[tuple[str, int]]
) -> list[str]:
    """Return a rule's points, or nothing if they are all 0. The first test that holds counts."""
    branches = [(cells.all_of(rule.conditions), if_true)] * (if_true != 0) + list(if_false)
    while branches and not branches[-1][1]:
        branches.pop()
    return [_gated(cells, rule, [(test, str(n)) for test, n in branches])] if branches else []


def _slope_points(cells: Cells, sql: Dialect, slope: Slope) -> str:
    x, low = cells.measurement(slope.column), sql.literal(slope.low)
    steps = f"({x} - {low}) / {sql.literal(slope.step)} + {STEP_TOLERANCE}"
    whole_steps = sql.as_integer(f"FLOOR({steps})")
    branches = [
        (f"{x} < {low}", str(slope.start)),
        (f"{steps} >= {slope.n_steps}", str(slope.start + slope.per_step * slope.n_steps)),
        (f"{x} >= {low}", f"{slope.start} + {slope.per_step} * {whole_steps}"),
    ]
    return _gated(cells, slope, branches)


def _gated(cells: Cells, term: Term, branches: list[tuple[str, str]]) -> str:
    """Finish a term. A stand-in gives 0 while the column that it stands in for has a value."""
    if term.if_missing is not None:
        branches = [(f"{cells.measurement(term.if_missing)} IS NOT NULL", "0"), *branches]
    return case(branches, "0")


def _decision_of_two(model: Scorecard, sql: Dialect, totals: list[str], undecided: str) -> str:
    total = f"{totals[model.points_for]} - {totals[1 - model.points_for]}"
    outer = []
    for most_undecided, ranges in decision_table(model):
        inner = [(f"{total} <= {limit}", _label(model, sql, choice)) for limit, choice in ranges]
        outer.append((f"{undecided} <= {most_undecided}", case(inner[:-1], inner[-1][1])))
    return case(outer[:-1], outer[-1][1])


def _add_results(
    model: Model, query: Query, cells: Cells, decision: str, probabilities: list[str]
) -> None:
    query.output("prediction", cells.if_readable(decision))
    for label, probability in zip(model.target.classes, probabilities, strict=True):
        query.output(f"probability_{as_text(label)}", cells.if_readable(probability))


def _add_reasons(model: Scorecard, query: Query, cells: Cells, predicted: str | None) -> None:
    """Name the columns with the most points, for or against, as `explain` does."""
    sql, n_columns = query.dialect, len(cells.inputs)
    by_column = _points_by_column(model, sql, cells)
    ranks = []  # one number that orders the columns: by their points, then by their position
    names, points = [], []
    for position, name in enumerate(cells.inputs):
        if by_class := [(str(label), _sum(own)) for label, own in by_column[name].items() if own]:
            own = case(by_class, "0", of=predicted) if predicted else by_class[0][1]
            step = "by_column" if predicted else "scores"
            own = query.define(step, f"_points_{cells.identifiers[name]}", own)
            ranks.append(f"ABS({own}) * {n_columns} + {n_columns - 1 - position}")
            names.append((ranks[-1], sql.literal(name)))
            points.append((ranks[-1], own))

    candidates = ranks
    for number in range(1, N_REASONS + 1):
        reason, its_points = sql.as_text("NULL"), "0"
        if number <= len(ranks):
            top = query.define(f"reason_{number}", f"_reason_{number}", sql.greatest(candidates))
            reason = case([(f"{top} >= {n_columns}", case(names, of=top))])
            its_points = case(points, of=top)
            candidates = [case([(f"{rank} < {top}", rank)], "0") for rank in ranks]
        query.output(f"reason_{number}", cells.if_readable(reason))
        query.output(f"reason_{number}_points", cells.if_readable(its_points))


def _points_by_column(
    model: Scorecard, sql: Dialect, cells: Cells
) -> dict[str, dict[int, list[str]]]:
    """Return, for each column and class, the points that its terms credit to that column.

    A true rule's points are divided among its columns. A false rule's go to the column of its
    first false condition.
    """
    found: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for label, (_, terms) in model.by_class.items():
        for term in terms:
            if isinstance(term, Slope):
                found[term.column][label].append(_slope_points(cells, sql, term))
                continue
            (points,) = term.points
            parts = divide(points.if_true, len(term.columns))
            for name, part in zip(term.columns, parts, strict=True):
                if_false = [
                    (f"NOT ({cells.test(test)})", points.if_false * (test.column == name))
                    for test in term.conditions
                ]
                found[name][label] += _rule_points(cells, term, part, if_false)
    return found


def _sum(terms: Sequence[str]) -> str:
    return chain(f"{BREAK}+ ", terms) or "0"


def _label(model: Model, sql: Dialect, choice: int) -> str:
    return "NULL" if choice == REJECTED else sql.literal(model.target.classes[choice])
