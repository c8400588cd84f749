"""The lecture's methods on scene15: mean accuracy over classes, beside the published figures.

python benchmarks/scenes.py [METHOD | shared_themes | table | race | objects | caltech]...
"""

import json
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from common import DATA, FIELDMARK, RESULTS, process
from sets import labels, split
from sklearn.metrics import balanced_accuracy_score

from fieldmark import Recognizer
from fieldmark.classify.kernels import intersection
from fieldmark.classify.svm import one_vs_rest
from fieldmark.methods import METHODS, configured
from fieldmark.run.features import feature_shelf
from fieldmark.run.runner import Runner

PUBLISHED = {"bow": 74.8, "pyramid": 81.4, "kdes-pyramid": 87.3, "themes": 65.2}
TOOLBOX = ("bow", "pyramid", "pyramid-match", "llc", "vlad", "fisher", "kdes-pyramid", "themes", "parts")
LAZEBNIK = {
    200: ["72.2", "77.9 / 79.0", "79.4 / 81.1", "77.2 / 80.7"],
    400: ["74.8", "78.8 / 80.1", "79.7 / 81.4", "77.2 / 81.1"],
}
train, test = split("scene15")


def method(name, **settings):
    """The theme model gets Fei-Fei and Perona's 13 classes."""
    old, new = (
        [p for p in photos if name != "themes" or p.label not in ("Industrial", "Store")] for photos in (train, test)
    )
    start = time.perf_counter()
    model = Recognizer(name, settings=settings).fit(old)
    trained = time.perf_counter()
    accuracy = balanced_accuracy_score(labels(new), model.predict(new))
    rate = len(new) / (time.perf_counter() - trained)
    print(
        f"| {name} | {len(model.classes_)} | {100 * accuracy:.1f} | {PUBLISHED.get(name, '')} | "
        f"{trained - start:.0f} | {rate:.0f} |",
        flush=True,
    )
    return model


def shared_themes():
    """A class draws on a theme that has a twentieth of its mixture: twice an even share."""
    drawn = method("themes", shared=True).recipe_.classifier.mixtures > 0.05
    counts = (drawn & (drawn.sum(axis=0) > 1)).sum(axis=1)
    print(f"Themes that each class draws on with another class: {sorted(counts.tolist())}")


def table():
    """Lazebnik's single level / pyramid at levels 0 to 3."""
    y, n = np.unique(labels(train + test), return_inverse=True)[1], len(train)
    for words, published in LAZEBNIK.items():
        recipe = configured("pyramid", settings={"words": words, "levels": (1, 2, 4, 8), "weighting": "equal"})
        recipe.extractor.learn(train, Runner(), 0)
        X = np.stack(
            [
                e.vectors
                for e in Runner().map(partial(recipe.extractor.extract_one, shelf=feature_shelf()), train + test, "")
            ]
        )
        matches = [intersection(v := level.reshape(len(X), -1), v[:n]) for level in np.split(X, [1, 5, 21], axis=1)]
        for level, single in enumerate(matches):
            weights, scores = np.diff(2.0 ** np.arange(level + 1), prepend=0) / 2**level, []
            for gram in (single + 1, np.tensordot(weights, matches[: level + 1], 1).astype(np.float32) + 1)[
                : level + 1
            ]:
                guesses = (gram[n:] @ one_vs_rest(gram[:n], y[:n], np.arange(n), recipe.classifier.cost)).argmax(axis=1)
                scores.append(f"{100 * balanced_accuracy_score(y[n:], guesses):.1f}")
            print(f"| {words} | {level} | {' / '.join(scores)} | {published[level]} |", flush=True)


def race():
    """Training and evaluating `pyramid`, as whole processes, beside the usual script."""
    folder, model = DATA / "scene15", RESULTS / "scenes.fieldmark"
    ours = process(*FIELDMARK, "train", folder, "-o", model, "--method", "pyramid")[0]
    seconds, _, out = process(*FIELDMARK, "evaluate", model, folder, "--json")
    theirs, _, accuracy = process(sys.executable, Path(__file__).with_name("pyramid_peer.py"), folder)
    print(
        f"Fieldmark {ours:.1f} + {seconds:.1f} s, {json.loads(out)['accuracy']:.1%}; the script {theirs:.1f} s, "
        f"{float(accuracy):.1%}: {theirs / (ours + seconds):.1f} times as fast"
    )


def objects():
    """Whether the same defaults suit objects."""
    old, new = split("leaves")
    for name in ("pyramid", "fisher", "kdes-pyramid", "parts-classic"):
        print(f"{name} on leaves: {Recognizer(name).fit(old).score(new, labels(new)):.1%}")


def caltech():
    old, new = split("caltech101")
    print(f"fisher on Caltech-101: {Recognizer('fisher').fit(old).score(new, labels(new)):.1%}")


for name in sys.argv[1:] or [*TOOLBOX, "shared_themes", "table", "race", "objects", "caltech"]:
    method(name) if name in METHODS else globals()[name]()
