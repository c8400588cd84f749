"""The usual OpenCV and scikit-learn script for Lazebnik's pyramid: train on FOLDER/train, score FOLDER/test."""

import sys
from pathlib import Path

import cv2
import numpy as np
from sklearn.cluster import MiniBatchKMeans
from sklearn.svm import SVC

WORDS = 400
sift = cv2.SIFT.create()


def describe(path):
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    points = [(x, y) for y in range(8, grey.shape[0] - 7, 8) for x in range(8, grey.shape[1] - 7, 8)]
    return sift.compute(grey, [cv2.KeyPoint(x, y, 16 / 6, 0) for x, y in points])[1], np.divide(
        points, grey.shape[::-1]
    )


def histogram(vectors, places):
    words, levels = vocabulary.predict(vectors), []
    for n, weight in ((1, 0.25), (2, 0.25), (4, 0.5)):
        cells = (places * n).astype(int) @ [1, n]
        levels.append(weight * np.bincount(cells * WORDS + words, minlength=n * n * WORDS))
    return (np.concatenate(levels) / len(words)).astype(np.float32)


def intersection(X, Y):
    return np.array([np.minimum(x, Y).sum(axis=1) for x in X])


train, test = (sorted(Path(sys.argv[1], part).glob("*/*")) for part in ("train", "test"))
described = [describe(path) for path in train]
vocabulary = MiniBatchKMeans(WORDS, random_state=0).fit(np.concatenate([vectors[::20] for vectors, _ in described]))
X, new = np.array([histogram(*each) for each in described]), np.array([histogram(*describe(path)) for path in test])
machine = SVC(kernel="precomputed", C=10).fit(intersection(X, X), [path.parent.name for path in train])
print(machine.score(intersection(new, X), [path.parent.name for path in test]))
