"""Classes that follow the camera: a model can then tell them apart without looking at the object."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from fieldmark.core.types import Array
from fieldmark.core.wording import some
from fieldmark.photos.signature import Signature

FEWEST = 4
"""Fewer photos than this share a camera by chance."""
OWN = 0.9
"""A sign is a class's own if this share of the photos that have it are the class's, and as many of those have it.
That must also hold with all classes made equally large, or the commonest would own whatever all photos have."""
STRIPS = {"top": np.s_[:2], "bottom": np.s_[-2:]}
"""Where a thumbnail shows a banner."""
SAME_COLOUR = 10
SAME_STRIP = 0.7
"""A banner's time and temperature change, so only this share of it need stay within `SAME_COLOUR` grey levels."""


def _by_fact(facts: Sequence[Hashable], labels: list[int]) -> Iterator[int]:
    """The classes nearly all of whose photos have facts that hardly any other photo has."""
    sizes, counts = Counter(labels), Counter(zip(facts, labels, strict=True))
    photos_with, shares_with = Counter(facts), defaultdict[Hashable, float](float)
    for (fact, label), count in counts.items():
        shares_with[fact] += count / sizes[label]
    own = Counter[int]()
    for (fact, label), count in counts.items():
        if count >= max(FEWEST, OWN * photos_with[fact]) and count / sizes[label] >= OWN * shares_with[fact]:
            own[label] += count
    return (label for label, count in own.items() if count >= OWN * sizes[label])


def _by_banner(strips: Array, labels: Array) -> Iterator[int]:
    def share_with(rows: Array, banner: Array) -> float:
        rows = rows[:: len(rows) // 500 + 1]
        same = np.abs(strips[rows] - banner).max(axis=-1) <= SAME_COLOUR
        return float(np.mean(same.mean(axis=(1, 2)) >= SAME_STRIP))

    for label in np.flatnonzero(np.bincount(labels) >= FEWEST).tolist():
        own = np.flatnonzero(labels == label)
        banner = np.median(strips[own], axis=0).astype(np.float32)
        if share_with(own, banner) >= OWN:
            others = np.flatnonzero(labels != label)
            if share_with(others, banner) * len(others) <= (1 - OWN) * min(len(own), len(others)):
                yield label


def _seen_with_others(pictures: Array, labels: Array) -> set[int]:
    """The classes that often share a picture with another. Each pair of a picture and a label is given once."""
    is_shared = np.bincount(pictures)[pictures] > 1
    shares = np.bincount(labels, is_shared) / np.bincount(labels)
    return set(np.flatnonzero(shares > 1 - OWN).tolist())


def class_follows_camera(signatures: Sequence[Signature], labels: Array, digests: Sequence[str]) -> str | None:
    """A message that names the classes that their camera gives away, if there are any.

    Boxes of one picture share a digest. They share its camera too, so each class counts once in a picture.
    """
    classes, y = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        return None
    pictures = np.unique(digests, return_inverse=True)[1]
    rows = np.sort(np.unique(np.column_stack([pictures, y]), axis=0, return_index=True)[1])
    signatures, pictures, y = [signatures[row] for row in rows], pictures[rows], y[rows]
    signs = {
        "camera model": set(_by_fact([s.camera for s in signatures], y.tolist())),
        "picture size": set(_by_fact([tuple(sorted(s.size)) for s in signatures], y.tolist())),
    }
    for name, strip in STRIPS.items():
        signs[f"{name} edge"] = set(_by_banner(np.stack([s.thumbnail[strip] for s in signatures]), y))
    mixed = _seen_with_others(pictures, y)
    signs = {name: given_away - mixed for name, given_away in signs.items()}
    if not (found := sorted(set().union(*signs.values()))):
        return None
    return (
        f"Class follows camera: the photos of {some(classes[found].tolist())} differ from all others in their "
        f"{' and '.join(name for name in signs if signs[name])}. A model may learn the camera, its banner or its "
        "backdrop instead of the object, and still look accurate; add photos of several classes from each camera."
    )
