"""Boxes for objects that were marked with a point: an object ends where the colour changes on all sides of it."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from fieldmark.core.types import Array
from fieldmark.find.boxes import around
from fieldmark.find.scales import TINIEST

RADII = TINIEST / 2 * 2 ** (np.arange(33) / 4)
"""Those that are tried, in pixels."""
DIRECTIONS = np.array([(np.cos(angle), np.sin(angle)) for angle in np.arange(12) * np.pi / 6])
INNER, OUTER = 0.75, 1.33
"""Colours are compared at these shares of a radius."""
VARIETY, FURTHEST = 0.9, 2.5
"""How far an object's radius is expected to lie from the usual one, as a logarithm; and how many times larger it may
be, since a larger outline is more often that of a dish or a leaf."""
BOX = 2.2
"""A box's side in radii: people leave a little room."""


def outline_contrasts(picture: Image.Image, points: Array) -> Array:
    """For each point and radius, the change in colour across that circle, in the median direction."""
    from scipy.ndimage import map_coordinates

    contrasts = np.zeros((len(points), len(RADII)))
    reduced, shrunk = picture, 1
    for k, radius in enumerate(RADII[min(picture.size) > 2 * RADII]):
        while radius / shrunk > 6:  # so that a sample is a mean over a good part of the radius
            reduced, shrunk = reduced.reduce(2), 2 * shrunk
        places = points[:, None, None] + radius * DIRECTIONS[:, None] * np.array([[INNER], [OUTER]])
        where = np.moveaxis(places[..., ::-1] / shrunk - 0.5, -1, 0)
        colours = [map_coordinates(np.asarray(band), where, float, order=1, mode="nearest") for band in reduced.split()]
        contrasts[:, k] = np.median(np.linalg.norm(np.diff(colours, axis=-1)[..., 0], axis=0), axis=1)
    return contrasts


def excess_contrasts(picture: Image.Image, points: Array, rng: np.random.Generator) -> Array:
    """`outline_contrasts`, less what the backdrop has as well, which grows with the radius."""
    anywhere = rng.random((200, 2)) * picture.size
    contrasts = outline_contrasts(picture, np.concatenate([points, anywhere]))
    return np.maximum(contrasts[: len(points)] - np.median(contrasts[len(points) :], axis=0), 0)


def _middle_of_peak(curves: Array) -> Array:
    """Each row's best radius. An outline shows equally at all radii that put it between `INNER` and `OUTER`."""
    near = np.abs(np.log(RADII / RADII[curves.argmax(axis=1), None])) <= np.log(OUTER / INNER)
    weights = near * curves**2
    return np.exp(weights @ np.log(RADII) / weights.sum(axis=1))


def boxes_at_points(points: Sequence[Array], contrasts: Sequence[Array]) -> list[Array]:
    """For each photo's points and their `excess_contrasts`. All points together decide the usual radius."""
    everything = np.concatenate(contrasts)
    shares = everything / (everything.max(axis=1, keepdims=True) + 1e-9)
    ratios = RADII / _middle_of_peak(shares.mean(axis=0, keepdims=True) + 1e-6)
    prior = np.exp(-0.5 * (np.log(ratios) / VARIETY) ** 2) * (ratios <= FURTHEST)
    radii = [_middle_of_peak((each + 1e-6) * prior) for each in contrasts]
    return [around(places, BOX * radius[:, None]) for places, radius in zip(points, radii, strict=True)]
