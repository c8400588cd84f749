"""A trained finder: from a picture of any size to its objects."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any

from PIL import Image

from fieldmark.core.errors import PhotoError
from fieldmark.core.estimator import Estimator
from fieldmark.core.stage import learned, require, with_settings
from fieldmark.core.types import Array
from fieldmark.describe.backbone import weights
from fieldmark.find.boxes import Objects, centres, joined, sides
from fieldmark.find.calibration import confidences
from fieldmark.find.features import features
from fieldmark.find.head import Head, cell_outputs, peaks
from fieldmark.find.merging import MOST_OBJECTS, merge_scales
from fieldmark.find.tiles import Tile, tiles
from fieldmark.find.tokens import tokens

Spread = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
"""As `map`, or a thread pool's: does some work on each item, and gives the results in order."""


@with_settings
class Finder(Estimator):
    """Finds objects like those that `learning.learn` was shown. It goes into a model file as a stage does.

    Parameters
    ----------
    backbone : a name in `weights.PUBLISHED`, or a folder with the publisher's files
    precision : "int8" or "float32"
    """

    backbone: str = "dinov2-small"
    precision: str = "int8"

    scales_: list[float] = learned()
    """The zooms at which a picture is searched, the finest first."""
    layers_: list[int] = learned()
    """The blocks whose tokens are used, counting from 1."""
    means_: Array = learned()
    axes_: Array = learned()
    """Each of those layers' projection, shape (layers, width, axes)."""
    heads_: list[Head] = learned()
    """Their outputs are averaged."""
    curve_: list[float] = learned()
    """Platt's slope and shift, from a score to a confidence."""
    threshold_: float = learned()
    """The confidence from which an object is counted."""

    def validate(self) -> None:
        require(self, "precision", self.precision in ("int8", "float32"), "int8 or float32")
        weights.identify(self.backbone)

    def find(self, picture: Image.Image, *, threshold: float | None = None, spread: Spread = map) -> Objects:
        """The objects of an upright picture, surest first. Beyond the picture, memory holds a tile for each thread.

        A `threshold` of 0 gives every candidate, as average precision needs.
        """
        self.require_fitted()
        candidates = merge_scales(self.search(picture, spread), self.scales_)
        found = Objects(candidates.boxes, confidences(candidates.confidences, self.curve_))
        count = int((found.confidences >= self.threshold_).sum())
        if count > MOST_OBJECTS:
            raise PhotoError(f"it holds {count:,} objects, and the limit is {MOST_OBJECTS:,}; cut it into pieces")
        return found[found.confidences >= (self.threshold_ if threshold is None else threshold)]

    def search(self, picture: Image.Image, spread: Spread = map) -> list[Objects]:
        """Each scale's likely objects, with the heads' own score in place of a confidence."""
        picture.load()  # or else each thread would begin to read its file
        rgb = picture if picture.mode == "RGB" else picture.convert("RGB")
        by_scale = [tiles(rgb.size, scale) for scale in self.scales_]
        found = list(spread(lambda tile: self._search_tile(rgb, tile), list(chain(*by_scale))))
        ends = accumulate(map(len, by_scale), initial=0)
        return [joined(found[start:stop]) for start, stop in pairwise(ends)]

    def tokens(self, pixels: Array) -> list[Array]:
        return tokens(pixels, self.backbone, self.precision, self.layers_)

    def features(self, pixels: Array, border: Array) -> Array:
        return features(pixels, border, self.tokens(pixels), self.means_, self.axes_)

    def _search_tile(self, picture: Image.Image, tile: Tile) -> Objects:
        described = self.features(tile.pixels(picture), tile.border(picture.size))
        boxes, scores = peaks(cell_outputs(self.heads_, described, tile.grid))
        boxes = tile.to_picture(boxes).clip(0, picture.size * 2)
        in_core = (centres(boxes) >= tile.core[:2]) & (centres(boxes) < tile.core[2:])
        kept = (in_core & (sides(boxes) >= 1)).all(axis=1)
        return Objects(boxes[kept], scores[kept].astype(float))
