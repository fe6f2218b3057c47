"""What each model's name means, in a phrase."""

from sturdyrules.study.config import GRID
from sturdyrules.study.report.comparison import Comparison, Selector
from sturdyrules.study.report.wording import BEST_K, STRICT, count

BUILT_IN = {
    "sturdy": "a scorecard of rules that add up points, trained to work with values missing",
    "prism": "a list of if-then rules learned by PRISM",
    "cra": "a list of PRISM's if-then rules, learned from clusters of the rows",
    "cra-auto": "a list of PRISM's if-then rules from k clusters, with k chosen by validation",
    "cpar": "a set of predictive association rules",
    "mcpar": "several sets of predictive association rules that vote",
    "prodtu": "a decision tree that sends a missing value down every branch",
    "majority": "a baseline that always gives the commonest class",
    "tree": "a decision tree on imputed values",
    "logistic": "logistic regression on imputed values",
    "naive-bayes": "naive Bayes, which leaves missing values out",
    "boosting": "gradient-boosted trees",
    "masked-boosting": "gradient-boosted trees, trained on copies of the rows with values masked",
}


def describe(comparison: Comparison, selector: Selector) -> str:
    if selector.method != GRID:
        method = comparison.methods[selector.method]
        text = BUILT_IN.get(method["use"], f"the classifier {method['use']}")
        settings = [f"{key}={value}" for key, value in method["settings"].items()]
        if isinstance(method["impute"], str):
            settings.append(f"impute={method['impute']}")
        return f"{text} ({', '.join(settings)})" if settings else text
    if selector.model == STRICT:
        return f"{BUILT_IN['prism']}: the grid over k at k=1"
    if selector.model == BEST_K:
        return f"{BUILT_IN['cra']}, at the k above 1 that did best on each data set's test rows"
    return f"a list of PRISM's if-then rules, from rows split into {count(selector.k, 'cluster')}"
