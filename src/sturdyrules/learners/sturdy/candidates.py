"""Proposing terms that might be added to one class's score."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from sturdyrules.arrays import Floats, Ints
from sturdyrules.learners.sturdy.binning import BinnedData, Bytes, Kind
from sturdyrules.learners.sturdy.loss import Residuals
from sturdyrules.learners.sturdy.splitting import Sums, add_histogram, best_conditions, best_shapes
from sturdyrules.learners.sturdy.terms import (
    AT_LEAST,
    FEATURE,
    IF_MISSING,
    IN,
    OPERATOR,
    SLOPE,
    A,
    ClassScore,
    Split,
    Term,
    decide,
    pack,
)

N_SINGLES = 22  # terms on one column
N_GUARDED, N_STAND_INS = 2, 3  # columns for which stand-ins are sought, and how many for each
N_PREFIXES, N_EXTENSIONS = 10, 2  # rules that are made longer, and by up to how many conditions
# Rounds that pass first. With the main effects settled, the rest depends less on the seed.
RULES_FROM = 4, 2
STAND_INS_FROM = 2
N_NEW_PREFIXES = 4  # of the best singles, which may be extended before they are in the model


class Histograms:
    """Searches for splits among the copies for which some conditions hold."""

    def __init__(
        self, data: BinnedData, codes_by_copy: Bytes, residuals: Residuals, l2: float
    ) -> None:
        self.data, self.codes_by_copy = data, codes_by_copy
        self.residuals, self.l2 = residuals, l2
        self._pairs = np.empty(len(residuals.copies), np.complex64)
        self._pairs.real, self._pairs.imag = residuals.gradients, residuals.hessians
        self._states = np.empty(len(residuals.copies), np.int8)
        self._chosen = np.empty(len(residuals.copies), np.int64)

    def best_singles(self, guard: Term, known: Sequence[Term], count: int) -> list[Split]:
        """Return the steps, sets and slopes that would add most to the `known` ones."""
        data, histogram = self.data, self._histogram(guard)
        kinds = data.kinds[: data.n_columns if guard else None]
        gains, splits = np.zeros((len(kinds), 2)), np.zeros((len(kinds), 2, 5), np.int64)
        firsts, basis = pack([term[:1] for term in known])[:, 0], np.empty((len(known) + 2, 256))
        thresholds = np.zeros(len(kinds), np.int64)
        best_shapes(
            histogram, data.starts, kinds, data.heights, firsts, self.l2, basis, gains, thresholds
        )
        splits[:, :, FEATURE] = np.arange(len(kinds))[:, None]
        splits[:, :, OPERATOR], splits[:, 0, A] = (AT_LEAST, SLOPE), thresholds
        if (categories := kinds == Kind.CATEGORY).any():
            set_gains, sets = self._best_conditions(histogram, len(kinds))
            sets[:, OPERATOR] = IN  # a term has both sides, so its negation is the same term
            gains[categories, 0] = 2 * set_gains[categories]
            splits[categories, 0] = sets[categories]
        best = np.argsort(-gains, axis=None, kind="stable")[: min(count, np.count_nonzero(gains))]
        return [Split(*split) for split in splits.reshape(-1, 5)[best].tolist()]

    def best_extension(self, prefix: Term) -> tuple[Term, float]:
        """Return the rule with one more condition, and its gain, which is 0 if there is none."""
        gains, splits = self._best_conditions(self._histogram(prefix), self.data.n_columns)
        for split in prefix:  # a column comes twice only as the two ends of an interval
            if split.operator >= IN or split.operator == splits[split.feature, OPERATOR]:
                gains[split.feature] = 0
        best = gains.argmax()
        return tuple(sorted([*prefix, Split(*splits[best].tolist())])), float(gains[best])

    def _best_conditions(self, histogram: Sums, n_features: int) -> tuple[Floats, Ints]:
        gains, splits = np.zeros(n_features), np.zeros((n_features, 5), np.int64)
        kinds = self.data.kinds[:n_features]
        best_conditions(histogram, self.data.starts, kinds, self.l2, gains, splits)
        return gains, splits

    def _histogram(self, conditions: Term) -> Sums:
        copies, starts = self.residuals.copies, self.data.starts
        histogram = np.zeros(starts[-1], np.complex64)
        decide(np.array(conditions, np.int64).reshape(-1, 5), self.residuals.codes, self._states)
        add_histogram(
            self.codes_by_copy, copies, self._states, self._pairs, starts, self._chosen, histogram
        )
        return histogram


class Proposer:
    """Proposes terms for one class. It remembers what it has tried, to look elsewhere next."""

    def __init__(self, data: BinnedData, max_rule_length: int) -> None:
        self._n_columns, self._n_bins = data.n_columns, data.n_bins
        self._max_length = max_rule_length
        self._tries: Counter[object] = Counter()
        self._n_rounds, self._rules_from = 0, RULES_FROM[data.n_classes > 2]

    def propose(self, histograms: Histograms, score: ClassScore) -> list[Term]:
        known = [term for term in score.terms if len(term) == 1]
        found: list[Term] = [(split,) for split in histograms.best_singles((), known, N_SINGLES)]
        if self._max_length > 1 and self._n_rounds >= self._rules_from:
            found += self._compound_rules(histograms, score, found[:N_NEW_PREFIXES])
        if self._max_length > 1 and self._n_rounds >= STAND_INS_FROM:
            found += self._stand_ins(histograms, score)
        self._n_rounds += 1
        return found

    def _stand_ins(self, histograms: Histograms, score: ClassScore) -> list[Term]:
        """Look for terms that help when one of the columns that count most is missing."""
        merits: dict[Term, float] = {}
        for term, merit in zip(score.terms, score.merits.tolist(), strict=True):
            if len(term) == 1 and term[0].feature < self._n_columns:
                guard: Term = (Split(term[0].feature, IF_MISSING),)
                merits[guard] = merits.get(guard, 0) + merit
        # A stand-in may turn out to be of use whether or not the other column is missing.
        found = [term[:1] for term in score.terms if term[-1].operator == IF_MISSING]
        for guard in self._least_tried(merits, N_GUARDED):
            known = [term for term in score.terms if term[-1:] == guard]
            found += [(s, *guard) for s in histograms.best_singles(guard, known, N_STAND_INS)]
        return found

    def _compound_rules(
        self, histograms: Histograms, score: ClassScore, singles: Sequence[Term]
    ) -> list[Term]:
        """Add conditions to rules, and to parts of rules, that are already of use."""
        usual = float(np.median(score.merits)) if score.terms else 1.0
        merits: dict[Term, float] = {}
        for term, merit in [*zip(score.terms, score.merits.tolist(), strict=True)] + [
            (single, usual) for single in singles
        ]:
            for prefix in self._prefixes(term):
                merits.setdefault(prefix, merit**0.5)
        found = []
        for rule in self._least_tried(merits, N_PREFIXES):
            best = 0.0
            for _ in range(min(N_EXTENSIONS, self._max_length - len(rule))):
                rule, gain = histograms.best_extension(rule)
                if gain <= best:
                    break
                found.append(rule)
                best = gain
        return found

    def _prefixes(self, term: Term) -> Iterator[Term]:
        """Yield the term, the term less each condition, and the negation of each condition."""
        if term[0].feature >= self._n_columns or term[-1].operator == IF_MISSING:
            return
        if term[0].operator == SLOPE:  # a rule cannot hold a slope, so cut it somewhere
            feature, share = term[0].feature, (0.5, 0.25, 0.75)[self._n_rounds % 3]
            term = (Split(feature, AT_LEAST, 2 + int((self._n_bins[feature] - 1) * share)),)
        if len(term) < self._max_length:
            yield term
        for i, split in enumerate(term):
            yield (split.negated(),)
            if len(term) > 1:
                yield term[:i] + term[i + 1 :]

    def _least_tried(self, merits: dict[Term, float], count: int) -> list[Term]:
        """Choose by merit, but put off those whose columns and operators have been tried."""
        shapes = {term: tuple([split[:2] for split in term]) for term in merits}
        ranked = sorted(merits, key=lambda t: -merits[t] / (1 + self._tries[shapes[t]]) ** 3)
        self._tries.update(shapes[term] for term in ranked[:count])
        return ranked[:count]
