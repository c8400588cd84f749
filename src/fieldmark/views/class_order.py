"""Which classes a matrix or a tree shows, and in what order."""

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

from fieldmark.core.arrays import unit
from fieldmark.core.protocols import HasThemes
from fieldmark.core.types import Array
from fieldmark.kmeans import sum_by
from fieldmark.recognizer import Recognizer
from fieldmark.tasks.evaluate import Assessment

MOST_CLASSES = 300
"""A larger matrix or tree could not be read."""
COUNTED = 30
"""A matrix of up to this many classes has room for its numbers."""


def _tree(model: Recognizer, classes: Array) -> Array:
    """Average linkage of the classes: by their mean parts in the training photos, or by their themes' words."""
    if isinstance(model.recipe_.classifier, HasThemes):
        distances = squareform(model.recipe_.classifier.class_distances[np.ix_(classes, classes)])
    else:
        examples = model.predictor_.examples
        sketches = (examples.sketches * examples.boxes.any(axis=2, keepdims=True)).astype(np.float32)
        means = sum_by(examples.labels, sketches.reshape(len(sketches), -1), len(model.classes_))
        distances = pdist(unit(means[classes]))
    return hierarchy.linkage(distances, "average", optimal_ordering=True)


def _most_confused(found: Assessment, count: int) -> Array:
    """The classes of the pairs that are most often mixed up, then others, up to `count`."""
    pairs, times = np.unique(
        np.sort([found.truths, found.guesses], axis=0)[:, ~found.right], axis=1, return_counts=True
    )
    ranked = np.r_[pairs.T[np.argsort(-times, kind="stable")].ravel(), found.truths, np.arange(len(found.classes))]
    return np.sort(ranked[np.sort(np.unique(ranked, return_index=True)[1])][:count])


def in_tree_order(found: Assessment, most: int) -> tuple[Array, Array]:
    """Up to `most` classes with look-alikes next to each other, and the links of their tree.

    A link is four corners of (distance, place in that order), so they have the shape (links, 4, 2).
    """
    classes = _most_confused(found, most)
    tree = hierarchy.dendrogram(_tree(found.model, classes), no_plot=True)
    return classes[tree["leaves"]], np.dstack([tree["dcoord"], (np.array(tree["icoord"]) - 5) / 10])
