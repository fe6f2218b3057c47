"""Finding how much caution a table calls for, by growing rules with some rows held back.

The first few rules nearly always help. What tells tables apart is how much of the gain that the
later ones show in training is also there on unseen rows.
"""

from dataclasses import replace

import numpy as np

from sturdyrules.learners.sturdy.caution import caution_for
from sturdyrules.learners.sturdy.copies import Copier
from sturdyrules.learners.sturdy.search import Search

CELLS_PER_CONDITION = 60  # a very small table has too little to say for a long card
N_FOLDS = 3
ENOUGH_ROWS = 600  # no more folds are tried once so many rows have been held back
FIRST_RULES, LATER_RULES = 0.2, 0.8  # as shares of the budget
DOUBT = 3.0  # the log loss that later rules must save before they get any credit
START_AGAIN = -0.25  # if less is kept, the trial's rules would only be in the way


def tried_search(copier: Copier, max_conditions: int) -> Search:
    """Return a search of all rows at the right caution."""
    pool = copier.pool
    cells = pool.evidence * len(pool.codes) * (pool.n_classes - 1)
    budget = min(max_conditions, max(20, int(cells / CELLS_PER_CONDITION)))
    promised = kept = n_held = 0.0
    for held in filter(np.any, pool.folds(N_FOLDS)):
        search = Search(replace(copier, pool=pool.part(1 - held)), budget)
        judge = replace(copier, pool=pool.part(held), caution=copier.caution._replace(blur=0))
        card, unseen = search.card, judge.draw(search.n_copies)
        search.grow(int(budget * FIRST_RULES) + 1, budget)
        search.redraw()
        before = card.fit.loss(), card.apply(*unseen)[1].loss()
        search.grow(int(budget * LATER_RULES) + 1, budget + 1)
        card.refit()
        promised += before[0] - card.fit.loss()
        kept += before[1] - card.apply(*unseen)[1].loss()
        if (n_held := n_held + judge.pool.evidence) >= ENOUGH_ROWS:
            break
    share_kept = (kept - DOUBT) / (max(promised, 0) + DOUBT)
    copier = replace(copier, caution=caution_for(share_kept))
    if share_kept < START_AGAIN:
        return Search(copier, budget)
    search.use(copier)
    return search
