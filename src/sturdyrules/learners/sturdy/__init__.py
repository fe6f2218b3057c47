"""The sturdy rules learner. Its modules, in the order in which the rows pass through them:

estimator  settings, checked
pool       distinct weighted rows, with each cell as a small code
trial      how much `caution` the table calls for
copies     draws from the pool with cells hidden
search     which rules to add to the `card` and which to drop, using `splits` to find conditions
points     the rules' points, fitted to a draw
finish     whole points and the data's own words: a Scorecard
"""

from sturdyrules.learners.sturdy.estimator import SturdyRulesClassifier

__all__ = ["SturdyRulesClassifier"]
