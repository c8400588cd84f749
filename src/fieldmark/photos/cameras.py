"""Classes that follow the camera: a model can then tell them apart without looking at the object."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from fieldmark.core.types import Array
from fieldmark.core.wording import some
from fieldmark.photos.signature import Signature

FEWEST = 4
"""Fewer photos than this share a camera by chance."""
OWN = 0.9
"""A sign is a class's own if this share of the photos that have it are the class's, and as many of those have it."""
STRIPS = {"top": np.s_[:2], "bottom": np.s_[-2:]}
"""Where a thumbnail shows a banner."""
SAME_COLOUR = 10
SAME_STRIP = 0.7
"""A banner's time and temperature change, so only this share of it need stay within `SAME_COLOUR` grey levels."""


def _by_fact(facts: Sequence[Hashable], labels: list[int]) -> Iterator[int]:
    """The classes nearly all of whose photos have facts that hardly any other photo has."""
    everywhere, sizes, own = Counter(facts), Counter(labels), Counter[int]()
    for (fact, label), count in Counter(zip(facts, labels, strict=True)).items():
        if count >= max(FEWEST, OWN * everywhere[fact]):
            own[label] += count
    return (label for label, count in own.items() if count >= OWN * sizes[label])


def _by_banner(strips: Array, labels: Array) -> Iterator[int]:
    def matches(rows: Array, banner: Array) -> Array:
        rows = rows[:: len(rows) // 500 + 1]
        return (np.abs(strips[rows] - banner).max(axis=-1) <= SAME_COLOUR).mean(axis=(1, 2)) >= SAME_STRIP

    for label in np.flatnonzero(np.bincount(labels) >= FEWEST).tolist():
        own = np.flatnonzero(labels == label)
        banner = np.median(strips[own], axis=0).astype(np.float32)
        if matches(own, banner).mean() >= OWN:
            others = np.flatnonzero(labels != label)
            if matches(others, banner).mean() * len(others) <= (1 - OWN) * len(own):
                yield label


def class_follows_camera(signatures: Sequence[Signature], labels: Array) -> str | None:
    """A message that names the classes that their camera gives away, if there are any."""
    classes, y = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        return None
    signs = {
        "camera model": set(_by_fact([s.camera for s in signatures], y.tolist())),
        "picture size": set(_by_fact([tuple(sorted(s.size)) for s in signatures], y.tolist())),
    }
    for name, strip in STRIPS.items():
        signs[f"{name} edge"] = set(_by_banner(np.stack([s.thumbnail[strip] for s in signatures]), y))
    if not (found := sorted(set().union(*signs.values()))):
        return None
    return (
        f"Class follows camera: the photos of {some(classes[found].tolist())} differ from all others in their "
        f"{' and '.join(name for name in signs if signs[name])}. A model may learn the camera, its banner or its "
        "backdrop instead of the object, and still look accurate; add photos of several classes from each camera."
    )
