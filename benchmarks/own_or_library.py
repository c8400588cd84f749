"""Our mixture beside scikit-learn's, the k-d tree beside exact search, and the time of a refit.

python benchmarks/own_or_library.py [mixture] [kd_tree] [refit]
"""

import sys
import warnings
from functools import partial

import numpy as np
from common import best_time
from sets import labels, split
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from fieldmark.describe.local import LocalPatches
from fieldmark.encode.fisher import fit_mixture
from fieldmark.encode.vocabulary import KDTreeSearch
from fieldmark.kmeans import kmeans, nearest
from fieldmark.methods import configured
from fieldmark.photos.decode import decode
from fieldmark.run.runner import Runner
from fieldmark.training.encoded_set import EncodedSet


def sift():
    pictures = [decode(photo).image for photo in split("scene15")[0][::25]]
    return np.vstack([LocalPatches().channels(picture)["sift"].vectors for picture in pictures])[:40_000]


def mixture():
    """The same number of iterations, on all cores."""
    warnings.simplefilter("ignore")
    vectors, rng = sift(), np.random.default_rng(0)
    reduced = np.ascontiguousarray(vectors[:, :64])
    ours = best_time(lambda: fit_mixture(reduced, 128, rng), 2)
    peer = GaussianMixture(
        128, covariance_type="diag", max_iter=15, tol=0, init_params="random_from_data", reg_covar=1e-4
    )
    print(f"A mixture of 128 Gaussians: {ours:.2f} s, scikit-learn {best_time(lambda: peer.fit(reduced), 1):.2f} s")


def kd_tree():
    vectors = sift()
    for count in (400, 10_000):
        words, new = kmeans(vectors[:-2000], count, np.random.default_rng(0), 4), vectors[-2000:]
        with threadpool_limits(1):
            best = np.linalg.norm(new - words[nearest(new, words)], axis=1)
            print(f"{count} words: exact {1000 * best_time(lambda words=words, new=new: nearest(new, words)):.0f} ms")
            for slack in (0, 2, 4, 8):
                search = KDTreeSearch(words, slack)
                found, ms = np.linalg.norm(new - words[search(new)], axis=1), 1000 * best_time(partial(search, new), 1)
                farther = found.sum() / best.sum() - 1
                print(f"    slack {slack}: {ms:.0f} ms, {np.mean(found <= best):.0%} nearest, {farther:.1%} farther")


def refit():
    """500 encoded photos of 25 species, and then 20 more."""
    square, (train, test) = np.ones((2000, 2000), np.float32), split("birds-uncropped")
    print(f"A float32 matrix product: {2 * 2000**3 / best_time(lambda: square @ square) / 1e9:.0f} GFLOP/s")
    photos, recipe, runner = (
        [train[i] for i in np.random.default_rng(0).permutation(750)],
        configured("parts"),
        Runner(),
    )
    recipe.extractor.learn(photos[:500], runner, 0)
    (data := EncodedSet()).append(photos[:500], recipe.extractor.extract(photos[:500], runner, ""))
    model = recipe.classifier.fit(data.vectors, data.labels)
    data.append(photos[500:520], recipe.extractor.extract(photos[500:520], runner, ""))
    new = np.stack([each.vectors for each in recipe.extractor.extract(test, runner, "")])
    for way in (model.refit, model.fit):
        seconds = best_time(partial(way, data.vectors, data.labels), 3)
        print(f"{way.__name__}: {seconds:.2f} s, {model.score(new, labels(test)):.1%} right")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("mixture", "kd_tree", "refit"):
        globals()[part]()
