"""Templates learned on the figure's silhouette, beside the whole photo."""

from collections.abc import Sequence

import numpy as np

from fieldmark.locate.windows import WindowTemplates
from fieldmark.types import Description, Regions

WEIGHT = 0.3
"""Of each template, where the whole photo has 1."""


class FigureParts(WindowTemplates):
    """The whole photo and `WindowTemplates` that may move further. The parameters are the same."""

    sample_size = 600

    def __init__(
        self,
        *,
        sizes: Sequence[int] = (2,),
        counts: Sequence[int] = (9,),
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
        return ["whole photo", *super().names()]

    def regions(self, description: Description) -> Regions:
        templates = super().regions(description)
        boxes = np.vstack([(0, 0, 1, 1), templates.boxes]).astype(np.float32)
        weights = np.r_[1, WEIGHT * templates.weights].astype(np.float32)
        return Regions(boxes, weights, fitness=np.r_[np.nan, templates.fitness])
