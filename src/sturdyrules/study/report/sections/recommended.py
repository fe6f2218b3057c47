"""The rules of the model that the study recommends for each data set."""

from sturdyrules.study.report import wording
from sturdyrules.study.report.blocks import Block, Fold, Listing, Section
from sturdyrules.study.report.contest import Contest, select
from sturdyrules.study.stages.summarize import NEAR

MAX_LINES, MAX_CHARACTERS = 200, 40_000


def build(contest: Contest) -> Section | None:
    if not contest.results.rules:
        return None
    blocks: list[Block] = [
        "For each data set the study takes the readable model with the least error, or cost, over "
        "every mask and level that it ran, counting an unmatched row as the majority class. Among "
        f"those within {NEAR:g} of the least it takes the smallest, so this need not be the leader "
        "above. The model is then fitted again on all rows, ready for “sturdyrules predict”. As "
        "the test rows chose it, its score is a little optimistic."
    ]
    blocks += [_fold(contest, name, not i) for i, name in enumerate(contest.results.rules)]
    return Section("rules", "The recommended rules", blocks)


def _fold(contest: Contest, dataset: str, is_first: bool) -> Fold:
    results, pick = contest.results, contest.recommended(dataset)
    mask = results.first_mask(dataset)
    cells = select(results.under_first_masks(results.metrics), [pick])
    cells = cells[cells["missing"].isin(results.judged_levels(mask))]
    score = f"{wording.percent(cells['accuracy_with_fallback'].mean())} accuracy"
    if dataset in contest.priced:
        score = f"a mean cost of {wording.cost(cells['mean_cost'].mean())} and {score}"
    about = f"In the study it had {score} with {results.hidden(mask)}."
    if pick.k and len(results.config["k"]) > 1:
        about += " Its k was picked on the test rows."
    lines = results.rules[dataset].splitlines()
    shown = "\n".join(lines[:MAX_LINES])[:MAX_CHARACTERS]
    about += f" The model is in {dataset}/model.json."
    if len(shown) < len("\n".join(lines)):
        about += f" Only its start is shown; all {len(lines):,} lines are in {dataset}/rules.txt."
    return Fold(dataset, pick.model, [about, Listing(shown)], open=is_first)
