"""Which answers are right, and how two methods compare."""

import json

import numpy as np

from fieldmark.core.scratch import in_strips
from fieldmark.run.runner import Runner
from helpers.running import FIELDMARK, RESULTS, empty_cache, process
from helpers.sets import DATA, labels


def vectors_of(extractor, photos):
    return np.stack([each.vectors for each in extractor.extract(photos, Runner(), "")])


def right(classifier, vectors, photos):
    return in_strips(classifier.predict, vectors, 256) == labels(photos)


def paired(right: np.ndarray, other: np.ndarray) -> str:
    """The difference between two methods' accuracies on the same photos, with its 95% interval."""
    difference = 100 * (right.astype(float) - other)
    mean, reach = difference.mean(), 1.96 * difference.std(ddof=1) / np.sqrt(len(difference))
    return f"{mean:+.1f} ({mean - reach:+.1f} to {mean + reach:+.1f})"


def by_command(name, method):
    """`fieldmark train` and `evaluate` on a whole set, as processes that start with an empty cache."""
    model = RESULTS / f"{name}-{method}.fieldmark"
    with empty_cache():
        training = process(FIELDMARK, "train", DATA / name, "-o", model, "--method", method)
        testing = process(FIELDMARK, "evaluate", model, DATA / name, "--json")
    found = json.loads(testing.out)
    return (
        f"{method} on {name}: {found['accuracy']:.1%}; trained in {training.seconds:.0f} s and "
        f"{training.gigabytes:.1f} GB; {found['photos'] / testing.seconds:.0f} photos a second; "
        f"{model.stat().st_size / 1e6:.0f} MB"
    )
