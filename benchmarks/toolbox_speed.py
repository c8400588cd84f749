"""The bag-of-words stages beside their peers. VLFeat is Debian's libvlfeat1.

python benchmarks/toolbox_speed.py [stages] [mixture] [kd_tree] [whole_pyramid]
"""

import ctypes
import ctypes.util
import json
import sys
import time
import warnings
from functools import partial

import cv2
import numpy as np
from PIL import Image
from skimage.feature import fisher_vector
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.metrics.pairwise import chi2_kernel
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from fieldmark.classify import kernels
from fieldmark.classify.themes import LEARNING_STEPS, ThemeModel
from fieldmark.core.arrays import grid_points
from fieldmark.core.pca import principal_axes
from fieldmark.describe.local import LocalPatches
from fieldmark.describe.sift import dense_sift
from fieldmark.encode.fisher import fisher_vectors, fit_mixture
from fieldmark.encode.vocabulary import KDTreeSearch
from fieldmark.kmeans import kmeans, nearest
from fieldmark.methods import configured
from fieldmark.photos.decode import decode
from helpers.running import FIELDMARK, PEERS, RESULTS, best_time, process, run_named
from helpers.sets import DATA, split


def show(what, ours, **peers):
    times = ", ".join(f"{name} {1000 * seconds:.2f} ms" for name, seconds in peers.items())
    print(
        f"{what}: Fieldmark {1000 * ours:.2f} ms, {times}: {min(peers.values()) / ours:.1f} times as fast", flush=True
    )


def vlfeat(grey, step):
    library = ctypes.CDLL(ctypes.util.find_library("vl"))
    library.vl_dsift_new_basic.restype = ctypes.POINTER(ctypes.c_int)
    library.vl_set_num_threads(1)
    state, pixels = library.vl_dsift_new_basic(*grey.shape[::-1], step, 4), grey.astype(np.float32)
    assert state[8:14] == [8, 4, 4, 4, 4, 0]
    state[13] = 1  # useFlatWindow follows the geometry; its setter is inline, so the library lacks it
    return best_time(lambda: library.vl_dsift_process(state, pixels.ctypes.data_as(ctypes.c_void_p)), 30)


def sift(grey, step):
    corners = grid_points(*[np.arange(0, 241, step)] * 2).astype(int)
    keypoints, detector = [cv2.KeyPoint(x + 8.0, y + 8.0, 16 / 6, 0) for x, y in corners.tolist()], cv2.SIFT.create()
    opencv = best_time(lambda: detector.compute(grey, keypoints), 30)
    show(
        f"Dense SIFT, step {step}",
        best_time(lambda: dense_sift([grey], corners, 16), 30),
        OpenCV=opencv,
        VLFeat=vlfeat(grey, step),
    )


def fisher(descriptors):
    axes = principal_axes(descriptors - (mean := descriptors.mean(axis=0)), 80)[0]
    reduced = (descriptors - mean) @ axes
    mixture, peer = (
        fit_mixture(reduced[5000:], 256, np.random.default_rng(0)),
        GaussianMixture(256, covariance_type="diag"),
    )
    peer.weights_, peer.means_, peer.covariances_ = (
        mixture[name].astype(np.float32) for name in ("priors", "means", "variances")
    )
    peer.precisions_cholesky_, photo = peer.covariances_**-0.5, reduced[:5000]
    ours = best_time(lambda: fisher_vectors(photo, np.ones((1, 5000), bool), **mixture))
    show(
        "Fisher vector, 5,000 × 80, 256 Gaussians",
        ours,
        skimage=best_time(lambda: fisher_vector(photo, peer, improved=True)),
    )


def themes(counts, y):
    start = time.perf_counter()
    passes = len(ThemeModel(max_iter=10, patches=0).fit(counts, y).bounds_)
    ours, start = (time.perf_counter() - start) / passes, time.perf_counter()
    LatentDirichletAllocation(40, max_iter=passes, max_doc_update_iter=LEARNING_STEPS, random_state=0).fit(counts)
    show("A pass of 40 themes, equal E-step limits", ours, sklearn=(time.perf_counter() - start) / (passes + 1))


def stages():
    """All on one thread."""
    cv2.setNumThreads(1)
    train, (describer, locator, encoder, _) = (
        split("scene15")[0],
        configured("themes", settings={"sizes": (16,), "words": 400}).stages,
    )
    pictures = [Image.open(photo.path) for photo in train]
    photos = locator.transform(describer.transform(pictures))
    counts = encoder.fit(photos[::5]).transform(photos)[:, 0]
    ThemeModel(max_iter=1).fit(counts[:4], [0, 0, 1, 1])
    with threadpool_limits(1):
        for step in (8, 4):
            sift(np.asarray(pictures[700].convert("L").resize((256, 256))), step)
        fisher(np.concatenate([photo.channels["sift"].vectors for photo in photos[::25]]))
        shares = counts / counts.sum(axis=1, keepdims=True)
        ours = best_time(lambda: kernels.generalised_gaussian(kernels.chi_squared(shares[:750], shares[750:]), 0.5), 3)
        show("χ² kernel, 750 × 750 × 400", ours, sklearn=best_time(lambda: chi2_kernel(shares[:750], shares[750:]), 3))
        themes(counts, [photo.label for photo in train])


def sift_sample():
    pictures = [decode(photo).image for photo in split("scene15")[0][::25]]
    return np.vstack([LocalPatches().channels(picture)["sift"].vectors for picture in pictures])[:40_000]


def mixture():
    """The same number of iterations, on all cores."""
    warnings.simplefilter("ignore")
    vectors, rng = sift_sample(), np.random.default_rng(0)
    reduced = np.ascontiguousarray(vectors[:, :64])
    ours = best_time(lambda: fit_mixture(reduced, 128, rng, iterations=15), 2)
    peer = GaussianMixture(
        128, covariance_type="diag", max_iter=15, tol=0, init_params="random_from_data", reg_covar=1e-4
    )
    print(f"A mixture of 128 Gaussians: {ours:.2f} s, scikit-learn {best_time(lambda: peer.fit(reduced), 1):.2f} s")


def kd_tree():
    vectors = sift_sample()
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


def whole_pyramid():
    """Training and evaluating `pyramid`, as whole processes, beside the usual script."""
    folder, model = DATA / "scene15", RESULTS / "scenes.fieldmark"
    ours = process(FIELDMARK, "train", folder, "-o", model, "--method", "pyramid")[0]
    seconds, _, out = process(FIELDMARK, "evaluate", model, folder, "--json")
    theirs, _, accuracy = process(sys.executable, PEERS / "opencv_pyramid.py", folder)
    print(
        f"Fieldmark {ours:.1f} + {seconds:.1f} s, {json.loads(out)['accuracy']:.1%}; the script {theirs:.1f} s, "
        f"{float(accuracy):.1%}: {theirs / (ours + seconds):.1f} times as fast"
    )


if __name__ == "__main__":
    run_named(stages, mixture, kd_tree, whole_pyramid)
