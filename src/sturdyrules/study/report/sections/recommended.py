"""The rules of the model that the study recommends for each data set."""

from sturdyrules.export.html import to_html_fragment
from sturdyrules.models.model import Model
from sturdyrules.models.scorecard import Scorecard
from sturdyrules.study.report import wording
from sturdyrules.study.report.blocks import (
    Block,
    Details,
    Embedded,
    Listing,
    Section,
    anchor,
    file_link,
    paragraph,
    sentence,
)
from sturdyrules.study.report.comparison import Comparison
from sturdyrules.study.report.descriptions import describe
from sturdyrules.study.report.wording import VERSUS_BASE_RATE

MAX_LINES, MAX_CHARACTERS = 200, 40_000
LOOK_MISSING = ("?", "NA", "N/A", "NaN", "null")
QUESTION_MARK = {"voting": "an abstention", "anneal": "“not applicable”"}  # in the bundled tables


def build(comparison: Comparison) -> Section | None:
    results = comparison.results
    if not (datasets := [dataset for dataset in results.datasets if dataset in results.refitted]):
        return None
    blocks: list[Block] = [
        "For each data set the study takes the best scoring of its own readable models or, if "
        "several score nearly the same, the smallest of those. So this need not be the leader "
        "above. The model is then fitted again on all rows, ready for “sturdyrules predict”. As "
        "the test rows chose it, its score is a little optimistic.",
        *(_details(comparison, dataset, not i) for i, dataset in enumerate(datasets)),
    ]
    return Section("rules", "The recommended rules", blocks)


def _details(comparison: Comparison, dataset: str, is_first: bool) -> Details:
    results, choice = comparison.results, comparison.choices[dataset]
    model, measure = results.refitted[dataset], results.measures[dataset]
    scores = comparison.scores_of_choices.loc[dataset].to_dict()
    verdict = VERSUS_BASE_RATE[comparison.versus_base_rate(dataset)]
    about = paragraph(
        f"This is {describe(comparison, choice)}.",
        f"In the study it had {measure.phrase(scores['score'])} with "
        f"{results.masking(results.first_mask(dataset))}, which is {verdict} the base rate of "
        f"{measure.show(scores['base_rate'])}.",
        "Its k was picked on the test rows." * bool(choice.k and results.config["k"][1:]),
        sentence(
            "The model is in {}, and its rules are in {}.",
            file_link(f"{dataset}/model.json"),
            file_link(f"{dataset}/rules.txt"),
        ),
    )
    blocks = [
        about,
        *_real_values(model, results.config["datasets"][dataset]["source"]),
        *_rules(model),
    ]
    return Details(dataset, choice.model, blocks, open=is_first, anchor=anchor("rules", dataset))


def _real_values(model: Model, sources: list[str]) -> list[str]:
    """Explain categories of the model's columns that a reader would take for missing values."""
    columns = [model.schema.columns[position] for position in model.columns_used]
    categories = {category for column in columns for category in column.categories or ()}
    if not (found := [f"“{value}”" for value in LOOK_MISSING if value in categories]):
        return []
    text = f"In this table {wording.listing(found, 'or')} is a real value, not a missing one"
    if "?" in categories and (meaning := QUESTION_MARK.get(sources[0])):
        text += f": it means {meaning}"
    return [f"{text}. The data set's “unknown” setting lists the values that count as missing."]


def _rules(model: Model) -> list[Block]:
    if isinstance(model, Scorecard):
        return [Embedded(to_html_fragment(model))]
    lines = model.describe().splitlines()
    shown = lines[:MAX_LINES]
    while shown[1:] and sum(map(len, shown)) > MAX_CHARACTERS:
        shown.pop()
    listing = Listing("\n".join(shown))
    if len(shown) == len(lines):
        return [listing]
    return [f"These are the first {len(shown):,} of its {len(lines):,} lines.", listing]
