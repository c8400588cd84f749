"""How well one cue alone tells two classes apart, on photos that were held out.

The judge is a ridge regression of the labels ±1. Its held-out scores are linear in the labels, so one matrix gives
them for the true labels and for a thousand shuffled ones, which show what chance can do.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fieldmark.core.types import Array

PENALTY = 0.3
"""For a kernel whose diagonal averages 1."""
INTERCEPT = 100.0
"""Added to the kernel. It is large enough to leave the intercept all but free."""
SHUFFLES, CHANCE = 1000, 0.01
"""A cue must beat the best of all the cues that were tried in all but this share of the shuffles."""
USEFUL = 0.75
"""A cue that is right less often is no help to a person, however surely it beats chance."""


@dataclass(frozen=True)
class Separation:
    right: int
    photos: int
    explained: float
    """The share of the labels' variance that the held-out scores explain. It ranks cues that are always right."""
    separates: bool
    scores: Array
    """Each photo's held-out score, which is positive for the first class."""


def kernel(channels: Sequence[Array]) -> Array:
    """The mean of the channels' linear kernels, each centred and scaled. A channel has a row for each photo."""
    grams = [(centred := each - each.mean(axis=0, dtype=float)) @ centred.T for each in channels]
    return np.mean([gram / max(gram.diagonal().mean(), 1e-9) for gram in grams], axis=0)


def held_out(gram: Array, groups: Array) -> Array:
    """The matrix that turns labels into each photo's score from a regression on all the other groups."""
    inverse = np.linalg.inv(gram + INTERCEPT + PENALTY * np.eye(len(gram)))
    return np.eye(len(gram)) - np.linalg.solve(inverse * (groups[:, None] == groups), inverse)


def separations(cues: Sequence[Sequence[Array]], first: Array, groups: Array) -> list[Separation]:
    """For cues of some channels each. `first` marks the first class's photos, which should be half of all."""
    labels = np.where(first, 1.0, -1.0)
    # Photos of one group and class change sides together.
    _, leaders, unit_of = np.unique(np.column_stack([groups, first]), axis=0, return_index=True, return_inverse=True)
    shuffled = np.random.default_rng(0).permuted(np.tile(labels[leaders], (SHUFFLES, 1)), axis=1)
    trials = np.vstack([labels, shuffled[:, unit_of.ravel()]])
    scores = np.stack([trials @ held_out(kernel(cue), groups).T for cue in cues])
    explained = 1 - np.square(scores - trials).mean(axis=2) / trials.var(axis=1)
    by_chance = np.quantile(explained[:, 1:].max(axis=0), 1 - CHANCE)
    found = []
    for own, share in zip(scores[:, 0], explained[:, 0].tolist(), strict=True):
        right = int((own * labels > 0).sum())
        found.append(Separation(right, len(own), share, bool(share > by_chance and right >= USEFUL * len(own)), own))
    return found
