"""Detecting templates (equation 6 of Yang et al.) by a greedy search, which learning and predicting share.

Each step places the template with the largest gain at its best free candidate. The gain is its fitness there, plus the
support of the related templates that are already placed. Candidates too close to it are then no longer free.

It can be traced, so it always takes one step for each template, and afterwards drops those that came too late.
"""

from dataclasses import dataclass

import numpy as np

from fieldmark.core.types import Array
from fieldmark.graph.forms import pick_each, ranks, rows_at

UNUSED = -1
"""In place of a candidate's number."""
NEVER = np.float32(-np.inf)


@dataclass(frozen=True)
class Rules:
    diversity: float
    """β."""
    sparsity: float
    """λ."""
    coupling: float
    """c, times the number of other templates: the most that co-occurrence can add to one template."""


def search(scores: Array, places: Array, relations: Array, rules: Rules, at_least: int = 0) -> Array:
    """Each template's candidate in each photo, or `UNUSED`; shape (photos, templates).

    `scores` has the shape (photos, templates, candidates), and `places` (photos, axes, candidates). The search ends
    when no gain is above 0, though not before `at_least` templates are placed or no candidate is free.
    """
    count = len(relations)
    bonus = relations * np.float32(rules.coupling / max(count - 1, 1))
    np.fill_diagonal(bonus, NEVER)  # so that no template is placed twice
    support, free_scores = np.zeros(count), scores + 0  # a copy, since it is changed in place
    too_close = np.float64(rules.diversity**2)
    coordinates = places.mT[..., None]
    templates, candidates, gains = [], [], []
    for _ in range(count):
        gain = free_scores.max(axis=2) + support
        template = gain.argmax(axis=1)
        candidate = pick_each(free_scores, template).argmax(axis=1)
        squared_distances = np.square(places - pick_each(coordinates, candidate)).sum(axis=1)
        free_scores += np.where(squared_distances < too_close, NEVER, np.float32(0))[:, None]
        support = support + rows_at(bonus, template)
        templates.append(template)
        candidates.append(candidate)
        gains.append(gain)

    # From here the first axis is of steps.
    least_gains = np.where(np.arange(count) < at_least, NEVER, np.float32(0))
    in_time = (np.stack(gains).max(axis=2) <= least_gains[:, None]).cumsum(axis=0) == 0
    placed = (np.stack(templates)[..., None] == np.arange(count)) & in_time[..., None]
    return np.where(placed, np.stack(candidates)[..., None], UNUSED).max(axis=0)


def detect(scores: Array, places: Array, relations: Array, rules: Rules, *, at_least: int = 0) -> Array:
    """`search` in one photo, with `scores` of shape (templates, candidates) and a row of `places` for each candidate.

    If diversity leaves no room for `at_least` templates, the best of the rest take their best places regardless.
    """
    by_axis = places.T.reshape(-1).reshape(1, -1, places.shape[0])  # contiguous, for speed, in a way that can be traced
    chosen = search(scores[None], by_axis, relations, rules, at_least)[0]
    unused = chosen == UNUSED
    missing = at_least - (~unused).sum()
    forced = unused & (ranks(np.where(unused, scores.max(axis=1), NEVER)) < missing)
    return np.where(forced, scores.argmax(axis=1), chosen)


def fitness_at(scores: Array, chosen: Array) -> Array:
    """Each template's score at its chosen candidate; −∞ where it is not used."""
    return np.where(chosen == UNUSED, NEVER, pick_each(scores, chosen))
