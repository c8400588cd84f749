"""The default method beside the probe at 1, 2 and 5 photos a class, over 5 draws.

    python benchmarks/few_photos.py [SET...]

Of a large set it takes a run of 30 classes, which are neighbours by name and so look alike. The feature store holds
each photo after one look and after two, and the stages run on those, choosing between them as the graph does.
"""

import sys
from dataclasses import replace

import numpy as np

from fieldmark import Recognizer
from fieldmark.model.graph import in_doubt
from fieldmark.run.runner import Runner
from helpers.probe import probe_is_right
from helpers.scoring import paired
from helpers.sets import NAMES, at_fifteen, labels, look_alikes

DRAWS = 5


def is_right(train, test):
    predictor = Recognizer().fit(train).predictor_
    recipe, calibration = predictor.recipe, predictor.calibration
    judged = predictor.judge([*recipe.extractor.extract(test, Runner(), "")])
    if calibration.first_look:
        first_look = replace(recipe.extractor, describers=[recipe.describers[0].first_look_only()])
        firsts = predictor.judge([*first_look.extract(test, Runner(), "")], calibration.first_look)
        judged = [both if in_doubt(calibration, one) else one for one, both in zip(firsts, judged, strict=True)]
    return predictor.classes[[each["scores"].argmax() for each in judged]] == labels(test)


def main(names):
    for name in names:
        (train, test), (trained, tested) = at_fifteen(name), look_alikes(name)
        y = labels(train)[trained]
        for count in (1, 2, 5):
            ours, theirs = [], []
            for rng in map(np.random.default_rng, range(DRAWS)):
                rows = np.sort([rng.permutation(trained[y == label])[:count] for label in np.unique(y)], axis=None)
                ours.append(is_right([train[row] for row in rows], [test[row] for row in tested]))
                theirs.append(probe_is_right(name, rows, tested))
            lead = paired(np.mean(ours, axis=0), np.mean(theirs, axis=0))
            print(
                f"{name}, {count} a class: probe {np.mean(theirs):.1%}, parts {np.mean(ours):.1%}, {lead}", flush=True
            )


if __name__ == "__main__":
    main(sys.argv[1:] or NAMES)
