"""Nistér and Stewénius's scoring: tf-idf vectors over a vocabulary tree's nodes, compared in L1."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from fieldmark.core.overlap import overlaps
from fieldmark.core.types import Array

type Pictures = Sequence[Array] | sparse.csr_array


class InvertedFile:
    """An index of pictures, each given as the nodes that its descriptors pass (see `vocabulary.descend`), or as
    a sparse row of how many pass each node.

    Node i weighs ln(N / N_i), where N_i of the N pictures pass it.
    """

    def __init__(self, pictures: Pictures, nodes: int) -> None:
        counts = self._counts(pictures, nodes)
        passing = np.bincount(counts.indices, minlength=nodes)
        self.weights = np.where(passing > 0, np.log(counts.shape[0] / np.maximum(passing, 1)), 0).astype(np.float32)
        self.lists = self._vectors(counts).T.tocsr()

    @staticmethod
    def _counts(pictures: Pictures, nodes: int) -> sparse.csr_array:
        if isinstance(pictures, sparse.csr_array):
            return pictures
        passed = np.concatenate([np.ravel(picture) for picture in pictures])
        owners = np.repeat(np.arange(len(pictures)), [np.size(picture) for picture in pictures])
        return sparse.csr_array((np.ones(len(passed), np.float32), (owners, passed)), (len(pictures), nodes))

    def _vectors(self, counts: sparse.csr_array) -> sparse.csr_array:
        weighted = (counts * self.weights).tocsr()
        weighted.eliminate_zeros()
        return (weighted / np.maximum(weighted.sum(axis=1), 1e-12)[:, None]).tocsr()

    def distances(self, queries: Pictures) -> Array:
        """‖q − d‖₁ = 2 − 2 Σ min(q_i, d_i) to every indexed picture: 0 for the same, 2 for nothing shared."""
        return 2 - 2 * overlaps(self._vectors(self._counts(queries, len(self.weights))), self.lists)
