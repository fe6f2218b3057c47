"""Choosing the rules: grow a little past the budget, prune back to it, reword, and repeat."""

from collections.abc import Iterator

import numpy as np

from sturdyrules.arrays import Floats
from sturdyrules.learners.sturdy.card import Card, Splits
from sturdyrules.learners.sturdy.copies import Copier
from sturdyrules.learners.sturdy.points import appraise, normalize, own_probability
from sturdyrules.learners.sturdy.splits import Residuals, Split, States, best_splits

POINTS_PER_CONDITION = 4
LONGEST_RULE = 4
COPIES = 10_000
PER_ROW = 64
FINAL = 3
RESIDUALS = 4000
SHRINKAGE = 1.5
CONDITION_PRICE = 0.15
POINT_PRICE = 0.03
CYCLES = 3
REWORDS = 1
OVERSHOOT = 1.15
BATCH = 6
PARENTS = 2
OLD_PARENTS = 4
NOISE = 0.08
MOST = 15
PZ = 0.5
KP = 0.5
TOL = 0.6
SMALL = 0.0


class Search:
    """Lowers the log loss plus a price for each condition and point, within the budget.

    The prices have a floor that noise in the classes raises; a tight budget raises them further.
    """

    def __init__(self, copier: Copier, max_conditions: int) -> None:
        pool = copier.pool
        self.budget, self.rng = max_conditions, copier.rng
        self.roomy = int(max_conditions * OVERSHOOT) + 1
        self.n_copies = int(min(COPIES, PER_ROW * pool.evidence))
        evidence = min(pool.evidence, self.n_copies)
        self.card = Card(copier, self.roomy + LONGEST_RULE, self.n_copies, evidence)
        self.card.shrinkage = SHRINKAGE / (pool.n_classes - 1) ** KP
        self.least_condition_price = self.condition_price = CONDITION_PRICE
        self.least_point_price = self.point_price = POINT_PRICE

    def run(self) -> Card:
        card = self.card
        for _ in range(5):
            card.refit(point_price=0.0)
        for cycle in range(CYCLES):
            if cycle == 1:
                self._allow_for_noise()
            if cycle:
                card.redraw(self.n_copies)
                card.refit()
                card.refit()
            self._grow()
            self._prune()
            if cycle >= CYCLES - REWORDS:
                for slot, _ in card.rules:
                    self._reword(slot)
                self._prune()
        card.redraw(FINAL * self.n_copies)
        for _ in range(5):
            card.refit()
        return card

    def _allow_for_noise(self) -> None:
        """Shrink harder, and ask more of a rule, the more is left unexplained in whole rows."""
        card = self.card
        weights = card.draw.weights * card.draw.whole
        doubt = np.average(1 - own_probability(card.fit), weights=weights + 1e-12)
        noise = doubt / np.sqrt(card.points.shape[2] - 1)
        factor = float(np.clip((noise / NOISE) ** 2, 0.5, MOST))
        card.shrinkage *= factor
        self.least_condition_price *= max(factor, 1) ** PZ
        self.least_point_price *= max(factor, 1) ** PZ

    def _grow(self) -> None:
        card, misses = self.card, 0
        for turn in range(20 + self.budget // 2):
            if card.n_conditions >= self.roomy or misses == 2:
                return
            misses = 0 if self._add_some() else misses + 1
            card.refit(np.inf if turn % 2 else self.point_price)
            soon = max(card.n_conditions, min(self.budget, card.n_conditions + 10))
            self._trim_points(soon)

    def _add_some(self) -> int:
        """Add the candidates that gain most for each condition, and return how many."""
        card = self.card
        states = {body: card.states_of(body) for body in self._candidates()}
        rates = {body: self._appraise(states[body])[0] / len(body) for body in states}
        bar = max(self.least_condition_price, TOL * max(rates.values(), default=0))
        added = 0
        while rates and added < max(1, min(BATCH, self.budget // 8)):
            body = max(rates, key=rates.__getitem__)
            if rates.pop(body) <= bar:
                break
            gain, promise = self._appraise(states[body])  # the rules just added may have taken it
            rate = gain / len(body)
            if rate < 0.9 * max(rates.values(), default=0):
                rates[body] = rate
            elif rate > bar and card.n_conditions + len(body) <= self.roomy + 2:
                card.add(body, states[body], promise, self.point_price)
                added += 1
        return added

    def _candidates(self) -> list[Splits]:
        """Each column's best condition, and longer rules grown from those and from ones in use."""
        card, rng = self.card, self.rng
        residuals = card.fit.residuals(RESIDUALS, rng.random())
        gains = dict(self._extensions((), residuals, 2 * BATCH))
        seeds = [side for (split,) in list(gains)[:PARENTS] for side in (split, split.opposite())]
        rules = card.rules
        for pick in rng.permutation(len(rules))[:OLD_PARENTS]:
            body = rules[pick][1]
            split = body[rng.integers(len(body))]
            seeds.append(split.opposite() if rng.random() < 0.5 else split)
        for seed in seeds:
            body, bar = (seed,), 0.0
            while len(body) < min(LONGEST_RULE, self.budget):
                body, gain = next(self._extensions(body, residuals, 1), ((), 0.0))
                if gain <= bar:
                    break
                gains[body], bar = gain, gain + self.condition_price
        fresh = [body for body in gains if self._is_new(body)]
        return sorted(fresh, key=lambda body: -gains[body] / len(body))[: 2 * BATCH + 4]

    def _extensions(
        self, body: Splits, residuals: Residuals, count: int
    ) -> Iterator[tuple[Splits, float]]:
        """Yield the best rules that have one more condition than `body`, with their gains."""
        card, copier = self.card, self.card.copier
        columns = card.draw.codes, copier.numeric, copier.n_marks
        prices = card.shrinkage, self.point_price
        gains, found = best_splits(card.states_of(body), *columns, residuals, *prices)
        for split in body:  # a column comes twice only as the two ends of an interval
            if not copier.numeric[split.column] or found[split.column, 0] == split.negated:
                gains[split.column] = 0
        for column in np.argsort(-gains, kind="stable")[:count].tolist():
            if gains[column] > 0:
                negated, *codes = found[column].tolist()
                split = Split(column, bool(negated), tuple(sorted(codes, reverse=True)))
                yield tuple(sorted((*body, split))), gains[column]

    def _reword(self, slot: int) -> None:
        """Try a rule with one condition changed, added or left out, and keep the better."""
        card = self.card
        before = card.fit.loss() + self._price(slot)
        old = card.remove(slot)
        body = old[0]
        residuals = card.fit.residuals(RESIDUALS, self.rng.random())
        shorter = [body[:i] + body[i + 1 :] for i in range(len(body))]
        gains = {stem: self._appraise(card.states_of(stem))[0] for stem in shorter if stem}
        stems = [*shorter, body] if len(body) < min(LONGEST_RULE, self.budget) else shorter
        if len(body) == 1 < min(LONGEST_RULE, self.budget):
            stems.append((body[0].opposite(),))
        for stem in stems:
            gains.update(self._extensions(stem, residuals, 1))
        best = max(gains, key=lambda b: gains[b] - self.condition_price * len(b), default=body)
        if best != body and self._is_new(best):
            states = card.states_of(best)
            slot = card.add(best, states, self._appraise(states)[1], self.point_price)
            if card.fit.loss() + self._price(slot) < before:
                normalize(card.fit)
                return
            card.remove(slot)
        card.put(*old)
        normalize(card.fit)

    def _prune(self) -> None:
        """Drop the weakest rules, a few at a time, so that the others can take over their work."""
        card = self.card
        card.refit(self.point_price)
        card.refit()
        self._trim_points(self.roomy)
        while True:
            gains = np.maximum(card.worth - self.point_price, 0).sum(axis=(1, 2))
            weakest = sorted((gains[slot] / len(body), slot) for slot, body in card.rules)
            before = card.n_conditions
            for rate, slot in weakest[: max(1, self.budget // 25)]:
                if card.n_conditions > self.budget or rate < self.least_condition_price:
                    card.remove(slot)
                    self.condition_price = max(rate, self.least_condition_price)
            if card.n_conditions == before:
                break
            card.refit()
        self._trim_points(self.budget)

    def _trim_points(self, n_conditions: int) -> None:
        """Keep the points that so many conditions allow, and price new ones by the first to go."""
        card, allowed = self.card, POINTS_PER_CONDITION * n_conditions
        worth = np.sort(card.worth[card.points != 0])[::-1]
        bar = max(worth[allowed] if len(worth) > allowed else 0, self.least_point_price)
        self.point_price = bar if len(worth) > allowed else max(bar, 0.7 * self.point_price)
        card.clear(card.worth <= bar)

    def _appraise(self, states: States) -> tuple[float, Floats]:
        promise = appraise(self.card.fit, states, self.card.shrinkage)
        return float(np.maximum(promise - self.point_price, 0).sum()), promise

    def _price(self, slot: int) -> float:
        points, body = self.card.points[slot], self.card.bodies[slot]
        ink = self.point_price * np.count_nonzero(points) + self.condition_price * len(body)
        return float(ink + self.card.shrinkage * (points**2).sum() / 2)

    def _is_new(self, body: Splits) -> bool:
        bodies = self.card.bodies.values()
        return body not in bodies and (len(body) > 1 or (body[0].opposite(),) not in bodies)
