"""Every learner, by the name that the CLI, the workflow and model files know it by.

Entries are import paths, so that using one learner loads no other, and predicting from a file
does not load scikit-learn.
"""

from importlib import import_module
from typing import Any, NamedTuple


class Learner(NamedTuple):
    estimator: str
    model: str  # the type of what it learns


LEARNERS = {
    "sturdy": Learner("learners.sturdy.SturdyRulesClassifier", "models.scorecard.Scorecard"),
    "prism": Learner("learners.prism.estimator.PrismClassifier", "models.rule_list.RuleList"),
    "cra": Learner("learners.prism.cra.CRAClassifier", "models.rule_list.RuleList"),
    "cpar": Learner("learners.cpar.estimator.CPARClassifier", "models.rule_vote.RuleVote"),
    "mcpar": Learner("learners.cpar.estimator.MCPARClassifier", "models.rule_vote.RuleVote"),
    "prodtu": Learner("learners.prodtu.estimator.ProDTUClassifier", "models.tree.Tree"),
}


def resolve(path: str) -> Any:
    """Import what a path inside this package names."""
    module, _, name = path.rpartition(".")
    return getattr(import_module(f"sturdyrules.{module}"), name)
