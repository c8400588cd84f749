"""Training a model that finds objects: the finder learns from the pictures, and the naming from their boxes."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fieldmark.core.errors import InputError
from fieldmark.core.threads import thread_limit
from fieldmark.core.trees import fingerprint
from fieldmark.core.types import Array
from fieldmark.core.wording import counted, some
from fieldmark.find.boxes import Objects, areas, around, intersections, sides, touching_pairs
from fieldmark.find.finder import Finder
from fieldmark.find.learning import Learned, learn
from fieldmark.methods import configured
from fieldmark.model.calibration import ALWAYS
from fieldmark.model.finding import whole_pixels, with_box
from fieldmark.model.predictor import Predictor
from fieldmark.model.saving import behaviour
from fieldmark.photos.duplicates import augmented_from, tied
from fieldmark.photos.labelled_bursts import burst_groups
from fieldmark.photos.photo import Box, Photo
from fieldmark.recipe import Recipe
from fieldmark.run.extractor import none_readable
from fieldmark.run.runner import Runner
from fieldmark.training.checkpoint import resumable
from fieldmark.training.fitting import fit_predictor, refuse_too_many_classes, train
from fieldmark.training.marked_photos import MarkedPhoto, marked_photos
from fieldmark.trust.estimate import no_estimate

log = logging.getLogger(__name__)

QUICK_NAMING = {"patches": 100, "second_look": 0.0}
"""A box holds little but its object, and a photo may hold a thousand. docs/benchmarks.md compares the choices."""
MOST_OF_ONE_CLASS = 400
"""The objects, and as many boxes of background, from which a model of one class learns what is `unknown`."""
TRIES = 8
"""The random places among which the emptiest is taken for a box of background."""
RANGES = {"recall": (0, 1), "precision": (0, 1), "count_error": (-1, None), "photo_count_error": (0, None)}
"""The values that each estimate can take."""


@dataclass(frozen=True)
class FindingStages:
    finder: Finder
    effort: float
    naming: Recipe


class Unmarked(NamedTuple):
    """A likely object that has no mark."""

    path: str
    box: Box
    confidence: float


def finding_stages(method: str | Recipe, settings: Mapping[str, Any] | None, seed: int) -> FindingStages:
    """Not yet fitted. The settings are the method's, and `effort`, which multiplies the finder's training."""
    if method != "parts":
        raise InputError("Only the method parts can find objects; leave out --method or --find.")
    settings = QUICK_NAMING | dict(settings or {})
    given = settings.pop("effort", 1)
    try:
        effort = float(given)
    except TypeError, ValueError:
        effort = math.nan
    if not 0.01 <= effort <= 10:
        raise InputError(f"The setting effort must be a number from 0.01 to 10, not {given!r}.")
    naming = configured(method, settings, seed)
    chosen = naming.settings()
    return FindingStages(Finder(backbone=chosen["backbone"], precision=chosen["precision"]), effort, naming)


def learn_finder(stages: FindingStages, photos: Sequence[MarkedPhoto], runner: Runner, seed: int) -> Learned:
    """On this machine's threads. Photos of one group, burst or original are held out together."""
    bursts = burst_groups([each.photo for each in photos], [each.frame.signature.shot for each in photos])
    ties = [
        (each.photo.group, burst, augmented_from(each.photo.name)) for each, burst in zip(photos, bursts, strict=True)
    ]
    groups = tied(len(photos), enumerate(ties))
    marked = [each.for_finder(str(group)) for each, group in zip(photos, groups, strict=True)]
    with runner.step("Learning to find objects"), thread_limit(1), runner.pool() as pool:
        return learn(marked, stages.finder, effort=stages.effort, seed=seed, spread=pool.map)


def labelled_boxes(photos: Sequence[MarkedPhoto], marked: Sequence[Objects]) -> list[Photo]:
    """A photo for each object that has a label, with the box that the finder learned for it."""
    boxes = (box for each, objects in zip(photos, marked, strict=True) for box in each.as_photos(objects.boxes))
    return [box for box in boxes if box.label is not None]


def train_to_find(
    stages: FindingStages, marks: Sequence[Photo], runner: Runner, seed: int, *, with_photos: bool
) -> Predictor:
    """All of training, with a message for each fault in the photos."""
    stages.naming.extractor.on(runner.device)  # it refuses a device that does not exist
    refuse_too_many_classes(mark.label for mark in marks)
    photos, unusable = marked_photos(marks, runner)
    if not photos:
        raise none_readable(len(unusable), *unusable[0])
    for photo, why in unusable:
        log.warning(f"Left out {photo.name}: {why}.")
    if blank := [each.photo.name for each in photos if not each.labels]:
        log.warning(f"Taken to hold no object, since nothing is marked there: {some(blank)}.")
    learned = learn_finder(stages, photos, runner, seed)
    if unmarked := likely_unmarked(photos, learned):
        log.warning(
            f"Found {counted(len(unmarked), 'likely object')} with no mark, the surest in {unmarked[0].path} at "
            f"{list(unmarked[0].box)}. An object that is not marked is learned as background; "
            "'fieldmark check DATA --find' lists them."
        )

    boxes = labelled_boxes(photos, learned.marked)
    classes = np.unique([box.label for box in boxes])
    if not len(classes):
        raise InputError("No object has exactly one label; give each one, or clear them all for a single class.")
    if len(classes) > 1:
        predictor = train(stages.naming, boxes, runner, seed, with_photos=with_photos, unlabelled=[])
    else:
        background = _background_boxes(photos, learned.marked, np.random.default_rng(seed))
        predictor = _one_class(stages.naming, boxes, background, runner, seed, with_photos=with_photos)
    named = set(predictor.examples.digests)
    predictor.examples.digests += [each.frame.digest for each in photos if each.frame.digest not in named]
    predictor.finder = learned.finder
    predictor.estimate["finding"] = _estimate(learned) | {"one_class": len(classes) == 1}
    predictor.fingerprint = fingerprint(behaviour(predictor))
    return predictor


def likely_unmarked(photos: Sequence[MarkedPhoto], learned: Learned) -> list[Unmarked]:
    """The surest first."""
    found = [
        Unmarked(each.photo.name, box, confidence)
        for each, objects in zip(photos, learned.unmarked, strict=True)
        for box, confidence in zip(whole_pixels(objects.boxes, each.size), objects.confidences.tolist(), strict=True)
    ]
    return sorted(found, key=lambda each: -each.confidence)


def finite(value: float) -> float | None:
    """JSON has no NaN."""
    return float(value) if math.isfinite(value) else None


def _estimate(learned: Learned) -> dict[str, Any]:
    objects = sum(map(len, learned.marked))
    found: dict[str, Any] = {"photos": len(learned.marked), "objects": objects, "ap50": finite(learned.ap50)}
    # Resampling shows no doubt where no mistake was made, yet n objects leave a rate of 3 in n open at 95%.
    reach = 3 / objects
    for name, (value, low, high) in learned.estimates.items():
        ends = np.clip([min(low, value - reach), max(high, value + reach)], *RANGES[name])
        found |= {name: finite(value), f"{name}_interval": [finite(end) for end in ends]}
    return found | {"unmarked": sum(map(len, learned.unmarked))}


def _background_boxes(
    photos: Sequence[MarkedPhoto], marked: Sequence[Objects], rng: np.random.Generator
) -> list[Photo]:
    """Boxes of the objects' sizes, dealt to the photos in turn, where they cover the least of any object."""
    lengths = sides(np.concatenate([objects.boxes for objects in marked]))
    counts = np.bincount(np.arange(min(len(lengths), MOST_OF_ONE_CLASS)) % len(photos), minlength=len(photos))
    background = []
    for each, objects, count in zip(photos, marked, counts, strict=True):
        own_lengths = np.minimum(rng.choice(lengths, count), each.size).repeat(TRIES, axis=0)
        tried = around(own_lengths / 2 + rng.random(own_lengths.shape) * (each.size - own_lengths), own_lengths)
        emptiest = _covered(tried, objects.boxes).reshape(count, TRIES).argmin(axis=1) + TRIES * np.arange(count)
        background += [with_box(each.photo, box) for box in whole_pixels(tried[emptiest], each.size)]
    return background


def _covered(boxes: Array, objects: Array) -> Array:
    """The share of each box that objects cover, counting twice what two do."""
    rows, touched = touching_pairs(boxes, objects)
    return np.bincount(rows, intersections(boxes[rows], objects[touched]), len(boxes)) / areas(boxes)


def _one_class(
    recipe: Recipe, objects: list[Photo], background: list[Photo], runner: Runner, seed: int, *, with_photos: bool
) -> Predictor:
    """A classifier needs two classes, so the background is the second. Explanations name it as the rival."""
    sample = objects[:: math.ceil(len(objects) / MOST_OF_ONE_CLASS)]
    boxes = [replace(box, label=label) for label, own in (("0", sample), ("1", background)) for box in own]
    with resumable(recipe, boxes, runner, seed) as data:
        predictor, _ = fit_predictor(recipe, data, runner, seed, with_photos=with_photos)
    predictor.calibration = replace(predictor.calibration, against_background=True, least_margin=-ALWAYS)
    predictor.classes = np.array([objects[0].label])
    predictor.estimate, predictor.gauge = no_estimate([]), None
    return predictor
