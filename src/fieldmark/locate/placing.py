"""Template detection (equation 6) in a few rounds over all templates at once, which a graph runs well.

The greedy search of `template_model.detect` places one template at a time, and nearly always ends in the same places.
Neither can stand in for the other: saved models of `parts` answer by these rounds, and window templates by that search.
"""

import numpy as np

from fieldmark.core.arrays import squared_lengths
from fieldmark.core.types import Array
from fieldmark.graph.forms import ranks
from fieldmark.locate.template_model import Rules

ROUNDS = 3
"""Of giving way, and of support. Longer chains of either are rare."""
TAKEN = 100.0
"""What a place loses where a better template stands too close: more than any difference in fitness."""


def place(scores: Array, places: Array, relations: Array, rules: Rules, at_least: int) -> tuple[Array, Array, Array]:
    """Each template's candidate, its fitness there, and whether it is used. `scores` is (templates, candidates)."""
    free = scores
    for _ in range(ROUNDS):
        order = ranks(free.max(axis=1))
        close = squared_lengths(places[free.argmax(axis=1)][:, None] - places) < rules.diversity**2
        free = scores - TAKEN * ((order < order[:, None]).astype(np.float32) @ close.astype(np.float32))
    fits, bonus = free.max(axis=1), relations * np.float32(rules.coupling / max(len(relations) - 1, 1))
    used = needed = ranks(fits) < at_least
    for _ in range(ROUNDS):
        used = needed | (fits + bonus @ used.astype(np.float32) > 0)
    return free.argmax(axis=1), fits - TAKEN * np.rint(fits / TAKEN), used
