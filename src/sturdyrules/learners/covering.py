"""PRISM (Cendrowska 1987): cover each class with rules that make no mistake, one at a time."""

import numpy as np

from sturdyrules.arrays import Codes, Flags, Ints
from sturdyrules.kernels import kernel
from sturdyrules.rules.conditions import bin_condition
from sturdyrules.rules.rule_list import Rule
from sturdyrules.tables.binning import Binning

# An "item" is one value of one column, numbered in column order, then value order. A tally keeps
# two counts in one integer, rows in the low half and rows of the wanted class in the high half.
POSITIVE = 1 << 32
ROWS = POSITIVE - 1


def rules_by_cluster(
    binning: Binning, codes: Codes, labels: Ints, clusters: Ints
) -> list[list[Rule]]:
    """Learn one set of rules in each cluster."""
    groups = (np.flatnonzero(clusters == cluster) for cluster in range(clusters.max() + 1))
    return [
        prism_rules(binning, codes.take(rows, axis=1), labels[rows], cluster)
        for cluster, rows in enumerate(groups)
    ]


def prism_rules(binning: Binning, codes: Codes, labels: Ints, cluster: int = 0) -> list[Rule]:
    """Learn rules from binned rows. Their counts refer to the rows still uncovered at the time."""
    offsets = np.cumsum([0, *binning.sizes], dtype=np.int32)
    n_items = int(offsets[-1])
    # Unknown cells all go to one spare item, which is never chosen.
    items = np.where(codes < 0, np.int32(n_items), codes + offsets[:-1, None]).T.copy()
    column_of = np.repeat(np.arange(len(codes)), binning.sizes)
    rules = np.empty((len(items), 3), np.int64)  # every rule accounts for at least one row
    members = np.empty(items.size, np.int32)
    rules = rules[: _cover(items, labels, int(labels.max()) + 1, column_of, rules, members)]
    ends = [0, *rules[:, 0].tolist()]
    chosen = members[: ends[-1]].tolist()
    conditions = {
        item: bin_condition(binning, column_of[item], item - offsets[column_of[item]])
        for item in set(chosen)
    }
    tests = [conditions[item] for item in chosen]
    return [
        Rule(tuple(tests[start:end]), label, tally >> 32, tally & ROWS, cluster)
        for start, (end, label, tally) in zip(ends, rules.tolist(), strict=False)
    ]


@kernel
def _cover(
    items: Codes, labels: Ints, n_classes: int, column_of: Ints, rules: Ints, members: Codes
) -> int:
    """Write the rules' items end to end, and each rule's end, class and tally. Count the rules."""
    n_rows, n_items = len(items), len(column_of)
    starts, rows_with = _index(items, n_items)
    rows = np.empty(n_rows, np.int32)
    worth = np.empty(n_rows, np.int64)  # what a row adds to a tally; 0 once it is covered
    narrowed = np.zeros(n_items + 1, np.int64)
    used = np.zeros(items.shape[1], np.bool_)
    n_rules = n_members = 0
    for label in range(n_classes):
        for row in range(n_rows):
            rows[row] = row
            worth[row] = 1 + POSITIVE * (labels[row] == label)
        # Tallies over the uncovered rows are kept up to date, so no rule starts by counting.
        uncovered = np.zeros(n_items + 1, np.int64)
        _add(uncovered, items, rows, worth, 1)
        item = _best(uncovered, column_of, used)
        while item >= 0:
            tally, size = uncovered[item], 0
            for row in rows_with[starts[item] : starts[item + 1]]:
                rows[size] = row
                size += worth[row] != 0
            while True:
                members[n_members] = item
                n_members += 1
                used[column_of[item]] = True
                if tally >> 32 == tally & ROWS:
                    break
                narrowed[:] = 0
                _add(narrowed, items, rows[:size], worth, 1)
                item = _best(narrowed, column_of, used)
                if item < 0:
                    break
                tally, kept = narrowed[item], 0
                for row in rows[:size]:
                    rows[kept] = row
                    kept += items[row, column_of[item]] == item
                size = kept
            rules[n_rules, 0], rules[n_rules, 1], rules[n_rules, 2] = n_members, label, tally
            n_rules += 1
            _add(uncovered, items, rows[:size], worth, -1)
            for row in rows[:size]:
                worth[row] = 0
            used[:] = False
            item = _best(uncovered, column_of, used)
    return n_rules


@kernel
def _index(items: Codes, n_items: int) -> tuple[Ints, Codes]:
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
def _add(tallies: Ints, items: Codes, rows: Codes, worth: Ints, sign: int) -> None:
    for row in rows:
        amount = sign * worth[row]
        for column in range(items.shape[1]):
            tallies[np.uint32(items[np.uint32(row), column])] += amount


@kernel
def _best(tallies: Ints, column_of: Ints, used: Flags) -> int:
    """Return the item of highest p/t, then highest p, then earliest; -1 if none has p > 0."""
    best, best_p, best_t = -1, 0, 1
    for item in range(len(column_of)):
        p, t = tallies[item] >> 32, tallies[item] & ROWS
        lead = p * best_t - best_p * t
        if (lead > 0 or (lead == 0 and p > best_p)) and not used[column_of[item]]:
            best, best_p, best_t = item, p, t
    return best
