"""What each idea of the default method is worth: its errors with that one left out, on folds of the training photos.

python benchmarks/ablations.py [SET...]
"""

import sys
from dataclasses import replace

import numpy as np

from fieldmark.core.sampling import make_folds
from fieldmark.locate.pyramid import Pyramid
from fieldmark.methods import configured
from fieldmark.run.runner import Runner
from helpers.scoring import vectors_of
from helpers.sets import NAMES, at_fifteen, labels, look_alikes

FOLDS = 3


def vectors(photos, extractor):
    extractor.learn(photos, Runner(), 0)
    return vectors_of(extractor, photos)


def variants(photos):
    """Each one's vectors, with both looks unless that is what it lacks."""
    yield "all", (X := vectors(photos, configured("parts").extractor))
    yield "one look", vectors(photos, configured("parts", {"second_look": 0}).extractor)
    yield "no attention channel", X[:, :, 1:]
    soft = {"softness": 0.15, "reach": 0.6, "vote_power": 0.25}
    yield "soft parts", vectors(photos, configured("parts", soft).extractor)
    yield "a grid for parts", vectors(photos, replace(configured("parts").extractor, locator=Pyramid(levels=(1, 4))))
    yield "no parts", X[:, :1]


def errors(X, y):
    folds = make_folds(y, np.arange(len(y)), FOLDS, np.random.default_rng(0))
    fits = ((configured("parts").classifier.fit(X[train], y[train]), test) for train, test in folds)
    return sum(np.sum(classifier.predict(X[test]) != y[test]) for classifier, test in fits)


if __name__ == "__main__":
    for name in sys.argv[1:] or NAMES:
        photos = [at_fifteen(name)[0][row] for row in look_alikes(name)[0]]
        y = np.unique(labels(photos), return_inverse=True)[1]
        found = ", ".join(f"{idea} {errors(X, y)}" for idea, X in variants(photos))
        print(f"{name}, errors in {len(y)} photos: {found}", flush=True)
