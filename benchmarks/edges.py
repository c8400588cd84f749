"""ODS F-score of the edge detector, and of Canny, on BSDS500 photos.

python benchmarks/edges.py [local] [spectral] [contours] [Canny]
"""

import sys
import time
from collections.abc import Callable
from functools import cache

import cv2
import numpy as np
from PIL import Image
from scipy import sparse
from scipy.io import loadmat
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree
from skimage.morphology import thin
from threadpoolctl import threadpool_limits

from fieldmark.describe.edges.detector import closed_contours, edge_map
from helpers.sets import DATA

TOLERANCE = 0.0075


def matched(found: np.ndarray, drawn: np.ndarray, reach: float) -> np.ndarray:
    """The found pixels in the cheapest one-to-one match with a person's, which prefers any match to none."""
    pairs = KDTree(drawn).sparse_distance_matrix(KDTree(found), reach, output_type="ndarray")
    costs = sparse.csr_array((np.rint(100 * pairs["v"]) + 1, (pairs["i"], pairs["j"])), (len(drawn), len(found)))
    unmatched = sparse.eye_array(len(drawn)) * np.rint(10_000 * reach)
    partners = min_weight_full_bipartite_matching(sparse.hstack([costs, unmatched], format="csr"))[1]
    return partners[partners < len(found)]


def counts(edges: np.ndarray, people: list[np.ndarray]) -> tuple[int, int, int, int]:
    """Found pixels that match someone, all found pixels, people's pixels matched, and all of theirs."""
    found = np.argwhere(thin(edges))
    matches = [matched(found, drawn, TOLERANCE * np.hypot(*edges.shape)) for drawn in people]
    return len(np.unique(np.concatenate(matches))), len(found), sum(map(len, matches)), sum(map(len, people))


def detect(name: str, pixels: np.ndarray) -> Callable[[float], np.ndarray]:
    """The detector's edges at any threshold."""
    if name != "Canny":
        strength = closed_contours(pixels) if name == "contours" else edge_map(pixels, spectral=name == "spectral")
        return lambda threshold: strength > threshold
    smooth = cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32), (0, 0), 2)
    dx, dy = (cv2.Sobel(smooth * 16, cv2.CV_32F, *d).astype(np.int16) for d in ((1, 0), (0, 1)))
    peak = np.hypot(dx, dy).max()
    return lambda threshold: cv2.Canny(dx, dy, 0.6 * threshold * peak, 1.5 * threshold * peak, L2gradient=True) > 0


def score(name: str, paths: list) -> str:
    """The F-score has one peak, so the best threshold in hundredths is found by climbing."""
    photos, seconds = [], []
    for path in paths:
        pixels, start = np.asarray(Image.open(path)), time.process_time()
        edges = detect(name, pixels)
        seconds.append(time.process_time() - start)
        truth = loadmat(DATA / "edges" / "groundTruth" / f"{path.stem}.mat")["groundTruth"][0]
        photos.append((edges, [np.argwhere(person["Boundaries"][0, 0]) for person in truth]))

    @cache
    def f_score(hundredths: int) -> float:
        right, found, recalled, drawn = np.sum([counts(edges(hundredths / 100), ys) for edges, ys in photos], axis=0)
        return 2 / (found / right + drawn / recalled)

    best = 23
    for step in (2, 1):
        while (better := max(best, best - step, best + step, key=f_score)) != best:
            best = better
    return f"{name}: ODS {f_score(best):.4f} at {best / 100}, {1000 * np.median(seconds):.0f} ms a photo"


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for name in sys.argv[1:] or ("local", "spectral", "contours", "Canny"):
            print(score(name, sorted((DATA / "edges" / "images").glob("*.jpg"))), flush=True)
