"""Templates, a model's or learned from photos that have no labels, and where they lie in each."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fieldmark.core.errors import InputError, PhotoError
from fieldmark.core.types import Array
from fieldmark.core.wording import some
from fieldmark.methods import configured
from fieldmark.model.part_names import part_numbers
from fieldmark.photos.photo import Photo, as_photos
from fieldmark.recognizer import Recognizer
from fieldmark.run.extractor import Extractor, none_readable

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Discovery:
    photos: list[Photo]
    names: list[str]
    """The templates'."""
    frames: Array
    """The box that was used of each photo, in pixels."""
    boxes: Array
    """(left, top, right, bottom) in shares of the frame, shape (photos, templates, 4); all 0 where not placed."""
    fitness: Array
    """Shape (photos, templates); above 0 is a match, and −∞ is not placed."""
    numbers: list[int | None]
    """The templates' numbers, as `explain` shows them."""

    @property
    def cooccurrence(self) -> Array:
        """The share of the photos in which both of two templates match."""
        matched = (self.fitness > 0).astype(float)
        return matched.T @ matched / len(matched)


def discover(photos: Iterable[Any], model: Recognizer | None = None, **options: Any) -> Discovery:
    """Find a trained `model`'s parts, under its names; or else learn new ones, with the `options` of `Recognizer`.

    Unreadable photos are logged and left out.
    """
    if model is not None and options:
        raise InputError(f"A model brings its own parts, so leave out {some(list(options))}.")
    photos = [photo for photo in as_photos(photos) if not photo.empty]
    new = Recognizer(**options)
    recipe = configured(new.method, new.settings, new.seed) if model is None else model.recipe_
    if not recipe.locator.has_templates:
        raise InputError("This method learns no templates, and so has no parts; use parts, parts-classic or templates.")
    if not photos:
        raise InputError("There are no photos to find parts in.")
    if model is None:
        (extractor := Extractor(recipe.describers, recipe.locator)).learn(photos, new.runner, new.seed)
        results, names = extractor.extract(photos, new.runner, "Finding parts"), recipe.locator.names()
    else:
        model.predictor_.require_boxes(photos, unless_found=False)
        results, names = model.predictor_.located(photos, model.runner), model.part_names_
    kept, rows, fault = [], [], None
    for photo, found in zip(photos, results, strict=True):
        if isinstance(found, PhotoError):
            log.warning(f"Left out {photo.name}: {found}.")
            fault = photo, found
            continue
        kept.append(photo)
        rows.append((found.frame.box, found.regions.visible_boxes, found.regions.fitness))
    if fault and not rows:
        raise none_readable(len(photos), *fault)
    frames, boxes, fitness = map(np.array, zip(*rows, strict=True))
    templates = np.flatnonzero(~np.isnan(fitness[0]))
    numbers = part_numbers(names)
    chosen = [names[k] for k in templates], frames, boxes[:, templates], fitness[:, templates]
    return Discovery(kept, *chosen, [numbers[k] for k in templates])
