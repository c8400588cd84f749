"""The accuracy of the bag-of-words methods: on scene15 as the mean over classes, and on objects.

python benchmarks/toolbox_accuracy.py [scenes] [themes] [levels] [objects]
"""

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from fieldmark import Recognizer
from fieldmark.classify.kernels import intersection
from fieldmark.classify.svm import one_vs_rest
from fieldmark.methods import configured
from fieldmark.run.runner import Runner
from helpers.running import run_named
from helpers.scoring import vectors_of
from helpers.sets import labels, split


def score(method, train, test, **settings):
    model = Recognizer(method, settings=settings).fit(train)
    print(f"{method} {settings or ''}: {balanced_accuracy_score(labels(test), model.predict(test)):.1%}")
    return model


def scenes():
    for method in ("bow", "pyramid", "pyramid-match", "llc", "vlad", "fisher", "kdes-pyramid"):
        score(method, *split("scene15"))


def themes():
    """On Fei-Fei and Perona's 13 classes. A class draws on a theme that has a twentieth of its mixture."""
    photos = [[photo for photo in part if photo.label not in ("Industrial", "Store")] for part in split("scene15")]
    score("themes", *photos)
    drawn = score("themes", *photos, shared=True).recipe_.classifier.mixtures > 0.05
    counts = (drawn & (drawn.sum(axis=0) > 1)).sum(axis=1)
    print(f"Themes that each class draws on with another class: {sorted(counts.tolist())}")


def levels():
    """Lazebnik's single level / pyramid at levels 0 to 3, on her grid."""
    train, test = split("scene15")
    y, n = np.unique(labels(train + test), return_inverse=True)[1], len(train)
    for words in (200, 400):
        settings = {"sampling": "grid", "words": words, "levels": (1, 2, 4, 8), "weighting": "equal"}
        (recipe := configured("pyramid", settings)).extractor.learn(train, Runner(), 0)
        X = vectors_of(recipe.extractor, train + test)
        matches = [intersection(v := level.reshape(len(X), -1), v[:n]) for level in np.split(X, [1, 5, 21], axis=1)]
        for level, single in enumerate(matches):
            weights, scores = np.diff(2.0 ** np.arange(level + 1), prepend=0) / 2**level, []
            for gram in (single + 1, np.tensordot(weights, matches[: level + 1], 1).astype(np.float32) + 1)[
                : level + 1
            ]:
                guesses = (gram[n:] @ one_vs_rest(gram[:n], y[:n], np.arange(n), recipe.classifier.cost)).argmax(axis=1)
                scores.append(f"{100 * balanced_accuracy_score(y[n:], guesses):.1f}")
            print(f"{words} words, level {level}: {' / '.join(scores)}")


def objects():
    """Whether the same defaults suit objects."""
    for name, methods in (
        ("leaves", ("pyramid", "fisher", "kdes-pyramid", "parts-classic")),
        ("caltech101", ["fisher"]),
    ):
        print(name)
        for method in methods:
            score(method, *split(name))


if __name__ == "__main__":
    run_named(scenes, themes, levels, objects)
