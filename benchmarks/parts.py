"""The default method's accuracy beside the probe's, by photos a class, with its ablation.

    python benchmarks/parts.py [SET...]

The probe is the real peer, with the best of three penalties and two feature choices picked on the test set,
in its favour. Its features are kept in results/, and so are the trained models, for trust.py.
"""

import sys
import warnings
from dataclasses import replace
from functools import partial

import numpy as np
from common import RESULTS, paired
from sets import NAMES, first, labels, split
from sklearn.linear_model import LogisticRegression

from fieldmark import Recognizer
from fieldmark.locate.pyramid import Pyramid
from fieldmark.methods import configured, recipe_for
from fieldmark.run.features import describe, feature_shelf
from fieldmark.run.runner import Runner


def peer_features(name, part, photos):
    if not (path := RESULTS / f"peer-{name}-{part}.npy").exists():
        import peer

        np.save(path, peer.describe([photo.path for photo in photos]))
    return np.load(path)


def probe(name, train, test, chosen):
    X, new = peer_features(name, "train", train)[chosen], peer_features(name, "test", test)
    trials = [
        LogisticRegression(C=cost, max_iter=1000)
        .fit(X[:, :n].reshape(len(X), -1), labels(train)[chosen])
        .predict(new[:, :n].reshape(len(new), -1))
        == labels(test)
        for cost in (0.1, 1, 10)
        for n in (1, 2)
    ]
    return max(trials, key=np.mean)


def ablation(train, test):
    """The same classifier on the class token, on the whole photo's three layers, and with a 4×4 grid added."""
    recipe = replace(configured("parts"), locator=Pyramid(levels=(1, 4)))
    look = partial(describe, recipe.describers, shelf=feature_shelf())
    X, new = (
        np.stack(
            list(Runner().map(lambda photo: recipe.encoder.apply(recipe.locator.apply(look(photo)[1])), photos, ""))
        )
        for photos in (train, test)
    )
    for part in (np.s_[:, :1, -1:], np.s_[:, :1], np.s_[:]):
        yield recipe_for("parts").classifier.fit(X[part], labels(train)).predict(new[part]) == labels(test)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The number of unique classes")
    cuts = []
    for name in sys.argv[1:] or NAMES:
        train, test = split(name)
        for count in (1, 5, 15, None) if len(first(train, 15)) < len(train) else (1, 5, None):
            photos = first(train, count) if count else train
            model = Recognizer().fit(photos)
            ours, chosen = (
                model.predict(test) == labels(test),
                np.isin([p.name for p in train], [p.name for p in photos]),
            )
            theirs = probe(name, train, test, chosen)
            cut = 1 - (1 - ours.mean()) / (1 - theirs.mean())
            print(
                f"{name}, {count or 'all'} a class: probe {theirs.mean():.1%}, parts {ours.mean():.1%}, "
                f"lead {paired(ours, theirs)}, {cut:.0%} fewer errors",
                flush=True,
            )
        cuts.append(cut)
        model.save(RESULTS / f"{name}.fieldmark")
        token, whole, grid = ablation(train, test)
        print(
            f"{name}: class token {token.mean():.1%}, whole photo {whole.mean():.1%}, grid {grid.mean():.1%}; "
            f"parts lead the whole photo by {paired(ours, whole)} and the grid by {paired(ours, grid)}",
            flush=True,
        )
    print(f"On average {np.mean(cuts):.1%} fewer errors")
