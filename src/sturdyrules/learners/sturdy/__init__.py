"""The sturdy rules learner: sparse logistic regression on masked copies of the training rows.

Its modules, in the order in which a fit passes through them:

estimator    `fit`, from top to bottom, after `settings` has checked the parameters
rows         the distinct rows, and their effective sample size
binning      each column as small codes, cut at `thresholds`
screening    what each column says about the class on its own
masking      batches of whole and masked copies
search       the rounds of selection, which use `loss`, `candidates`, `penalties` and `stepwise`
assembly     a calibrated Scorecard, with whole points from `rounding`

`terms` holds the form of a rule during the search, and `given_rules` puts a user's into that form.
"""

from sturdyrules.learners.sturdy.estimator import SturdyRulesClassifier

__all__ = ["SturdyRulesClassifier"]
