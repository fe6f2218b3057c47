"""PRISM's rule search (Cendrowska 1987): cover each class with rules that make no mistake.

An *item* is one value of one column, numbered in column order, then value order. A *histogram*
counts, for each item, the rows that have it. Each count is a pair packed into one integer: all rows
in the low half, and the rows of the class being learned in the high half.
"""

from functools import cache

import numpy as np

from sturdyrules.arrays import Codes, Flags, Ints, Items
from sturdyrules.errors import InputError
from sturdyrules.kernels import kernel
from sturdyrules.models.conditions import Condition, bin_condition
from sturdyrules.models.rule_list import Rule
from sturdyrules.progress import steps
from sturdyrules.tables.binning import Binning
from sturdyrules.tables.table import Table

MAX_ROWS = 1_000_000
MAX_CATEGORIES = 5000  # in one column

POSITIVE = 1 << 32
ROWS = POSITIVE - 1
CACHED_COUNTS = 1 << 22  # the most entries in all cached histograms together


def check_size(table: Table) -> None:
    if (n_rows := len(table)) > MAX_ROWS:
        raise InputError(
            f"PRISM and CRA take at most {MAX_ROWS:,} rows, not {n_rows:,}: their time can grow "
            "as the square of the rows. Use a sample, or the sturdy learner"
        )
    for column in table.schema.columns:
        if len(column.code_of) > MAX_CATEGORIES:
            raise InputError(
                f'"{column.name}" has {len(column.code_of):,} categories, and PRISM and CRA take '
                f"at most {MAX_CATEGORIES:,}. Leave it out, or use the sturdy learner"
            )


def rules_by_cluster(
    binning: Binning, codes: Codes, labels: Ints, clusters: Ints
) -> list[list[Rule]]:
    """Learn one set of rules in each cluster."""
    rule_sets = []
    for cluster in steps("cluster", range(clusters.max() + 1)):
        rows = np.flatnonzero(clusters == cluster)
        rule_sets.append(prism_rules(binning, codes.take(rows, axis=1), labels[rows], cluster))
    return rule_sets


def prism_rules(binning: Binning, codes: Codes, labels: Ints, cluster: int = 0) -> list[Rule]:
    """Learn rules from binned rows. Their counts refer to the rows still uncovered at the time."""
    offsets = np.cumsum([0, *binning.sizes], dtype=np.int32)
    n_items = int(offsets[-1])
    items = np.empty(codes.shape[::-1], np.uint16 if n_items < 2**16 else np.uint32)
    _number_items(codes, offsets, items)
    column_of = np.repeat(np.arange(len(codes)), binning.sizes)
    index = _index(items, n_items)
    found = np.empty((len(items), 2), np.int64)  # every rule accounts for at least one row
    members = np.empty(items.size, np.int32)

    @cache
    def condition(item: int) -> Condition:
        return bin_condition(binning, column_of[item], item - offsets[column_of[item]])

    rules = []
    for label in steps("class", np.flatnonzero(np.bincount(labels)).tolist()):
        n_rules = _cover(items, *index, labels == label, column_of, found, members)
        ends, counts = found[:n_rules].T.tolist()
        tests = tuple(map(condition, members[: max(ends, default=0)].tolist()))
        rules += [
            Rule(tests[start:end], label, count >> 32, count & ROWS, cluster)
            for start, end, count in zip([0, *ends], ends, counts, strict=False)
        ]
    return rules


@kernel
def _number_items(codes: Codes, offsets: Codes, items: Items) -> None:
    """Fill in each cell's item. Missing cells all get one spare item, which is never chosen."""
    for row in range(len(items)):
        for column in range(len(codes)):
            code = codes[column, row]
            items[row, column] = offsets[-1] if code < 0 else offsets[column] + code


@kernel
def _cover(
    items: Items,
    starts: Ints,
    rows_with: Codes,
    positive: Flags,
    column_of: Ints,
    rules: Ints,
    members: Codes,
) -> int:
    """Learn one class's rules from `items`, of shape (n_rows, n_columns), and count them.

    Their items are written end to end in `members`. Each row of `rules` gets where a rule's items
    end, and the count of the rows that it covers. `starts` and `rows_with` are from `_index`.
    """
    n_rows, n_items = len(items), len(column_of)
    rows = np.empty(n_rows, np.int32)
    increment = np.empty(n_rows, np.int64)  # what a row adds to a count; 0 once it is covered
    used = np.zeros(items.shape[1], np.bool_)
    # The costliest histograms are updated as rows are covered, and not counted again for each rule.
    # Slot 0 is for all uncovered rows, and the others for those with some rule's first item.
    cached = np.empty((2 + min(n_items, CACHED_COUNTS // (n_items + 1)), n_items + 1), np.int64)
    spare = len(cached) - 1
    n_rules = n_members = 0
    for row in range(n_rows):
        rows[row] = row
        increment[row] = 1 + POSITIVE * positive[row]
    slot_of, n_slots = np.zeros(n_items + 1, np.int64), 1
    _fill_histogram(cached[0], items, rows, increment)
    item = _best_item(cached[0], column_of, used)
    while item >= 0:
        count, size, at_first_item = cached[0, item], 0, True
        for row in rows_with[starts[item] : starts[item + 1]]:
            rows[size] = row
            size += increment[row] != 0
        while True:
            members[n_members] = item
            n_members += 1
            used[column_of[item]] = True
            if count >> 32 == count & ROWS:
                break
            slot = slot_of[item] if at_first_item else 0
            if not slot:
                slot = spare
                if at_first_item and n_slots < spare:
                    slot_of[item] = slot = n_slots
                    n_slots += 1
                _fill_histogram(cached[slot], items, rows[:size], increment)
            item, at_first_item = _best_item(cached[slot], column_of, used), False
            if item < 0:
                break
            count = cached[slot, item]
            size = _keep(rows[:size], items[:, column_of[item]], item)
        rules[n_rules, 0], rules[n_rules, 1] = n_members, count
        n_rules += 1
        _remove_covered(rows[:size], items, increment, cached, slot_of)
        used[:] = False
        item = _best_item(cached[0], column_of, used)
    return n_rules


@kernel
def _index(items: Items, n_items: int) -> tuple[Ints, Codes]:
    """List the rows that have each item, item after item, and where each item's list starts."""
    starts = np.zeros(n_items + 3, np.int64)
    for item in items.ravel():
        starts[item + 2] += 1
    for i in range(2, len(starts)):
        starts[i] += starts[i - 1]
    rows_with = np.empty(items.size, np.int32)
    for row in range(len(items)):
        for item in items[row]:
            rows_with[starts[item + 1]] = row
            starts[item + 1] += 1
    return starts, rows_with


@kernel
def _fill_histogram(histogram: Ints, items: Items, rows: Codes, increment: Ints) -> None:
    histogram[:] = 0
    for row in rows.view(np.uint32):  # unsigned indices spare the test for negative ones
        amount = increment[row]
        for column in range(items.shape[1]):
            histogram[items[row, column]] += amount


@kernel
def _keep(rows: Codes, column: Items, item: int) -> int:
    """Move the rows that have an item to the front, and count them."""
    size = np.uint64(0)
    for row in rows.view(np.uint32):
        rows[size] = row
        size += np.uint64(column[row] == item)
    return np.int64(size)  # type: ignore[return-value]


@kernel
def _remove_covered(
    rows: Codes, items: Items, increment: Ints, cached: Ints, slot_of: Ints
) -> None:
    """Take covered rows out of every cached histogram."""
    for row in rows:
        for item in items[row]:
            cached[0, item] -= increment[row]
            if slot_of[item]:
                for other in items[row]:
                    cached[slot_of[item], other] -= increment[row]
        increment[row] = 0


@kernel
def _best_item(histogram: Ints, column_of: Ints, used: Flags) -> int:
    """Return the most accurate item, or -1. A tie goes to more correct rows, then to the first."""
    best, best_p, best_t = -1, 0, 1
    for item in range(len(column_of)):
        p, t = histogram[item] >> 32, histogram[item] & ROWS
        lead = p * best_t - best_p * t
        # Adding the tie-break leaves one branch, which is seldom taken and so is predicted well.
        if lead + (p > best_p) > 0 and not used[column_of[item]]:
            best, best_p, best_t = item, p, t
    return best
