"""Templates learned from photos that have no labels, and where they lie in each."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fieldmark.errors import InputError, PhotoError
from fieldmark.locate.parts import PartTemplates
from fieldmark.locate.windows import WindowTemplates
from fieldmark.photos.photo import Photo, as_photos
from fieldmark.pipeline import encode_all, learn_stages
from fieldmark.recognizer import Recognizer
from fieldmark.stage import Encoder
from fieldmark.types import Array, Description, Regions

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


class _Nothing(Encoder):
    def encode(self, description: Description, regions: Regions) -> Array:
        return np.zeros(0)


def discover(photos: Iterable[Any], **options: Any) -> Discovery:
    """`options` are those of `Recognizer`. Unreadable photos are logged and left out."""
    model, photos = Recognizer(**options), [photo for photo in as_photos(photos) if not photo.empty]
    recipe = model.make_recipe()
    if not isinstance(recipe.locator, PartTemplates | WindowTemplates):
        raise InputError("This method learns no templates; choose parts, parts-classic or templates.")
    recipe.encoder = _Nothing()
    learn_stages(recipe, photos, model.runner, model.seed)
    if not hasattr(recipe.locator, "templates_"):
        raise InputError("None of the photos can be read.")
    kept, rows = [], []
    for photo, found in zip(photos, encode_all(recipe, photos, model.runner, "Finding parts"), strict=True):
        if isinstance(found, PhotoError):
            log.warning(f"Left out {photo.name}: {found}.")
            continue
        kept.append(photo)
        rows.append((found.frame.box, found.regions.visible_boxes, found.regions.fitness))
    frames, boxes, fitness = map(np.array, zip(*rows, strict=True))
    templates = np.flatnonzero(~np.isnan(fitness[0]))
    names = [recipe.locator.names()[k] for k in templates]
    return Discovery(kept, names, frames, boxes[:, templates], fitness[:, templates])
