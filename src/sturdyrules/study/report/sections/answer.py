"""The top of the report: which model to use, how it scores, and what qualifies that advice."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import pandas as pd

from sturdyrules.evaluation.statistics import ALPHA, DIGITS
from sturdyrules.study.report import headline, recall, wording
from sturdyrules.study.report.blocks import (
    Block,
    Cell,
    Column,
    Plot,
    Section,
    Table,
    anchor,
    labels,
    link,
    model_link,
    numbers,
    paragraph,
    sentence,
)
from sturdyrules.study.report.comparison import Comparison, Selector, ranked
from sturdyrules.study.report.descriptions import describe
from sturdyrules.study.report.measures import ACCURACY, MEASURES, RANK
from sturdyrules.study.report.wording import BEST_K, VERSUS_BASE_RATE

TITLE = "Which model should I trust when values go missing?"


def build(comparison: Comparison) -> Section:
    choice = _main_choice(comparison)
    score, other_scores = _own_scores(comparison, choice)
    blocks: list[Block] = [
        paragraph(_advice(comparison, choice), score),
        paragraph(other_scores, *_missed_classes(comparison)),
        paragraph(
            *_other_choices(comparison, choice),
            *_weak_choices(comparison),
            *_absent(comparison),
        ),
        paragraph(*_rival(comparison, choice.model), *_caveats(comparison)),
        paragraph(_splitting(comparison), _terms(comparison)),
    ]
    if comparison.overall[comparison.mask]["score"].notna().any():
        caption = "Further right is better. Size is the number of conditions in a model's rules"
        caption += ", as a median." if len(_datasets(comparison)) > 1 else "."
        blocks.append(Plot("headline", headline.draw(comparison, choice.model), caption))
    blocks.append(_choices_table(comparison))
    return Section("answer", TITLE, [block for block in blocks if block])


def _datasets(comparison: Comparison) -> list[str]:
    return comparison.results.datasets_under(comparison.mask)


def _main_choice(comparison: Comparison) -> Selector:
    """Take the model that is recommended on most data sets; of equals, the better overall.

    Only data sets on which it beats the base rate count, if there are any.
    """
    choices = [comparison.choices[dataset] for dataset in _datasets(comparison)]
    useful = [c for c in choices if comparison.versus_base_rate(c.dataset) == "better"] or choices
    votes = Counter(choice.model for choice in useful)
    place = {model: i for i, model in enumerate(comparison.overall[comparison.mask].index)}
    return min(useful, key=lambda c: (-votes[c.model], place.get(c.model, len(place))))


def _name(comparison: Comparison, choice: Selector) -> str:
    """Link a recommended model to its rules, and any other to its description."""
    if choice.dataset in comparison.results.refitted:
        return link(choice.model, anchor("rules", choice.dataset))
    return model_link(choice.model) if choice.model in comparison.models else choice.model


def _advice(comparison: Comparison, choice: Selector) -> str:
    name, meaning = _name(comparison, choice), describe(comparison, choice)
    if (verdict := comparison.versus_base_rate(choice.dataset)) == "better":
        return sentence("Use {}: {}.", name, meaning)
    return sentence(
        "The best {} here is {} the base rate, so do not rely on it. It is {}: {}.",
        "readable model" if comparison.results.facts[choice.dataset]["recommended"] else "model",
        VERSUS_BASE_RATE[verdict],
        name,
        meaning,
    )


def _own_scores(comparison: Comparison, choice: Selector) -> tuple[str, str]:
    """Give the model's score without and with masking, over all data sets if they share a unit.

    A second sentence gives the same for AUC and accuracy, which more readers know.
    """
    results, mask, datasets = comparison.results, comparison.mask, _datasets(comparison)
    scores = comparison.scores_in_use([choice._replace(dataset=d) for d in datasets])
    if comparison.measure(mask) == RANK or scores["score"].count() < len(datasets):
        datasets = [choice.dataset]
    measure, means = results.measures[datasets[0]], scores.loc[datasets].mean(skipna=False)
    start = f"{wording.capitalized(wording.where(datasets))}, its {measure.label} is"
    masked = f"{measure.show(means['score'])} with {results.masking(mask)}"
    if not results.has_unmasked_too(mask):
        return f"{start} {masked}.", ""
    changes = []
    for other in (MEASURES["auc"], ACCURACY):
        before, after = (other.show(means[other.key + suffix]) for suffix in ("_unmasked", ""))
        if other != measure and before != after:
            changes.append(f"its {other.label} from {before} to {after}")
    return (
        f"{start} {measure.show(means['score_unmasked'])} with nothing masked, and {masked}.",
        f"Masking takes {wording.listing(changes)}." if changes else "",
    )


def _other_choices(comparison: Comparison, main: Selector) -> Iterator[str]:
    others = defaultdict[str, list[Selector]](list)
    for choice in comparison.choices.values():
        if choice.model != main.model:
            others[choice.model].append(choice)
    for choices in others.values():
        where, name = wording.listing(c.dataset for c in choices), _name(comparison, choices[0])
        meaning = describe(comparison, choices[0])
        yield sentence("On {}, the choice is {} instead: {}.", where, name, meaning)


def _weak_choices(comparison: Comparison) -> Iterator[str]:
    verdicts = {
        dataset: comparison.versus_base_rate(dataset) for dataset in comparison.results.datasets
    }
    if len(set(verdicts.values())) == 1:  # the advice has said it
        return
    for verdict in ("no better", "unclear"):
        words = VERSUS_BASE_RATE[verdict]
        if weak := wording.listing(d for d in verdicts if verdicts[d] == verdict):
            yield f"On {weak}, the model chosen is {words} the base rate, so do not rely on it."


def _missed_classes(comparison: Comparison) -> Iterator[str]:
    """Warn where the model's answer misses most of a rare class, however good its probabilities."""
    results, missed = comparison.results, []
    for dataset, choice in comparison.choices.items():
        if recall.is_needed(results, dataset) and dataset not in comparison.with_costs:
            name, found = _rarest_recall(comparison, choice)
            if found < 0.5:
                share = f"only {ACCURACY.show(found)}" if found else "none"
                missed.append(f"{share} of the class “{name}” on {dataset}")
    if missed:
        yield (
            f"Giving each row its likeliest class finds {wording.listing(missed)}. To find "
            "more, act on the model's probabilities, or give the study the costs of mistakes."
        )


def _absent(comparison: Comparison) -> Iterator[str]:
    """Name the methods that failed, and the models that have no score to be ranked by."""
    results, failed = comparison.results, defaultdict[str, list[str]](list)
    for failure in results.failures:
        failed[failure["method"]].append(failure["dataset"])
    alike = defaultdict[str, list[str]](list)
    for method, datasets in failed.items():
        alike[wording.listing(d for d in results.datasets if d in datasets)].append(method)
    for where, methods in alike.items():
        yield sentence(
            "{} {} on {}, and {} no results there.",
            wording.listing(methods),
            link("failed", "failures"),
            where,
            "have" if methods[1:] else "has",
        )
    unscored = comparison.boards[comparison.boards["score"].isna()]
    if names := [model_link(model) for model in unscored["model"].unique()]:
        verbs = ("give", "they are") if names[1:] else ("gives", "it is")
        metrics = dict.fromkeys(results.measures[d].label for d in unscored["dataset"])
        yield sentence(
            "{} {} no probabilities, so {} not ranked by {}; the {} show accuracy.",
            wording.listing(names),
            *verbs,
            wording.listing(metrics, "or"),
            link("leaderboards", "leaderboards"),
        )


def _rival(comparison: Comparison, model: str) -> Iterator[str]:
    """Compare the model with the best of the others."""
    board, measure = comparison.overall[comparison.mask], comparison.measure(comparison.mask)
    scores, losses = board["score"].dropna(), board["loss"]
    rivals = [other for other in ranked(board).index if other != model]
    if not rivals:
        return
    rival = rivals[0]
    role, standing = "The leader on the leaderboards", ""
    if model in scores:
        difference = measure.rounded(scores[rival]) - measure.rounded(scores[model])
        is_ahead = losses[rival] < losses[model]
        among = "all models" if board["score"].notna().all() else "the ranked models"
        role = f"The best of {among}" if is_ahead and difference else "The next best"
        standing = f", which is {measure.amount(difference)} {'better' if is_ahead else 'worse'}"
        standing = standing if difference else ", which is the same"
    size = ""
    if rival in comparison.sized:
        median = "a median of " * (len(_datasets(comparison)) > 1)
        size = f" Its size is {median}{wording.count(board['n_conditions'][rival], 'condition')}."
    elif model in comparison.sized:
        size = " There are no rules to read in it."
    score = measure.phrase(scores[rival])
    meaning = describe(comparison, next(s for s in comparison.selectors if s.model == rival))
    yield sentence("{} is {}: {}.", role, model_link(rival), meaning)
    yield f"It has {score}{standing}.{size}"
    yield from _evidence(comparison, model, rival)


def _evidence(comparison: Comparison, model: str, rival: str) -> Iterator[str]:
    tests = comparison.tests
    pair = tests[
        tests["dataset"].isin(_datasets(comparison))
        & tests[["better", "worse"]].isin([model, rival]).all(axis=1)
    ]
    if len(pair) > 1:
        wins = sum((pair["better"] == model) & (pair["lead"].round(DIGITS) > 0)) or "none"
        yield f"{model} scores better than {rival} on {wins} of the {len(pair)} data sets."
    clear = pair[pair["p_holm"] < ALPHA].groupby("better", sort=False)["dataset"]
    findings = [f"puts {better} ahead on {wording.listing(on)}" for better, on in clear]
    if unclear := wording.listing(pair.loc[pair["p_holm"] >= ALPHA, "dataset"], "or"):
        findings.append(f"cannot tell the two apart on {unclear}")
    if findings:
        yield sentence("The {} {}.", link("corrected t-test", "tests"), "; it ".join(findings))
    untested = pair.loc[pair["p_holm"].isna(), "dataset"]
    if same := wording.listing(d for d in untested if comparison.results.n_splits(d) > 1):
        yield f"On {same} the difference is the same on every split, which leaves nothing to test."


def _caveats(comparison: Comparison) -> Iterator[str]:
    """Say whatever else would make the advice mislead."""
    results, mask, datasets = comparison.results, comparison.mask, _datasets(comparison)
    if single := wording.listing(d for d in results.datasets if results.n_splits(d) == 1):
        yield f"The scores on {single} rest on one split, which cannot tell a lead from chance."
    if sites := [d for d in results.datasets if results.leaves_groups_out(d)]:
        group = results.facts[sites[0]]["split"]["group"]
        yield sentence("The models are also {}.", link(f"compared by {group}", "groups"))
    if not any(results.levels[mask]):
        yield "As nothing was masked, these scores do not show what more missing values would cost."
    if comparison.measure(mask) == RANK:
        yield "The data sets' scores have no common unit, so the models' ranks are averaged."
    if left_out := [name for name in results.datasets if name not in datasets]:
        yield f"This mask, {mask}, does not apply to {wording.listing(left_out, 'or')}."
    leaders = ranked(comparison.overall[mask]).index[:1]
    for other in results.masks[1:]:
        losses = ranked(comparison.overall[other])["loss"].round(DIGITS)
        if len(losses) and not leaders.isin(losses.index[losses == losses.min()]).any():
            yield sentence(
                "With {}, {} does best.", results.masking(other), model_link(losses.index[0])
            )
    if BEST_K in ranked(comparison.overall[mask]).index:
        yield f"The k of {BEST_K} was picked on the test rows, which flatters it."


def _splitting(comparison: Comparison) -> str:
    results = comparison.results
    first, *others = {results.facts[d]["split"]["description"] for d in results.datasets}
    if others:
        return sentence("The data sets were {}.", link("split in different ways", "splits"))
    return first


def _terms(comparison: Comparison) -> str:
    measures = dict.fromkeys(comparison.results.measures.values())
    return " ".join(
        [
            *(f"{measure.title} {measure.meaning}; {measure.direction}." for measure in measures),
            "A masked value is one that the study made missing on purpose.",
            "The base rate is the score of always giving the classes' shares of the training rows.",
        ]
    )


def _choices_table(comparison: Comparison) -> Table:
    results, choices = comparison.results, comparison.choices
    scores = comparison.scores_of_choices
    measures = [results.measures[dataset] for dataset in results.datasets]
    shared = measures[0] if len(set(measures)) == 1 else None

    def score_column(title: str, values: Iterable[float]) -> Column:
        cells = [
            Cell("\N{EN DASH}" if pd.isna(value) else measure.show(value))
            for measure, value in zip(measures, values, strict=True)
        ]
        return Column(title, cells, shared.title if shared else "Score")

    columns = [
        labels("Data set", results.datasets),
        labels("Model", [_name(comparison, choice) for choice in choices.values()]),
    ]
    if not shared:
        columns.append(labels("Metric", [measure.label for measure in measures]))
    is_masked = any(any(results.levels[results.first_mask(d)]) for d in results.datasets)
    if scores["score_unmasked"].notna().any():
        columns.append(score_column("Nothing masked", scores["score_unmasked"]))
    if is_masked:
        columns.append(score_column("Masked", scores["score"]))
    columns.append(score_column("Base rate", scores["base_rate"]))
    group = "With values masked" if is_masked else "Other measures"
    columns += [
        numbers(measure.title, scores[measure.key], measure.show, group=group)
        for measure in (MEASURES["auc"], ACCURACY)
        if measure != shared and scores[measure.key].notna().any()
    ]
    note = ""
    if any(recall.is_needed(results, dataset) for dataset in results.datasets):
        recalls = (_rarest_recall(comparison, choice) for choice in choices.values())
        cells = [Cell(ACCURACY.show(found), f"(class {name})") for name, found in recalls]
        columns.append(Column("Recall of the rarest class", cells, group))
        note = recall.NOTE
    if scores["n_conditions"].notna().any():
        columns.append(numbers("Conditions", scores["n_conditions"], wording.whole))
    return Table("The model chosen for each data set", columns, note)


def _rarest_recall(comparison: Comparison, choice: Selector) -> tuple[str, float]:
    results = comparison.results
    mask = results.first_mask(choice.dataset)
    recalls = recall.by_class(results, [choice], mask, results.ranking_levels(mask))
    return recalls.columns[0], recalls.to_numpy()[0, 0]
