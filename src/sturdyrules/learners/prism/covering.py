"""PRISM (Cendrowska 1987): cover each class with rules that make no mistake, one at a time."""

import numpy as np

from sturdyrules.arrays import Codes, Flags, Ints
from sturdyrules.errors import InputError
from sturdyrules.kernels import kernel
from sturdyrules.models.conditions import bin_condition
from sturdyrules.models.rule_list import Rule
from sturdyrules.tables.binning import Binning
from sturdyrules.tables.table import Table

MAX_ROWS = 1_000_000
MAX_CATEGORIES = 5000  # in one column

# An "item" is one value of one column, numbered in column order, then value order. A tally keeps
# two counts in one integer, rows in the low half and rows of the wanted class in the high half.
POSITIVE = 1 << 32
ROWS = POSITIVE - 1
KEPT_TALLIES = 1 << 22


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
    used = np.zeros(items.shape[1], np.bool_)
    # The dearest tallies are kept up to date rather than counted for each rule: in slot 0 those
    # of all uncovered rows, and in later slots those within an item that has opened a rule.
    kept = np.empty((2 + min(n_items, KEPT_TALLIES // (n_items + 1)), n_items + 1), np.int64)
    spare = len(kept) - 1
    n_rules = n_members = 0
    for label in range(n_classes):
        for row in range(n_rows):
            rows[row] = row
            worth[row] = 1 + POSITIVE * (labels[row] == label)
        slot_of, n_slots = np.zeros(n_items + 1, np.int64), 1
        _count(kept[0], items, rows, worth)
        item = _best(kept[0], column_of, used)
        while item >= 0:
            tally, size, opening = kept[0, item], 0, True
            for row in rows_with[starts[item] : starts[item + 1]]:
                rows[size] = row
                size += worth[row] != 0
            while True:
                members[n_members] = item
                n_members += 1
                used[column_of[item]] = True
                if tally >> 32 == tally & ROWS:
                    break
                slot = slot_of[item] if opening else 0
                if not slot:
                    slot = spare
                    if opening and n_slots < spare:
                        slot_of[item] = slot = n_slots
                        n_slots += 1
                    _count(kept[slot], items, rows[:size], worth)
                item, opening = _best(kept[slot], column_of, used), False
                if item < 0:
                    break
                tally = kept[slot, item]
                size = _keep(rows[:size], items[:, column_of[item]], item)
            rules[n_rules, 0], rules[n_rules, 1], rules[n_rules, 2] = n_members, label, tally
            n_rules += 1
            _retire(rows[:size], items, worth, kept, slot_of)
            used[:] = False
            item = _best(kept[0], column_of, used)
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
def _count(tallies: Ints, items: Codes, rows: Codes, worth: Ints) -> None:
    tallies[:] = 0
    for row in rows.view(np.uint32):  # unsigned indices spare the test for negative ones
        amount = worth[row]
        for column in range(items.shape[1]):
            tallies[np.uint32(items[row, column])] += amount


@kernel
def _keep(rows: Codes, column: Codes, item: int) -> int:
    """Move the rows that have an item to the front, and count them."""
    size = np.uint64(0)
    for row in rows.view(np.uint32):
        rows[size] = row
        size += np.uint64(column[row] == item)
    return np.int64(size)  # type: ignore[return-value]


@kernel
def _retire(rows: Codes, items: Codes, worth: Ints, kept: Ints, slot_of: Ints) -> None:
    """Take covered rows out of every tally that is kept."""
    for row in rows:
        for item in items[row]:
            kept[0, item] -= worth[row]
            if slot_of[item]:
                for other in items[row]:
                    kept[slot_of[item], other] -= worth[row]
        worth[row] = 0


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
