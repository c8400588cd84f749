"""Templates learned on the figure's silhouette, beside the whole photo."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fieldmark.core.stage import require, with_settings
from fieldmark.core.types import WHOLE_BOX, WHOLE_PHOTO, Description, Regions
from fieldmark.locate.windows import WindowTemplates


@with_settings
class FigureParts(WindowTemplates):
    """The whole photo and `WindowTemplates` that may move further. Each weighs `part_weight`, the photo 1."""

    sample_size = 600

    sizes: Sequence[int] = (2,)
    counts: Sequence[int] = (9,)
    alpha: float = 0.2
    beta: float = 0.2
    part_weight: float = 0.3

    def validate(self) -> None:
        super().validate()
        require(self, "part_weight", self.part_weight >= 0, "0 or more")

    def names(self) -> list[str]:
        return [WHOLE_PHOTO, *super().names()]

    def regions(self, description: Description) -> Regions:
        templates = super().regions(description)
        boxes = np.vstack([WHOLE_BOX, templates.boxes]).astype(np.float32)
        weights = np.r_[1, self.part_weight * templates.weights].astype(np.float32)
        return replace(templates, boxes=boxes, weights=weights, fitness=np.r_[np.nan, templates.fitness], whole=0)
