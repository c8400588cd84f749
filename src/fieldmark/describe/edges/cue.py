"""What the paper's templates look at: kernel descriptors of an edge map, or of texture."""

from dataclasses import replace

import cv2
import numpy as np
from PIL import Image

from fieldmark.core.stage import require, with_settings
from fieldmark.core.types import CUE, MIRRORED_CUE, LocalFeatures
from fieldmark.describe.edges.detector import edge_map
from fieldmark.describe.edges.figure import figure
from fieldmark.describe.kdes import kernel_descriptors
from fieldmark.describe.resizing import ShrinkingDescriber, fitted

DIMENSIONS = {"outline": 24, "edges": 24, "texture": 36}
"""The leading dimensions that are kept. For LBP, 36 are all single bits and pairs of bits."""


@with_settings
class TemplateCue(ShrinkingDescriber):
    """Two channels, for the picture and its mirror image, with the figure as their salience.

    Parameters
    ----------
    cue : "edges" is the paper's colour descriptor of the Berkeley edge map; "outline" the same of the
        figure's edges alone, drawn on its silhouette; "texture" the LBP descriptor
    spectral : add gPb's spectral step to the edge detector
    longest_side : larger pictures are shrunk to this many pixels
    """

    tolerance = 0.1

    cue: str = "outline"
    spectral: bool = False
    longest_side: int = 300

    def validate(self) -> None:
        require(self, "cue", self.cue in DIMENSIONS, "outline, edges or texture")
        super().validate()

    def cache_key(self) -> str:
        return f"cue 1 {self.get_params()}"

    def channels(self, picture: Image.Image) -> dict[str, LocalFeatures]:
        picture = fitted(picture, self.longest_side)
        pixels = np.asarray(picture)
        edges = edge_map(pixels, spectral=self.spectral, thin=False)
        chance = figure(pixels, edges)
        if self.cue == "outline":
            edges = cv2.resize(chance, picture.size) * (0.4 + edges)
        if self.cue == "texture":
            kind, drawn = "lbp", np.asarray(picture.convert("L"))
        else:
            kind, drawn = "colour", cv2.cvtColor(cv2.convertScaleAbs(edges, alpha=255), cv2.COLOR_GRAY2RGB)
        channels = {}
        for name, step in ((CUE, 1), (MIRRORED_CUE, -1)):
            features = kernel_descriptors(kind, np.ascontiguousarray(drawn[:, ::step]), DIMENSIONS[self.cue])
            rows, columns = (features.points.T[::-1] * len(chance)).astype(int)
            salience = cv2.blur(chance, (3, 3))[:, ::step][rows, columns]
            channels[name] = replace(features, vectors=features.vectors.astype(np.float16), salience=salience)
        return channels
