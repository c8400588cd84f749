"""Templates learned from photos that have no labels, and where they lie in each."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fieldmark.core.errors import InputError, PhotoError
from fieldmark.core.types import Array
from fieldmark.methods import configured
from fieldmark.photos.photo import Photo, as_photos
from fieldmark.recognizer import Recognizer
from fieldmark.run.extractor import Extractor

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

    @property
    def cooccurrence(self) -> Array:
        """The share of the photos in which both of two templates match."""
        matched = (self.fitness > 0).astype(float)
        return matched.T @ matched / len(matched)


def discover(photos: Iterable[Any], **options: Any) -> Discovery:
    """`options` are those of `Recognizer`. Unreadable photos are logged and left out."""
    model, photos = Recognizer(**options), [photo for photo in as_photos(photos) if not photo.empty]
    recipe = configured(model.method, model.settings, model.seed)
    if not recipe.locator.has_templates:
        raise InputError("This method learns no templates; choose parts, parts-classic or templates.")
    if not photos:
        raise InputError("There are no photos to learn parts from.")
    extractor = Extractor(recipe.describers, recipe.locator)
    extractor.learn(photos, model.runner, model.seed)
    kept, rows = [], []
    for photo, found in zip(photos, extractor.extract(photos, model.runner, "Finding parts"), strict=True):
        if isinstance(found, PhotoError):
            log.warning(f"Left out {photo.name}: {found}.")
            continue
        kept.append(photo)
        rows.append((found.frame.box, found.regions.visible_boxes, found.regions.fitness))
    frames, boxes, fitness = map(np.array, zip(*rows, strict=True))
    templates = np.flatnonzero(~np.isnan(fitness[0]))
    names = [recipe.locator.names()[k] for k in templates]
    return Discovery(kept, names, frames, boxes[:, templates], fitness[:, templates])
