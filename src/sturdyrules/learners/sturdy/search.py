"""Choosing the rules: grow a little past the budget, prune back to it, and repeat."""

import numpy as np

from sturdyrules.arrays import Floats, Ints
from sturdyrules.learners.sturdy.card import Card
from sturdyrules.learners.sturdy.copies import Copier
from sturdyrules.learners.sturdy.points import Offer, adopt
from sturdyrules.learners.sturdy.splits import (
    COLUMN,
    LONGEST,
    NEGATED,
    UNUSED,
    Prices,
    Residuals,
    blank_bodies,
    extend,
    sizes,
)

POINTS_PER_CONDITION = 4
COPIES, MOST_COPIES = 5000, 25_000  # to fit at a time; more than the first only for large tables
SEEN = 5  # copies looked at for each one kept
MOST_ODDS = 50_000_000  # copies x classes, to bound memory
RESIDUALS = 0.8  # sampled to find conditions by, for each copy
LAST_DRAW = 3.5  # times as many copies, since it settles the points
OVERSHOOT = 1.2
BATCH = 8  # the most rules added in one turn
OFFERED = 32
NEW_STEMS, OLD_STEMS = 2, 8
NOVELTY = 0.3  # how far a rule must differ from each other one, as a share of its smaller side
PRICED_ROWS = 700  # beyond so many, a condition must be worth a fixed amount a row
SLACK = 0.003  # the log loss given up at the end for a shorter card, for each condition allowed


class Search:
    """Lowers the log loss plus a price for each condition and point, within the budget."""

    def __init__(self, copier: Copier, budget: int) -> None:
        self.budget, self.roomy = budget, int(budget * OVERSHOOT) + 3
        self.card = Card(copier, self.roomy + OFFERED + 1)
        self.use(copier)
        self.card.redraw(self.n_copies, self.n_copies)
        for _ in range(5):
            self.card.refit(point_price=0.0)

    def use(self, copier: Copier) -> None:
        """Take the rows and the caution for the draws to come."""
        card, pool, caution = self.card, copier.pool, copier.caution
        self.n_copies = int(min(max(COPIES, pool.evidence / 6), 40 * pool.evidence, MOST_COPIES))
        self.effort = 3 if self.n_copies == MOST_COPIES else 1  # a huge table: look further instead
        card.copier, card.evidence = copier, min(pool.evidence, 2 * self.n_copies)
        card.shrinkage = caution.shrinkage / np.sqrt(pool.n_classes - 1)
        price = caution.condition_price * max(1, card.evidence / PRICED_ROWS)
        self.least = self.prices = Prices(float(card.shrinkage), price, 0.3 * price)

    def run(self) -> Card:
        for _ in range(min(max(2, 120 // self.budget), 8)):  # a short card is quick, and needs care
            self.redraw(1.2)
            self.grow(self.roomy - 2, self.roomy)
            self._prune()
        self.redraw(LAST_DRAW)
        self.grow(self.budget, self.budget)
        self._prune()
        self._shorten()
        return self.card

    def redraw(self, scale: float = 1.0) -> None:
        n_kept = int(self.n_copies * scale)
        room = max(n_kept, MOST_ODDS // self.card.copier.pool.n_classes)
        self.card.redraw(min(n_kept * SEEN * self.effort, room), n_kept)
        self.card.refit()
        self.card.refit()

    def grow(self, enough: int, most: int) -> None:
        """Add rules until there are enough conditions, or no good ones turn up."""
        card = self.card
        for turn in range(20 + self.budget // 2):
            if card.n_conditions >= enough or not self._add_some(most - card.n_conditions):
                return
            card.refit(np.inf if turn % 2 else self.prices.point)
            self._trim_points(max(card.n_conditions, min(self.budget, card.n_conditions + 10)))

    def _add_some(self, room: int) -> int:
        card = self.card
        bodies, gains = self._candidates()
        if not len(bodies):
            return 0
        inks = self._ink(bodies)
        best = np.argsort(-gains / inks, kind="stable")[:OFFERED]
        offer = Offer(
            card.place(bodies[best]), (gains / inks)[best], inks[best], sizes(bodies[best])
        )
        most = max(1, min(BATCH, self.budget // 10))
        prices = self.prices._replace(condition=self.least.condition)
        added = adopt(card.fit, card.rules, offer, room, most, prices, NOVELTY)
        card.tidy()
        return added

    def _candidates(self) -> tuple[Ints, Floats]:
        """The best single conditions, and longer rules grown from those and from ones in use."""
        card, rng = self.card, self.card.copier.rng
        residuals = card.residuals(int(RESIDUALS * self.n_copies))
        singles, gains = self._extensions(blank_bodies(1), residuals, 2 * BATCH, longest=1)
        fresh = singles[np.argsort(-gains, kind="stable")[:NEW_STEMS], 0].repeat(2, axis=0)
        fresh[::2, NEGATED] ^= 1
        in_use = card.bodies[card.bodies[:, :, COLUMN] != UNUSED]
        old = in_use[rng.permutation(len(in_use))[: OLD_STEMS * self.effort]]
        old[:, NEGATED] = rng.integers(2, size=len(old))
        stems = blank_bodies(len(fresh) + len(old))
        stems[:, 0] = np.concatenate([fresh, old])
        longer, more = self._extensions(stems, residuals, 2, min(LONGEST, self.budget))
        return np.concatenate([singles, longer]), np.concatenate([gains, more])

    def _extensions(
        self, stems: Ints, residuals: Residuals, count: int, longest: int
    ) -> tuple[Ints, Floats]:
        """Grow each stem, and return the best `count` rules of each length with their gains."""
        copier = self.card.copier
        gains = np.zeros((len(stems), longest, count))
        found = np.empty((*gains.shape, *stems.shape[1:]), np.int64)
        given = residuals, copier.numeric, copier.n_marks, self.prices
        list(copier.map(lambda i: extend(stems[i], found[i], gains[i], *given), range(len(stems))))
        return found[gains > 0], gains[gains > 0]

    def _prune(self) -> None:
        """Drop the weakest rules, a few at a time, so that the others can take over their work."""
        card = self.card
        card.refit(self.prices.point)
        card.refit()
        self._trim_points(self.roomy)
        while True:
            slots, rates = self._weakest(max(1, self.budget // 25))
            own = sizes(card.bodies[slots])
            over = card.n_conditions - (np.cumsum(own) - own) > self.budget
            if not (dropped := over | (rates < self.least.condition)).any():
                break
            card.remove(slots[dropped])
            card.refit()
            price = max(float(rates[dropped][-1]), self.least.condition)
            self.prices = self.prices._replace(condition=price)
        self._trim_points(self.budget)

    def _shorten(self) -> None:
        """Drop the weakest rules while the others can all but make up for them."""
        card = self.card
        card.refit()
        slack = min(SLACK * self.budget, 1)
        enough = card.fit.loss() + slack
        while len(card.slots) and card.fit.loss() <= enough:
            weakest = self._weakest(1)[0]
            if card.worth[weakest].sum() > 2 * slack:
                break
            card.remove(weakest)
            card.refit()

    def _weakest(self, count: int) -> tuple[Ints, Floats]:
        """Return the slots of the rules that gain least for their ink, and those rates."""
        card, slots = self.card, self.card.slots
        gains = np.maximum(card.worth[slots] - self.prices.point, 0).sum(axis=(1, 2))
        rates = gains / self._ink(card.bodies[slots])
        order = np.argsort(rates, kind="stable")[:count]
        return slots[order], rates[order]

    def _trim_points(self, n_conditions: int) -> None:
        """Keep the points that so many conditions allow, and price new ones by the first to go."""
        card, allowed = self.card, POINTS_PER_CONDITION * n_conditions
        worth = np.sort(card.worth[card.points != 0])[::-1]
        bar = max(float(worth[allowed]) if len(worth) > allowed else 0, self.least.point)
        price = bar if len(worth) > allowed else max(bar, 0.7 * self.prices.point)
        self.prices = self.prices._replace(point=price)
        card.clear(card.worth <= bar)

    def _ink(self, bodies: Ints) -> Floats:
        return 1 + self.card.copier.caution.length_price * (sizes(bodies) - 1.0)
