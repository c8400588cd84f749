"""A model's size on birds200, and what its four-bit weights cost against the same weights unrounded.

python benchmarks/model_size.py [METHOD...]
"""

import sys
from itertools import batched

import numpy as np
from sklearn.base import clone

from fieldmark import load
from fieldmark.methods import configured
from fieldmark.model.saving import save_predictor
from fieldmark.run.runner import Runner
from fieldmark.training.checkpoint import resumable
from fieldmark.training.fitting import fit_predictor
from helpers.running import RESULTS
from helpers.scoring import paired
from helpers.sets import labels, split


def main():
    train, test = split("birds200")
    for method in sys.argv[1:] or ("templates", "parts-classic"):
        recipe, runner, path = configured(method), Runner(), RESULTS / f"birds200-{method}.fieldmark"
        with resumable(recipe, train, runner, 0) as data:
            predictor = fit_predictor(recipe, data, runner, 0)[0]
            save_predictor(predictor, path, method, 0)
            exact = clone(recipe.classifier).set_params(compact=False)
            exact.fit(data.vectors, np.unique(data.labels, return_inverse=True)[1])
        saved, guesses = load(path).recipe_, []
        encoded = saved.extractor.extract(test, runner, "")
        for batch in batched(encoded, 64, strict=False):
            vectors = np.stack([each.vectors for each in batch])
            guesses.append(
                [classifier.class_scores(vectors).scores.argmax(axis=1) for classifier in (saved.classifier, exact)]
            )
        rounded, unrounded = predictor.classes[np.hstack(guesses)] == labels(test)
        print(
            f"{method}: {path.stat().st_size / 1e6:.1f} MB, {rounded.mean():.1%}; unrounded {unrounded.mean():.1%}, "
            f"lead {paired(rounded, unrounded)}",
            flush=True,
        )


if __name__ == "__main__":
    main()
