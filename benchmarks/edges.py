"""ODS F-score of the edge detector, and of Canny, on BSDS500 photos."""

import sys
import time
from concurrent.futures import ProcessPoolExecutor

import cv2
import numpy as np
from common import DATA
from PIL import Image
from scipy import sparse
from scipy.io import loadmat
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree
from skimage.morphology import thin
from threadpoolctl import threadpool_limits

from fieldmark.describe.edges.detector import edge_map

TOLERANCE = 0.0075
THRESHOLDS = np.geomspace(0.06, 0.5, 12)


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


def canny(pixels: np.ndarray) -> list[np.ndarray]:
    smooth = cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32), (0, 0), 2)
    dx, dy = (cv2.Sobel(smooth * 16, cv2.CV_32F, *d).astype(np.int16) for d in ((1, 0), (0, 1)))
    peak = np.hypot(dx, dy).max()
    return [cv2.Canny(dx, dy, 0.6 * t * peak, 1.5 * t * peak, L2gradient=True) > 0 for t in THRESHOLDS]


def score(name: str, path) -> tuple[np.ndarray, float]:
    pixels = np.asarray(Image.open(path))
    truth = loadmat(DATA / "edges" / "groundTruth" / f"{path.stem}.mat")["groundTruth"][0]
    people = [np.argwhere(person["Boundaries"][0, 0]) for person in truth]
    start = time.perf_counter()
    if name == "Canny":
        maps = canny(pixels)
    else:
        maps = edge_map(pixels, spectral=name == "spectral") > THRESHOLDS[:, None, None]
    seconds = time.perf_counter() - start
    return np.array([counts(edges, people) for edges in maps]), seconds


if __name__ == "__main__":
    paths = sorted((DATA / "edges" / "images").glob("*.jpg"))
    cv2.setNumThreads(1)
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,)) as pool:
        for name in sys.argv[1:] or ("local", "spectral", "Canny"):
            tables, seconds = zip(*pool.map(score, [name] * len(paths), paths), strict=True)
            right, found, recalled, drawn = np.sum(tables, axis=0).T
            f = 2 / (found / right + drawn / recalled)
            print(
                f"{name}: ODS {f.max():.3f} at {THRESHOLDS[f.argmax()]:.2f}, {1000 * np.median(seconds):.0f} ms a photo"
            )
