"""Landmarks for the part kernels: means of close photos of one class. Single photos span the classes' means poorly."""

import numpy as np

from fieldmark.core.arrays import as_float32
from fieldmark.core.sampling import stratified_sample
from fieldmark.core.types import Array
from fieldmark.kmeans import nearest, sum_by


def gather(looks: Array, y: Array, count: int, seed: int) -> Array:
    """Each photo's landmark: the nearest of the seeds that are dealt to its class, or −1 if that got none."""
    seeds, owner = stratified_sample(y, count, seed), np.full(len(y), -1)
    for label in np.unique(y[seeds]):
        own, rows = np.flatnonzero(y[seeds] == label), np.flatnonzero(y == label)
        owner[rows] = own[nearest(looks[rows], looks[seeds[own]])]
    owner[seeds] = np.arange(len(seeds))
    return owner


def pooled(z: Array, votes: Array, owner: Array) -> tuple[Array, Array]:
    """One block of the landmarks: their photos' mean vector, weighted by vote, and their mean vote."""
    sizes, totals = np.bincount(owner + 1)[1:], np.bincount(owner + 1, votes)[1:]
    sums = sum_by(owner + 1, z * votes[:, None], len(sizes) + 1)[1:]
    return sums / np.maximum(totals, 1e-9)[:, None], as_float32(totals / sizes)
