"""The scorecard: the model of whole points that SturdyRulesClassifier learns."""

from sturdyrules.models.scorecard.model import Scorecard
from sturdyrules.models.scorecard.terms import ClassPoints, Rule, Slope, Term

__all__ = ["ClassPoints", "Rule", "Scorecard", "Slope", "Term"]
