"""A rule for any method: a place is worth what each region's term loses without the features there.

Where a term is a sum over patches, that is exactly their part of it. Holes are two cells across and overlap, since
under max pooling a mark loses nothing while any of it is left.
"""

from dataclasses import dataclass, replace

import numpy as np

from fieldmark.core.arrays import grid_points
from fieldmark.core.evidence import Pair, PatchValues
from fieldmark.core.types import Array, Description, Regions
from fieldmark.model.evidence.grid import grid_shape
from fieldmark.recipe import Recipe

CELLS = 49
"""They make about 64 holes, each of which costs an encoding of the photo."""
OVERLAP = 4
"""Each cell lies in this many holes."""


@dataclass(frozen=True, kw_only=True)
class _Without(Regions):
    """Regions with a hole in them."""

    hole: Regions

    def contain(self, points: Array) -> Array:
        return super().contain(points) & ~self.hole.contain(points)


def by_hole(recipe: Recipe, description: Description, regions: Regions, pair: Pair) -> list[PatchValues]:
    rows, columns = grid_shape(description.size, CELLS)
    xs, ys = (np.arange(-1, n + 2) / n for n in (columns, rows))
    holes = np.hstack([grid_points(xs[:-2], ys[:-2]), grid_points(xs[2:], ys[2:])])

    def without(box: Array) -> Regions:
        hole = Regions(box[None], np.ones(1))
        holed = _Without(**vars(regions), hole=hole)
        if regions.members is None:
            return holed
        return replace(holed, members=regions.members * ~hole.contain(description.main.points))

    vectors = np.stack([recipe.encoder.encode(description, each) for each in (regions, *map(without, holes))])
    terms = recipe.classifier.contributions(vectors)[..., pair].astype(float) @ (1, -1)
    return [PatchValues(holes, (terms[0] - terms[1:]).T / OVERLAP)]
