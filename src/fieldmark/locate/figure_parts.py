"""Regions that follow the figure: bands across it, and templates learned on its silhouette."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from fieldmark.locate.windows import WindowTemplates
from fieldmark.types import CUE, Description, Regions, spread

BANDS = ("top", "middle", "bottom")


class FigureParts(WindowTemplates):
    """The whole photo, three bands that each hold about a third of the figure, and the templates.

    The parameters are `WindowTemplates`'s.
    """

    sample_size = 600

    def __init__(
        self,
        *,
        sizes: Sequence[int] = (2,),
        counts: Sequence[int] = (4,),
        alpha: float = 0.2,
        beta: float = 0.2,
        sparsity: float = 0.1,
        coupling: float = 0.1,
        salience: float = 1.0,
        mirror: bool = True,
        max_iter: int = 20,
    ) -> None:
        super().__init__(
            sizes=sizes,
            counts=counts,
            alpha=alpha,
            beta=beta,
            sparsity=sparsity,
            coupling=coupling,
            salience=salience,
            mirror=mirror,
            max_iter=max_iter,
        )

    def names(self) -> list[str]:
        return ["whole photo", *BANDS, *super().names()]

    def regions(self, description: Description) -> Regions:
        cue = description.channels[CUE]
        chance = np.ones(len(cue.points)) if cue.salience is None else cue.salience + 1e-6
        (centre,), (deviation,) = spread(chance[None], cue.points)
        cuts = centre[1] + deviation[1] * np.array([-2.5, -0.48, 0.48, 2.5])
        bands = []
        for top, bottom in pairwise(cuts):
            inside = (cue.points[:, 1] > top) & (cue.points[:, 1] <= bottom)
            ((x, _),), ((reach, _),) = spread((chance * inside + 1e-9)[None], cue.points)
            bands.append([x - 2.3 * reach, top, x + 2.3 * reach, bottom])
        templates = super().regions(description)
        boxes = np.vstack([(0, 0, 1, 1), bands, templates.boxes]).clip(0, 1).astype(np.float32)
        weights = np.r_[1, [0.6] * len(bands), 0.4 * templates.weights].astype(np.float32)
        return Regions(boxes, weights, fitness=np.r_[[np.nan] * (1 + len(bands)), templates.fitness])
