"""Stepwise selection on a quadratic approximation of the loss, by the sweep operator.

The tableau holds the normal equations: two rows for each term's sides, then the intercept, then
the right-hand side. Sweeping a row takes that coefficient into or out of the least-squares fit
(Goodnight 1979). The last row then holds the coefficients of the swept rows, and what is left to
explain for the others, so that the gain of any addition or removal can be read off.

Both coefficients of a term have the term's sign, or are zero. So its two sides move the score in
opposite directions, and an undecided term lies between them. That is what keeps a monotonic
constraint true whichever other values are missing.
"""

import numpy as np

from sturdyrules.arrays import Flags, Floats, Ints
from sturdyrules.kernels import kernel

MAX_PASSES = 50  # pivoting settles in two or three


class Stepwise:
    """`signs` is 1 or -1 for each term in the model, and 0 for the others.

    `penalties` has shape (n_terms, 2), for a positive and for a negative sign.
    """

    def __init__(
        self, tableau: Floats, start: Floats, penalties: Floats, damping: float = 0
    ) -> None:
        """Begin with the first terms, whose coefficients `start` has shape (n_terms, 2).

        `damping` is an L2 penalty on moving away from those, as in Levenberg's method.
        """
        signs = np.zeros(len(penalties), np.int64)
        signs[: len(start)] = np.sign(start.sum(axis=1))
        tableau, sides = tableau.copy(), np.arange(2 * len(penalties))
        tableau[sides, sides] += damping
        tableau[-1, : start.size] += damping * start.ravel()
        self.signs, self._tableau, self._penalties = signs, tableau, penalties
        self._swept = np.zeros(len(tableau) - 1, bool)
        sweep(tableau, self._swept, len(tableau) - 2)
        solve(tableau, self._swept, signs)

    @property
    def coefficients(self) -> Floats:
        """The coefficients of each term's sides in turn, then the intercept."""
        return np.where(self._swept, self._tableau[-1, :-1], 0)

    @property
    def penalties(self) -> Floats:
        return np.where(self.signs < 0, self._penalties[:, 1], self._penalties[:, 0])

    def add_best(self, count: int, allowed: Flags | bool = True) -> None:
        """Add up to `count` terms, each time that of greatest merit, while it is above 1."""
        penalties = np.where(np.reshape(allowed, (-1, 1)), self._penalties, np.inf)
        for _ in range(count if len(penalties) else 0):
            merits = np.zeros(penalties.shape)
            fill_gains(self._tableau, self.signs, merits)
            merits /= penalties
            if merits.flat[best := merits.argmax()] <= 1:
                return
            self.signs[best // 2] = -1 if best % 2 else 1
            solve(self._tableau, self._swept, self.signs)

    def remove(self, term: int) -> None:
        self.signs[term] = 0
        solve(self._tableau, self._swept, self.signs)

    def net_gains(self) -> Floats:
        """Return the rise in loss from removing each term and refitting, less its penalty.

        That is 0 for a term that is not in the model.
        """
        increases = np.zeros(len(self.signs))
        fill_loss_increases(self._tableau, self._swept, increases)
        return increases - np.where(self.signs, self.penalties, 0)


@kernel
def fill_gains(tableau: Floats, signs: Ints, gains: Floats) -> None:
    """Write the fall in loss from adding each term that is out, with either sign."""
    for t in range(len(signs)):
        i, j = 2 * t, 2 * t + 1
        a, b, c = tableau[i, i], tableau[j, i], tableau[j, j]
        for k in range(0 if signs[t] else 2):
            u, v = (1 - 2 * k) * tableau[-1, i], (1 - 2 * k) * tableau[-1, j]
            x, y = c * u - b * v, a * v - b * u
            if x > 0 and y > 0:
                gains[t, k] = (x * u + y * v) / (a * c - b * b) / 2
            else:  # one side stays at zero
                gains[t, k] = max(max(u * abs(u) / a, v * abs(v) / c), 0.0) / 2


@kernel
def fill_loss_increases(tableau: Floats, swept: Flags, increases: Floats) -> None:
    for t in range(len(increases)):
        i, j = 2 * t, 2 * t + 1
        a, b, c = -tableau[i, i], -tableau[j, i], -tableau[j, j]
        u, v = tableau[-1, i], tableau[-1, j]
        if swept[i] and swept[j]:
            increases[t] = (c * u * u - 2 * b * u * v + a * v * v) / (a * c - b * b) / 2
        else:
            increases[t] = u * u / a / 2 if swept[i] else v * v / c / 2 if swept[j] else 0.0


@kernel
def solve(tableau: Floats, swept: Flags, signs: Ints) -> None:
    """Fit the terms in the model under their sign constraints, by principal pivoting."""
    for attempt in range(2 * MAX_PASSES):
        settled = True
        for row in range(2 * len(signs)):
            wanted = signs[row // 2] * tableau[-1, row] > 1e-9
            # Should pivoting cycle, it ends by only taking rows out, so that the signs still hold.
            if swept[row] != wanted and (swept[row] or attempt < MAX_PASSES):
                sweep(tableau, swept, row)
                settled = False
        if settled:
            return


@kernel
def sweep(tableau: Floats, swept: Flags, k: int) -> None:
    """Sweep row k of a symmetric tableau in, or back out. Only its lower triangle is kept up."""
    pivot, pivot_row = tableau[k, k], np.empty(len(tableau))
    for j in range(len(tableau)):
        pivot_row[j] = tableau[k, j] if j < k else tableau[j, k]
    for i in range(len(tableau)):
        row, factor = tableau[i], pivot_row[i] / pivot
        for j in range(i + 1):
            row[j] -= factor * pivot_row[j]
    scale = (-1.0 if swept[k] else 1.0) / pivot
    for i in range(len(tableau)):
        tableau[i, k] = tableau[k, i] = pivot_row[i] * scale
    tableau[k, k] = -1 / pivot
    swept[k] = not swept[k]
