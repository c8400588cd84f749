"""Algorithm 1 of Yang, Bo, Wang and Shapiro (2012), for any dense features.

A photo offers candidate regions with features R(x). Templates T and relations W maximise, over all photos,

    Σ_i v_i (1 − ‖T_i − R(x_i)‖²)  +  c Σ_{i≠j} v_i v_j w_ij  −  c λ Σ w_ij,

where v_i says whether template i is used, x_i is among the places allowed to it, and no two places in use
are closer than β. The weight c puts co-occurrence on the scale of fitness.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fieldmark.core.types import Array


@dataclass(frozen=True)
class Candidates:
    """The regions of one photo that templates can choose from."""

    features: Array
    """R(x), shape (n, dimensions)."""
    places: Array
    """Their centres, a row each, in the units of β."""
    bias: Array
    """Added to every template's fitness at each candidate."""
    allowed: Array | None = None
    """Whether each candidate is within α of each template's start, shape (templates, n); None allows all."""


@dataclass(frozen=True)
class Rules:
    diversity: float
    """β."""
    sparsity: float
    """λ."""
    coupling: float
    """c, times the number of other templates: the most that co-occurrence can add to one template."""


def fitness(templates: Array, photo: Candidates) -> Array:
    """Equation 1 for every template and candidate, shape (templates, n)."""
    scores = (2 * templates) @ photo.features.T
    scores += 1 - np.einsum("ij,ij->i", templates, templates)[:, None]
    scores += photo.bias - np.einsum("ij,ij->i", photo.features, photo.features)
    return scores if photo.allowed is None else np.where(photo.allowed, scores, np.float32(-np.inf))


def detect(scores: Array, places: Array, relations: Array, rules: Rules, *, at_least: int = 0) -> Array:
    """Equation 6, greedily: each template's candidate, or −1 where it is not used.

    The search goes on after the score stops rising until `at_least` templates are placed. If diversity
    leaves no room for that many, the best of the rest take their best places regardless.
    """
    from fieldmark.locate.greedy import greedy  # it imports Numba, which predicting with `parts` does without

    bonus = relations * np.float32(rules.coupling / max(len(relations) - 1, 1))
    chosen = greedy(scores, places, bonus, rules.diversity, at_least)
    missing = at_least - np.count_nonzero(chosen >= 0)
    if missing > 0:
        rest = np.flatnonzero(chosen < 0)
        rest = rest[np.argsort(-scores[rest].max(axis=1), kind="stable")[:missing]]
        chosen[rest] = scores[rest].argmax(axis=1)
    return chosen


def relate(used: Array, sparsity: float) -> Array:
    """Equation 9 is linear in each w_ij, so its maximum is 1 where i and j share more than λ of the photos."""
    used = used.astype(np.float64)
    together = used.T @ used > sparsity * len(used)
    np.fill_diagonal(together, False)
    return together.astype(np.float32)


def step(templates: Array, relations: Array, photos: Sequence[Candidates], rules: Rules) -> tuple[Array, Array, Array]:
    """One iteration: detect, then update T (equation 8) and W. Also returns v, shape (photos, templates)."""
    sums, used = np.zeros(templates.shape), np.zeros((len(photos), len(templates)), bool)
    for photo, row in zip(photos, used, strict=True):
        chosen = detect(fitness(templates, photo), photo.places, relations, rules)
        row[:] = chosen >= 0
        sums += photo.features[chosen] * row[:, None]
    counts = used.sum(axis=0)[:, None]
    templates = np.where(counts > 0, sums / np.maximum(counts, 1), templates).astype(np.float32)
    return templates, relate(used, rules.sparsity), used


def learn(
    templates: Array, photos: Sequence[Candidates], rules: Rules, *, max_iter: int, tolerance: float = 0.005
) -> tuple[Array, Array, Array]:
    """Iterate from the starting `templates` until they move by less than `tolerance` on average.

    Returns T, W and the share of the photos that use each template.
    """
    relations, used = np.zeros((len(templates),) * 2, np.float32), np.ones((1, len(templates)), bool)
    for _ in range(max_iter):
        before = templates
        templates, relations, used = step(templates, relations, photos, rules)
        if np.linalg.norm(templates - before, axis=1).mean() < tolerance:
            break
    return templates, relations, used.mean(axis=0)
