"""Copies and near-copies, told from small thumbnails.

Two photos are compared by their *largest* local difference, so that different objects on one backdrop stay
apart however much backdrop they share.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np
from scipy import sparse
from scipy.fft import dctn
from scipy.sparse.csgraph import connected_components

from fieldmark.core.arrays import unit
from fieldmark.core.types import Array
from fieldmark.photos.signature import SIDE, SMALL, Signature

NEIGHBOURS = 6
"""How many of its most alike earlier photos each photo is compared with."""
COPY_DIFFERENCE = 9
VIEW_DIFFERENCE = 22
"""The largest local difference, in grey levels, that recompressing or a moment's movement makes."""
TURNS = [partial(np.rot90, k=k) for k in (1, 2, 3)] + [lambda a, k=k: np.rot90(a[:, ::-1], k) for k in range(4)]
"""The seven ways in which a picture can be mirrored and turned."""


def _coarse(signatures: Sequence[Signature]) -> Array:
    """Each thumbnail at 8×8, less its mean and at length 1."""
    coarse = np.stack([cv2.resize(s.thumbnail, (8, 8), interpolation=cv2.INTER_AREA).ravel() for s in signatures])
    return unit(coarse - coarse.mean(axis=1, keepdims=True, dtype=np.float32) + np.float32(1))


def _turn_invariant(coarse: Array) -> Array:
    """Mirroring only changes the signs of a cosine transform, and a quarter turn also transposes it."""
    sizes = np.abs(dctn(coarse.reshape(-1, 8, 8, 3), axes=(1, 2), norm="ortho"))
    rows, columns = np.triu_indices(8)
    one, other = sizes[:, rows, columns], sizes[:, columns, rows]
    return unit(np.hstack([np.maximum(one, other), np.minimum(one, other)]).reshape(len(coarse), -1))


def _alike(looks: Array, least: float, count: int, labels: Array | None = None) -> Iterator[tuple[int, int]]:
    """Pairs worth a closer look: each photo with the few earlier ones that correlate best with it.

    With `labels`, only pairs whose labels differ.
    """
    for start in range(1, len(looks), 512):
        for i, row in enumerate(looks[start : start + 512] @ looks[: start + 512].T, start):
            close = np.flatnonzero(row[:i] > least)
            close = close if labels is None else close[labels[close] != labels[i]]
            yield from ((int(j), i) for j in close[np.argsort(-row[close], kind="stable")[:count]])


def _difference(one: Array, other: Array) -> float:
    return float(np.abs(cv2.blur(one.astype(np.float32) - other, (2, 2))).max())


def _is_copy(one: Signature, other: Signature) -> bool:
    if _difference(one.thumbnail, other.thumbnail) <= COPY_DIFFERENCE:
        return True
    (width, height), larger = sorted((one.size, other.size))
    same_shape = abs(width * larger[1] - height * larger[0]) <= sum(larger) / 2
    if not (same_shape and min(width, height) < SMALL and 1.2 * width < larger[0]):
        return False
    # Compared as the smaller one sees it. JPEG keeps colour at half the detail, and roughly.
    pixel = SIDE / min(width, height)
    change = cv2.cvtColor(one.thumbnail, cv2.COLOR_RGB2YCrCb).astype(np.float32)
    change -= cv2.cvtColor(other.thumbnail, cv2.COLOR_RGB2YCrCb)
    grey, colour = (
        np.abs(cv2.GaussianBlur(planes, (0, 0), blur * pixel)).max()
        for planes, blur in ((change[..., 0], 1.2), (change[..., 1:], 3))
    )
    return bool(max(grey, colour) <= min(COPY_DIFFERENCE, 0.3 * one.thumbnail.std(axis=(0, 1)).mean()))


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
    contrast = float(middle.std(axis=(0, 1)).mean())
    return _difference(middle, view * gain) <= min(VIEW_DIFFERENCE, 0.6 * contrast)


def augmented_from(name: str) -> str | None:
    """The original's name in that of a Roboflow export, whose copies may be cropped, rotated or recoloured."""
    found = re.search(r"([^/\\]+)\.rf\.[0-9a-f]{6,}\.\w+$", name)
    return found and found[1]


def find_duplicates(signatures: Sequence[Signature], labels: Array) -> tuple[Array, Array]:
    """A number for each photo that it shares with its copies, and one shared with its near-copies and turns as well.

    Copies and turns are found across labels, near-copies only within one.
    """
    copies, related, coarse = [], [], _coarse(signatures)
    for i, j in _alike(coarse, 0.85, NEIGHBOURS):
        if _is_copy(signatures[i], signatures[j]):
            copies.append((i, j))
        elif labels[i] == labels[j] and _same_view(signatures[i].thumbnail, signatures[j].thumbnail):
            related.append((i, j))
    for i, j in _alike(_turn_invariant(coarse), 0.99, 2):
        if any(
            _difference(signatures[i].thumbnail, turn(signatures[j].thumbnail)) <= COPY_DIFFERENCE for turn in TURNS
        ):
            related.append((i, j))
    return components(len(signatures), copies), components(len(signatures), copies + related)


def views_under_several_labels(signatures: Sequence[Signature], labels: Array) -> list[Array]:
    """Sets of photos that show the same view, apart from exposure and a small shift, though their labels differ."""
    coarse = _coarse(signatures)
    pairs = {*_alike(coarse, 0.85, NEIGHBOURS), *_alike(coarse, 0.85, NEIGHBOURS, labels)}
    view = components(
        len(labels), [(i, j) for i, j in pairs if _same_view(signatures[i].thumbnail, signatures[j].thumbnail)]
    )
    sets = (np.flatnonzero(view == shared) for shared in np.flatnonzero(np.bincount(view) > 1))
    return [rows for rows in sets if len(set(labels[rows].tolist())) > 1]


def components(n: int, pairs: Sequence[tuple[int, int]]) -> Array:
    """The same number for items that a chain of pairs joins."""
    ends = np.array(pairs, int).reshape(-1, 2).T
    return connected_components(sparse.coo_array((np.ones(len(pairs)), tuple(ends)), (n, n)), directed=False)[1]


def tied(n: int, ties: Iterable[tuple[int, Sequence[Any]]]) -> Array:
    """The same number for items that share a value, other than None, in the same place of their ties."""
    first: dict[tuple, int] = {}
    pairs = [(i, first.setdefault(tie, i)) for i, values in ties for tie in enumerate(values) if tie[1] is not None]
    return components(n, pairs)
