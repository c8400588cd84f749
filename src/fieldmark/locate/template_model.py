"""Algorithm 1 of Yang, Bo, Wang and Shapiro (2012), for any dense features.

A photo offers candidate regions with features R(x). Templates T and relations W maximise, over all photos,

    Σ_i v_i (1 − ‖T_i − R(x_i)‖²)  +  c Σ_{i≠j} v_i v_j w_ij  −  c λ Σ w_ij,

where v_i says whether template i is used, x_i is among the places allowed to it, and no two places in use
are closer than β. The weight c puts co-occurrence on the scale of fitness.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fieldmark.core.arrays import strips
from fieldmark.core.threads import thread_map
from fieldmark.core.types import Array
from fieldmark.locate.detection import NEVER, UNUSED, Rules, search

AT_ONCE = 16
"""Photos that are searched together: enough to spread NumPy's overhead, while their scores still fit the cache."""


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


def fitness(templates: Array, photo: Candidates) -> Array:
    """Equation 1 for every template and candidate, shape (templates, n)."""
    scores = (2 * templates) @ photo.features.T
    scores += 1 - np.einsum("ij,ij->i", templates, templates)[:, None]
    scores += photo.bias - np.einsum("ij,ij->i", photo.features, photo.features)
    return scores if photo.allowed is None else np.where(photo.allowed, scores, NEVER)


def relate(used: Array, sparsity: float) -> Array:
    """Equation 9 is linear in each w_ij, so its maximum is 1 where i and j share more than λ of the photos."""
    used = used.astype(np.float64)
    together = used.T @ used > sparsity * len(used)
    np.fill_diagonal(together, False)
    return together.astype(np.float32)


def _search_together(templates: Array, relations: Array, photos: Sequence[Candidates], rules: Rules) -> Array:
    """Photos with fewer candidates than others are filled up with ones that no template takes."""
    most = max(len(photo.places) for photo in photos)
    scores = np.full((len(photos), len(templates), most), NEVER)
    places = np.zeros((len(photos), photos[0].places.shape[1], most), np.float32)
    for row, photo in enumerate(photos):
        scores[row, :, : len(photo.places)] = fitness(templates, photo)
        places[row, :, : len(photo.places)] = photo.places.T
    return search(scores, places, relations, rules)


def step(templates: Array, relations: Array, photos: Sequence[Candidates], rules: Rules) -> tuple[Array, Array, Array]:
    """One iteration: detect, then update T (equation 8) and W. Also returns v, shape (photos, templates)."""
    batches = [photos[rows] for rows in strips(len(photos), AT_ONCE)]
    chosen = np.concatenate(thread_map(lambda batch: _search_together(templates, relations, batch, rules), batches))
    used = chosen != UNUSED
    sums = np.zeros(templates.shape)
    for photo, candidates, is_used in zip(photos, chosen, used, strict=True):
        sums += photo.features[candidates] * is_used[:, None]
    counts = used.sum(axis=0)[:, None]
    moved = np.where(counts > 0, sums / np.maximum(counts, 1), templates).astype(np.float32)
    return moved, relate(used, rules.sparsity), used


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
