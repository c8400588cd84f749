"""How often two classes are likely to be mixed up, judged from the sketches that a model keeps of its photos.

Counting mistakes says little with a few photos a class, since a pair that is often confused may happen to have none.
Held-out probabilities count the near misses too.
"""

import numpy as np

from fieldmark.core.arrays import strips, unit
from fieldmark.core.types import Array
from fieldmark.graph.forms import softmax

PENALTY = 1.0
"""Of the ridge regression: as much as one photo's squared length."""
SHARPNESSES = (2, 3, 5, 7, 10, 15, 20)
"""What scores from about 0 to 1 may be multiplied by before the softmax: from nearly even to nearly certain."""
AT_A_TIME = 1000
"""Photos. With the most classes, their scores take 40 MB."""


def expected_confusions(sketches: Array, labels: Array, classes: int) -> Array:
    """For each two classes, the probability that the photos of each give to the other, summed; 0 on the diagonal.

    A photo is scored by a ridge regression on all other photos. That needs only one fit, whose hat matrix is
    `basis @ basis.T`: a photo's held-out score is its fitted one less its own pull, divided by 1 less its leverage.
    """
    vectors = unit(sketches.reshape(len(labels), -1).astype(np.float32))
    axes, strengths, _ = np.linalg.svd(vectors, full_matrices=False)
    basis = axes * strengths / np.sqrt(strengths**2 + PENALTY)
    leverages = np.square(basis).sum(axis=1)
    weights = np.zeros((classes, basis.shape[1]), np.float32)
    np.add.at(weights, labels, basis)

    def held_out(rows: slice) -> Array:
        scores = basis[rows] @ weights.T
        scores[np.arange(len(scores)), labels[rows]] -= leverages[rows]
        return scores / (1 - leverages[rows, None])

    sample = slice(None, None, len(labels) // AT_A_TIME + 1)
    scores, truths = held_out(sample), labels[sample]

    def log_likelihood(sharpness: float) -> float:
        return float(np.log(softmax(sharpness * scores, 1)[np.arange(len(truths)), truths] + 1e-12).sum())

    sharpness = max(SHARPNESSES, key=log_likelihood)
    confusions = np.zeros((classes, classes), np.float32)
    for rows in strips(len(labels), AT_A_TIME):
        np.add.at(confusions, labels[rows], softmax(sharpness * held_out(rows), 1))
    np.fill_diagonal(confusions, 0)
    return confusions + confusions.T
