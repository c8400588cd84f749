"""Finding what separates two classes: first the banner, then, with that cut off, the backdrop and the parts."""

from dataclasses import replace
from typing import Any

import numpy as np

from fieldmark.core.arrays import unit
from fieldmark.core.types import WHOLE_PHOTO, Array
from fieldmark.model.explanation import in_pixels
from fieldmark.model.part_names import part_numbers
from fieldmark.photos.photo import Photo
from fieldmark.tasks.guide import surroundings
from fieldmark.tasks.guide.entry import FEWEST, MARKS, Entry, Mark
from fieldmark.tasks.guide.sample import Encode, Sample, Specimen
from fieldmark.tasks.guide.separation import Separation

SAME_PLACE = 0.45
"""Two parts whose boxes usually overlap by more, as a share of their union, would show the same pictures."""
LOOSE = 2.0
"""Times the median part's area. On birds, the parts that gather the backdrop are larger than that."""
AS_GOOD = 0.05
"""The backdrop does as well as the best part if its accuracy comes this close, which is within the noise."""
TWO_WAYS = 0.35
"""Objects face left and right if that accounts for this share of how their parts lie across the photos."""


def facing_away(boxes: Array, first: Array) -> Array:
    """Which photos to mirror so that all face one way, judged by how their parts' `boxes` lie from left to right.

    None, if objects do not face two ways, or if the way that they face is a difference between the classes.
    """
    seen, across = boxes.any(axis=2), (boxes[..., 0] + boxes[..., 2]) / 2
    across = seen * (across - (across.sum(axis=1) / np.maximum(seen.sum(axis=1), 1))[:, None])
    directions, strengths, _ = np.linalg.svd(unit(across), full_matrices=False)
    away = directions[:, 0] < 0
    away ^= away.mean() > 0.5
    one_way = strengths[0] ** 2 < TWO_WAYS * len(boxes) or abs(away[first].mean() - away[~first].mean()) > 2 / 3
    return away & (not one_way)


def _overlap(one: Array, other: Array) -> float:
    """The median share of their union that two parts' boxes have in common."""
    shared = (np.minimum(one[:, 2:], other[:, 2:]) - np.maximum(one[:, :2], other[:, :2])).clip(0).prod(axis=1)
    areas = sum((each[:, 2:] - each[:, :2]).prod(axis=1) for each in (one, other))
    return float(np.median(shared / np.maximum(areas - shared, 1e-9)))


def loose(boxes: Array, fitness: Array) -> Array:
    """Which parts are usually large and poorly matched, as those are that gather the backdrop."""
    areas, fits = np.median((boxes[..., 2:] - boxes[..., :2]).prod(axis=2), axis=0), np.median(fitness, axis=0)
    return (areas > LOOSE * np.median(areas)) & (fits < np.median(fits))


def _best_parts(sample: Sample, names: list[str]) -> list[Mark]:
    found, boxes, chosen = sample.regions, sample.boxes, list[int]()
    if not (useful := [k for k in sample.parts if found[k].separates]):
        return []
    vague = np.compress(loose(boxes[:, sample.parts], sample.fitness[:, sample.parts]), sample.parts)
    for k in sorted([k for k in useful if k not in vague] or useful, key=lambda k: -found[k].explained):
        if all(_overlap(boxes[:, k], boxes[:, other]) < SAME_PLACE for other in chosen):
            chosen.append(k)
    mirrored = facing_away(boxes[:, sample.parts], sample.first)
    numbers = part_numbers(names)
    marks = [replace(sample.mark(names[k], found[k], k, mirrored), number=numbers[k]) for k in chosen[:MARKS]]
    return sorted(marks, key=lambda mark: -mark.right)


def _without_banner(sample: Sample, encode: Encode) -> tuple[Sample, Mark | None]:
    (top, bottom), side = surroundings.banner_rows(sample.thumbnails, sample.first), sample.thumbnails.shape[1]
    strips = sample.thumbnails[:, np.r_[:top, side - bottom : side]].reshape(len(sample.first), -1)
    if not (top or bottom) or not (found := sample.judge([strips])[0]).separates:
        return sample, None
    rest = np.array([0, top / side, 1, 1 - bottom / side])
    cut = [Photo(each.photo.source, in_pixels(rest, each.encoded.frame.box)) for each in sample.specimens]
    return sample.altered(cut, encode, rest), sample.mark("banner", found)


def compare(specimens: dict[Any, list[Specimen]], encode: Encode, names: list[str]) -> Entry:
    """For two classes' labelled photos. `encode` is what encoded them, into regions of these `names`."""
    (one, ones), (other, others) = specimens.items()
    if not (ones and others):
        return Entry((one, other), "too few", Mark(WHOLE_PHOTO, 0, 0, ([], [])))
    if (sample := Sample.even(ones, others)).independent < FEWEST:
        unjudged = Separation(0, 0, 0, False, np.zeros(len(sample.first)))
        return Entry((one, other), "too few", sample.mark(WHOLE_PHOTO, unjudged))
    sample, banner = _without_banner(sample, encode)
    (rim,) = sample.judge(surroundings.backdrop_cue(sample.thumbnails, sample.boxes[:, sample.parts]))
    backdrop, parts = sample.mark("backdrop", rim) if rim.separates else None, _best_parts(sample, names)
    candidates = [sample.regions[k] for k in (-1, sample.whole) if k is not None]
    whole = max(candidates, key=lambda each: (each.separates, each.explained))
    best = max([part.right for part in parts] or [whole.right * whole.separates])
    as_good = backdrop and backdrop.right >= best - AS_GOOD * backdrop.photos
    causes = {"backdrop": as_good, "parts": parts, "whole": whole.separates, "banner": banner, "nothing": True}
    verdict = next(name for name, holds in causes.items() if holds)
    return Entry((one, other), verdict, sample.mark(WHOLE_PHOTO, whole), parts, banner, backdrop)
