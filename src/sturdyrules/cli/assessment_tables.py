"""An assessment as titled tables of text, for the terminal and for the HTML page."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from sturdyrules.evaluation.assessment import Assessment
from sturdyrules.evaluation.intervals import Estimate
from sturdyrules.evaluation.metrics import METRICS

MAX_CLASSES_SHOWN = 10


class TextTable(NamedTuple):
    title: str
    rows: list[list[str]]  # the first holds the headings
    remarks: Sequence[str] = ()


def assessment_tables(found: Assessment) -> dict[str, TextTable]:
    tables = {"scores": _scores(found), "recall": _recall(found)}
    if found.thresholds:
        tables["thresholds"] = _thresholds(found)
    tables["calibration"] = _calibration(found)
    if len(found.masked) > 1:
        tables["masked"] = _masked(found)
    return tables


def assessment_text(found: Assessment) -> str:
    return "\n\n".join(map(_as_text, assessment_tables(found).values()))


def show_score(name: str, value: float) -> str:
    return _show(value, _format_of(name, value))


def _scores(found: Assessment) -> TextTable:
    rows = [["", "this model", "base rate"]]
    for name, estimate in found.scores.items():
        own = _with_interval(estimate, _format_of(name, estimate.value))
        rows.append([METRICS[name].label, own, show_score(name, found.base_rate[name])])
    remarks = ["The base rate gives every row the share of each class."]
    auc = found.scores["auc"]
    if math.isnan(auc.value):
        remarks.append("These rows hold only one class, so there is no AUC.")
    elif auc.value <= 0.5:
        remarks.append("This model is no better than the base rate.")
    elif auc.low <= 0.5:
        remarks.append("This model is not clearly better than the base rate.")
    elif found.scores["log_loss"].value >= found.base_rate["log_loss"]:
        remarks.append(
            "This model ranks the rows, but in log loss it is no better than the base rate."
        )
    if (cost := found.scores.get("mean_cost")) and cost.value >= found.base_rate["mean_cost"]:
        remarks.append("Its decisions cost no less than giving every row the same answer.")
    if found.rejected:
        remarks.append(f"{found.rejected:.1%} of rows were rejected, and count as wrong.")
    return TextTable("Scores, with 95% intervals", rows, remarks)


def _recall(found: Assessment) -> TextTable:
    names, title = list(found.recall), "Recall: the share of each class that is given that class"
    if len(names) > MAX_CLASSES_SHOWN:
        title += f" (the lowest {MAX_CLASSES_SHOWN} of {len(names):,})"
        names = sorted(names, key=lambda name: found.recall[name].value)[:MAX_CLASSES_SHOWN]
    rows = [[name, _with_interval(found.recall[name], ".1%")] for name in names]
    remarks = []
    could_find_more = found.scores["auc"].low > 0.5 and "mean_cost" not in found.scores
    if could_find_more and found.positive and found.recall[found.positive].value < 0.5:
        remarks.append(
            f'Most rows of "{found.positive}" are missed. To find more, give a lower --threshold, '
            "or a --cost."
        )
    return TextTable(title, [["class", "recall"], *rows], remarks)


def _thresholds(found: Assessment) -> TextTable:
    rows = [["threshold", "sensitivity", "specificity", "precision"]]
    for probability, *shares in found.thresholds:
        rows.append([f"{probability:.3g}", *(_with_interval(share, ".1%") for share in shares)])
    return TextTable(f'Giving "{found.positive}" where its probability is above a threshold', rows)


def _calibration(found: Assessment) -> TextTable:
    overall, slope, bins = found.calibration
    rows = [["rows", "predicted", "observed"]]
    for count, part in [*((f"{b.n_rows:,}", b) for b in bins if len(bins) > 1), ("all", overall)]:
        rows.append([count, f"{part.predicted:.1%}", _with_interval(part.observed, ".1%")])
    subject = "the likeliest class" if found.positive is None else f'"{found.positive}"'
    remark = f"The slope is {_with_interval(slope, '.2f')}, and 1 is ideal."
    if slope.high < 1 or slope.low > 1:
        remark += f" The probabilities are too {'extreme' if slope.high < 1 else 'timid'}."
    remarks = [] if math.isnan(slope.value) else [remark]
    # The slope does not see this, which is the usual fault at a site with more or fewer cases.
    if overall.predicted < overall.observed.low or overall.predicted > overall.observed.high:
        side = "low" if overall.predicted < overall.observed.value else "high"
        remarks.append(f"On average, the probabilities are too {side}.")
    return TextTable(f"Calibration of the probability of {subject}", rows, remarks)


def _masked(found: Assessment) -> TextTable:
    rows = [["", *(METRICS[name].label for name in found.scores)]]
    for count, scores in found.masked.items():
        level = f"{count} of {found.n_columns} values masked" if count else "rows as given"
        rows.append([level, *(show_score(name, value) for name, value in scores.items())])
    if found.rare is not None:
        recalls = (_show(recall, ".1%") for recall in found.masked_recall.values())
        for row, cell in zip(rows, [f'recall of "{found.rare}"', *recalls], strict=True):
            row.append(cell)
    return TextTable("As values go missing at random", rows)


def _as_text(table: TextTable) -> str:
    widths = [max(map(len, column)) for column in zip(*table.rows, strict=True)]
    lines = ["   ".join(map(str.ljust, row, widths)).rstrip() for row in table.rows]
    return "\n  ".join([f"{table.title}:", *lines, *table.remarks])


def _with_interval(estimate: Estimate, layout: str) -> str:
    value, low, high = (_show(number, layout) for number in estimate)
    return (
        value if math.isnan(estimate.low) else f"{value} ({low.rstrip('%')} to {high.rstrip('%')})"
    )


def _format_of(metric: str, value: float) -> str:
    if metric == "accuracy":
        return ".1%"
    return ".5f" if 0 < value < 0.01 else ".3f"  # the losses of a very rare outcome are tiny


def _show(value: float, layout: str) -> str:
    return "-" if math.isnan(value) else format(value + 0.0, layout)
