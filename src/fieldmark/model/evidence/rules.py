"""Which rule shares a method's terms out among its patches."""

from fieldmark.core.types import Array
from fieldmark.model.evidence.grid import on_grid
from fieldmark.photos.photo import Photo
from fieldmark.recipe import Recipe
from fieldmark.run.extractor import Encoded


def evidence_map(recipe: Recipe, photo: Photo, encoded: Encoded, pair: tuple[int, int], terms: Array) -> Array:
    """`terms` are each region's in the first class's score less the second's. The cells add up to them."""
    return on_grid([], terms, encoded.regions.visible_boxes, encoded.frame.box[2:])
