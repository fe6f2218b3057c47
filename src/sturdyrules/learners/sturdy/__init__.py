"""The sturdy rules learner: sparse logistic regression on masked copies of the training rows.

Its modules, in the order in which a fit passes through them:

estimator    `fit`, from top to bottom, after `settings` has checked the parameters
rows         the distinct rows, and their effective sample size
binning      each column as small codes, cut at `thresholds`
screening    what each column says about the class on its own
masking      batches of whole and masked copies of the rows
search       rounds of selection: `candidates` proposes terms from the histograms of `splitting`,
             and `stepwise` weighs their gain in `loss` against their `penalties`, within a `budget`
assembly     a calibrated Scorecard, with whole points from `rounding`

`terms` holds the form of a rule during the search, and `given_rules` puts a user's into that form.

A term has two *sides*, true and false, each with its own coefficient. Its *merit* is its gain over
its penalty. A *stand-in* is a term that applies only when another column, its *guard*, is missing.

The constants were tuned together by random search on forty public tables, for accuracy
under masking, size and time.
"""

from sturdyrules.learners.sturdy.estimator import SturdyRulesClassifier

__all__ = ["SturdyRulesClassifier"]
