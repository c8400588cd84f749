"""The default method on more photos than its exact solver takes.

python benchmarks/large_training.py generated   time, memory and model size on 10,000 and 50,000 photos' features
python benchmarks/large_training.py dogs        landmarks against the exact solver, on the whole of Stanford Dogs
"""

import time
from types import SimpleNamespace

import numpy as np

from fieldmark import Photo, Recognizer
from fieldmark.classify.parts import solving
from fieldmark.core.arrays import strips, unit
from fieldmark.core.scratch import empty_or_memmap
from fieldmark.core.types import Regions
from fieldmark.methods import configured
from fieldmark.photos.bursts import Shot
from fieldmark.photos.signature import Signature
from fieldmark.run.features import Frame
from fieldmark.run.runner import Runner
from fieldmark.training.fitting import fit_predictor
from helpers.running import RESULTS, in_own_process, run_named
from helpers.scoring import paired, right, vectors_of
from helpers.sets import at_most, labels, whole_split

SHAPE, CLASSES = (17, 4, 384), 200


def fit(count):
    """All that `train` does once the photos are described and grouped: fitting, folds, examples, saving."""
    rng = np.random.default_rng(0)
    y, vectors = np.arange(count) % CLASSES, empty_or_memmap((count, *SHAPE), np.float16)
    means, noise = (
        0.08 * rng.standard_normal((CLASSES, *SHAPE), np.float32),
        rng.standard_normal((2048, *SHAPE), np.float32),
    )
    for strip in strips(count):
        vectors[strip] = unit(means[y[strip]] + np.roll(noise[: len(y[strip])], strip.start // 2048, axis=3))
    frames = [
        Frame((0, 0, 9, 9), f"{n:032}", Signature(np.ones((48, 48, 3), np.uint8), Shot(), "")) for n in range(count)
    ]
    regions = [Regions(np.ones((17, 4), np.float32), np.ones(17, np.float32))] * count
    model, photos = Recognizer(), [Photo(b"")] * count
    recipe, start = configured(model.method, model.settings), time.perf_counter()
    data = SimpleNamespace(
        photos=photos, labels=y, frames=frames, regions=regions, vectors=vectors, groups=np.arange(count)
    )
    model.predictor_ = fit_predictor(recipe, data, model.runner, 0)[0]
    model.save(path := RESULTS / "generated.fieldmark")
    print(f"{time.perf_counter() - start:.0f} s, a model of {path.stat().st_size / 1e6:.0f} MB", end="")


def generated():
    for count in (10_000, 50_000):
        _, memory, out = in_own_process(fit, count)
        print(f"{count:,} photos: {out}, {memory:.1f} GB", flush=True)


def dogs():
    """With one look at each photo, which halves the wait."""
    recipe, (train, test) = configured("parts", {"second_look": 0}), whole_split("dogs")
    recipe.extractor.learn(train, Runner(), 0)
    X, new = vectors_of(recipe.extractor, train), vectors_of(recipe.extractor, test := at_most(test, 3000))
    ours = right(recipe.classifier.fit(X, labels(train)), new, test)
    solving.EXACT = len(train)
    exact = right(recipe.classifier.fit(X, labels(train)), new, test)
    print(f"Landmarks {ours.mean():.1%}, exact {exact.mean():.1%}; landmarks lead by {paired(ours, exact)}")


if __name__ == "__main__":
    run_named(generated, dogs)
