"""Which answers are right, and how two methods compare."""

import numpy as np

from fieldmark.core.scratch import in_strips
from fieldmark.run.runner import Runner
from helpers.sets import labels


def vectors_of(extractor, photos):
    return np.stack([each.vectors for each in extractor.extract(photos, Runner(), "")])


def right(classifier, vectors, photos):
    return in_strips(classifier.predict, vectors, 256) == labels(photos)


def paired(right: np.ndarray, other: np.ndarray) -> str:
    """The difference between two methods' accuracies on the same photos, with its 95% interval."""
    difference = 100 * (right.astype(float) - other)
    mean, reach = difference.mean(), 1.96 * difference.std(ddof=1) / np.sqrt(len(difference))
    return f"{mean:+.1f} ({mean - reach:+.1f} to {mean + reach:+.1f})"
