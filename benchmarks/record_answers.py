"""Train at 15 photos a class on each set, and record the answers for its test photos. accuracy.py compares records.

    python benchmarks/record_answers.py RECORD [SET...]

It uses only the public API, so with an earlier release on PYTHONPATH it records that release.
"""

import sys

import numpy as np

from fieldmark import Recognizer
from helpers.running import RESULTS
from helpers.sets import NAMES, at_fifteen, at_most, labels

OPEN_SET_PHOTOS = 700
"""Test photos that a model with withheld classes answers for; on birds200, all."""


def record(model, photos, path):
    answers = list(model.answers(photos))
    fields = {
        name: [getattr(answer, name) for answer in answers] for name in ("label", "confidence", "status", "novelty")
    }
    np.savez(path, truth=labels(photos), classes=model.classes_, **fields)


if __name__ == "__main__":
    for name in sys.argv[2:] or NAMES:
        (train, test), stem = at_fifteen(name), f"{sys.argv[1]}-{name}"
        (model := Recognizer().fit(train)).save(RESULTS / f"{stem}.fieldmark")
        record(model, test, RESULTS / f"{stem}.npz")
        classes = np.random.default_rng(0).permutation(model.classes_)
        model = Recognizer().fit([photo for photo in train if photo.label in classes[len(classes) // 4 :]])
        record(model, test if name == "birds200" else at_most(test, OPEN_SET_PHOTOS), RESULTS / f"{stem}-open.npz")
        print(f"Recorded {name}", flush=True)
