"""The lecture's stages beside their peers, all on one thread. VLFeat is Debian's libvlfeat1."""

import ctypes
import ctypes.util
import time

import cv2
import numpy as np
from common import best_time
from PIL import Image
from sets import split
from skimage.feature import fisher_vector
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.metrics.pairwise import chi2_kernel
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from fieldmark.classify import kernels
from fieldmark.classify.themes import LEARNING_STEPS, ThemeModel
from fieldmark.core.arrays import grid_points
from fieldmark.core.pca import principal_axes
from fieldmark.describe.sift import dense_sift
from fieldmark.encode.fisher import fisher_vectors, fit_mixture
from fieldmark.methods import configured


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
