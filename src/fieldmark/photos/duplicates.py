"""Copies and bursts, told from small thumbnails and the camera's clock.

Two photos are compared by their *largest* local difference, so that different objects on one backdrop stay
apart however much backdrop they share.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from PIL import Image
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fieldmark.photos.decode import Picture
from fieldmark.types import Array, unit

SIDE = 48
NEIGHBOURS = 6
COPY_DIFFERENCE = 9
BURST_DIFFERENCE = 22
BURST_GAP = 2.0
BURST_LENGTH = 10.0
"""Seconds between the frames of a burst, and in all, at most."""


@dataclass(frozen=True)
class Signature:
    thumbnail: Array
    taken: float
    camera: str

    @classmethod
    def of(cls, picture: Picture) -> "Signature":
        small = picture.image.resize((SIDE, SIDE), Image.Resampling.BILINEAR)
        return cls(np.asarray(small), picture.taken, picture.camera)

    @property
    def blank(self) -> bool:
        """There is nothing to see in it."""
        return bool(np.abs(self.thumbnail.astype(np.int16) - self.thumbnail[0, 0]).max() <= 2)


def _alike(signatures: Sequence[Signature]) -> Iterator[tuple[int, int]]:
    """Pairs worth a closer look: each photo with the few that correlate best with it."""
    coarse = np.stack([cv2.resize(s.thumbnail, (8, 8), interpolation=cv2.INTER_AREA).ravel() for s in signatures])
    coarse = unit(coarse - coarse.mean(axis=1, keepdims=True, dtype=np.float32) + np.float32(1))
    for start in range(1, len(coarse), 512):
        for i, row in enumerate(coarse[start : start + 512] @ coarse[: start + 512].T, start):
            close = np.flatnonzero(row[:i] > 0.85)
            yield from ((int(j), i) for j in close[np.argsort(-row[close], kind="stable")[:NEIGHBOURS]])


def _difference(one: Array, other: Array) -> float:
    return float(np.abs(cv2.blur(one.astype(np.float32) - other, (2, 2))).max())


def _same_view(one: Array, other: Array) -> bool:
    """Whether a small shift and a change of exposure make one picture the other."""
    one, other = (cv2.GaussianBlur(a.astype(np.float32), (0, 0), 0.8) for a in (one, other))
    margin = 4
    middle = one[margin:-margin, margin:-margin]
    x, y = cv2.minMaxLoc(cv2.matchTemplate(other[..., 1], middle[..., 1], cv2.TM_CCOEFF_NORMED))[3]
    centre = (SIDE - 1) / 2 - margin
    views = [
        cv2.getRectSubPix(other, middle.shape[:2], (x + dx + centre, y + dy + centre))
        for dx in (-0.33, 0, 0.33)
        for dy in (-0.33, 0, 0.33)
    ]
    view = min(views, key=lambda view: cv2.norm(view, middle))
    gain = np.clip(middle.mean() / max(view.mean(), 1), 0.8, 1.25)
    contrast = middle.std(axis=(0, 1)).mean()
    return _difference(middle, view * gain) <= min(BURST_DIFFERENCE, 0.6 * contrast)


def _timed_bursts(signatures: Sequence[Signature], labels: Array) -> Iterator[tuple[int, int]]:
    timed = sorted((s.camera, labels[i], s.taken, i) for i, s in enumerate(signatures) if np.isfinite(s.taken))
    runs: list[list[tuple]] = []
    for shot in timed:
        if not (runs and runs[-1][-1][:2] == shot[:2] and shot[2] - runs[-1][-1][2] <= BURST_GAP):
            runs.append([])
        runs[-1].append(shot)
    for run in runs:
        # A longer run, or many frames in the same second, is a time-lapse or a clock that was never set.
        if (length := run[-1][2] - run[0][2]) <= BURST_LENGTH and len(run) <= 10 * (length + 1):
            yield from pairwise(shot[3] for shot in run)


def find_duplicates(signatures: Sequence[Signature], labels: Array) -> tuple[Array, Array]:
    """A number for each photo that it shares with its copies, and one shared with its bursts as well.

    Copies are found across labels, bursts only within one.
    """
    copies, bursts = [], list(_timed_bursts(signatures, labels))
    for i, j in _alike(signatures):
        one, other = signatures[i].thumbnail, signatures[j].thumbnail
        if _difference(one, other) <= COPY_DIFFERENCE:
            copies.append((i, j))
        elif labels[i] == labels[j] and _same_view(one, other):
            bursts.append((i, j))
    return components(len(signatures), copies), components(len(signatures), copies + bursts)


def components(n: int, pairs: Sequence[tuple[int, int]]) -> Array:
    """The same number for items that a chain of pairs joins."""
    ends = np.array(pairs, int).reshape(-1, 2).T
    return connected_components(sparse.coo_array((np.ones(len(pairs)), tuple(ends)), (n, n)), directed=False)[1]
