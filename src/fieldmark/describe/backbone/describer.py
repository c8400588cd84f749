"""DINOv2's patch tokens as local features."""

import json
import math
import threading
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from PIL import Image, ImageOps

from fieldmark.core.arrays import grid_points
from fieldmark.core.stage import Describer, require, with_settings
from fieldmark.core.types import WHOLE_BOX, Array, LocalFeatures
from fieldmark.describe.backbone import gpu, weights
from fieldmark.describe.backbone.precision import SHARED_SCALE
from fieldmark.describe.backbone.transformer import Tokens, Transformer

CLOSER = 0.5625
"""A second look gets this share of the first one's patches, and merges none."""
_loading = threading.Lock()


@lru_cache(maxsize=2)
def _transformer(backbone: str, precision: str, device: str) -> Transformer:
    if device == "cuda":
        gpu.require_cuda()
        precision = "float16"
    return Transformer(weights.converted(weights.identify(backbone), precision), device)


def patch_grid(width: float, height: float, patches: int) -> tuple[int, int]:
    """The rows and columns, about `patches` in all, that come closest to a picture's shape."""
    few = min(max(round(math.sqrt(patches * min(width / height, height / width))), 2), math.isqrt(patches))
    return (few, patches // few) if width >= height else (patches // few, few)


def on_object(tokens: Tokens) -> Array:
    """Each patch's part in the object: late blocks agree on it, though each has stray peaks of its own."""
    return np.sqrt(tokens.attention[-1] * tokens.attention[max(len(tokens.attention) - 3, 0)])


def object_box(attention: Array) -> tuple[float, float, float, float]:
    """A box with a margin around the bulk of a (rows, columns) map, at least 0.4 of each side."""
    mass = attention**1.5
    mass = np.maximum(mass - mass.mean() / 2, 0)
    spans = []
    for profile in (mass.sum(axis=0), mass.sum(axis=1)):
        below, n = np.cumsum(np.r_[0, profile]) / profile.sum(), len(profile)
        low, high = np.interp([0.04, 0.96], below, np.linspace(0, 1, n + 1))
        reach = min(max(0.575 * (high - low) + 0.6 / n, 0.2), 0.5)
        centre = min(max((low + high) / 2, reach), 1 - reach)
        spans.append((max(centre - reach, 0), min(centre + reach, 1)))
    return spans[0][0], spans[1][0], spans[0][1], spans[1][1]


@with_settings
class Backbone(Describer):
    """A channel of tokens for each of `layers`. The last one's summary is the class token.

    Parameters
    ----------
    backbone : dinov2-small, dinov2-base, either with registers, or a folder with the publisher's files
    precision : "int8" or "float32" on the CPU; a GPU always uses float16
    patches : about how many patches of 14×14 pixels the whole frame is resized to, keeping its shape
    layers : the blocks whose tokens are kept, counting from 1
    kept : the share of the patches left as tokens after each block; the last share holds for the rest
    second_look : look again, closer, at an object that fills less than this share of the frame
    mirror : also look at the mirror image, at twice the cost
    centre_crop : look only at the central square of 7/8 of the shorter side, as the publisher does
    """

    tolerance = 0.3
    devices = ("cpu", "cuda")

    backbone: str = "dinov2-small"
    precision: str = "int8"
    patches: int = 256
    layers: Sequence[int] = (4, 8, 12)
    kept: Sequence[float] = (1.0, 1.0, 1.0, 1.0, 0.75, 0.55, 0.45)
    second_look: float = 0.25
    mirror: bool = False
    centre_crop: bool = False

    def validate(self) -> None:
        require(self, "precision", self.precision in ("int8", "float32", SHARED_SCALE), "int8 or float32")
        require(self, "patches", 16 <= self.patches <= 1600, "from 16 to 1600")
        require(self, "kept", all(0 < share <= 1 for share in self.kept), "shares above 0 and at most 1")
        require(self, "second_look", 0 <= self.second_look <= 1, "from 0 to 1")
        depth = len(self.transformer().blocks)
        rising = len(self.layers) > 0 and list(self.layers) == sorted(set(self.layers) & set(range(1, depth + 1)))
        require(self, "layers", rising, f"rising whole numbers from 1 to {depth}")

    def advice(self) -> str | None:
        if self.precision == SHARED_SCALE and not self.backbone.startswith("facebook/dinov2-small@"):
            return (
                "This model was trained with 8-bit arithmetic that distorts its backbone's features. It answers as it "
                "always did; training it again will make it more accurate."
            )
        return None

    def transformer(self) -> Transformer:
        with _loading:
            return _transformer(self.backbone, self.precision, self.device)

    @property
    def detail(self) -> int:
        return 21 * math.isqrt(self.patches)

    def cache_key(self) -> str:
        return f"backbone {weights.CONVERSION} {json.dumps(self.get_params())} {self.device}"

    def _look(self, picture: Image.Image, box: tuple, patches: int, kept: Sequence[float]) -> tuple[Tokens, Array]:
        """The tokens of a box given in shares of the picture, and its patches' centres, shape (rows, columns, 2)."""
        model, (left, top, right, bottom) = self.transformer(), np.multiply(box, picture.size * 2).tolist()
        rows, columns = patch_grid(right - left, bottom - top, patches)
        size = (columns * model.stem.patch, rows * model.stem.patch)
        pixels = np.asarray(picture.resize(size, Image.Resampling.BICUBIC, (left, top, right, bottom)))
        xs, ys = (np.linspace(box[i], box[i + 2], 2 * n + 1)[1::2] for i, n in enumerate((columns, rows)))
        return model.run(pixels, self.layers, kept), grid_points(xs, ys).reshape(rows, columns, 2)

    def channels(self, picture: Image.Image) -> dict[str, LocalFeatures]:
        box: tuple = WHOLE_BOX
        if self.centre_crop:
            reach = 7 / 16 * min(picture.size) / np.array(picture.size)
            box = (*(0.5 - reach), *(0.5 + reach))
        looks = [self._look(picture, box, self.patches, self.kept)]
        left, top, right, bottom = closer = object_box(on_object(looks[0][0]).reshape(looks[0][1].shape[:2]))
        if (right - left) * (bottom - top) < self.second_look and not self.centre_crop:
            looks.append(self._look(picture, closer, round(CLOSER * self.patches), ()))
        if self.mirror:
            tokens, centres = self._look(ImageOps.mirror(picture), box, self.patches, self.kept)
            looks.append((tokens, centres * (-1, 1) + (1, 0)))

        points, salience, attention = (
            np.concatenate(parts) for parts in zip(*(_places(*look) for look in looks), strict=True)
        )
        summary = np.mean([tokens.summary for tokens, _ in looks], axis=0)
        return {
            f"layer {layer:02}": LocalFeatures(
                np.concatenate([tokens.layers[i] for tokens, _ in looks]).astype(np.float16),
                points,
                summary=summary if layer == self.layers[-1] else None,
                salience=salience,
                weights=attention / len(looks),
            )
            for i, layer in enumerate(self.layers)
        }


def _places(tokens: Tokens, centres: Array) -> tuple[Array, ...]:
    """Each merged token's centre, its salience, and its share of the class token's last attention."""
    sizes, density = np.bincount(tokens.owner), on_object(tokens)
    x, y, salience = (np.bincount(tokens.owner, v) / sizes for v in (*centres.reshape(-1, 2).T, density))
    salience = np.minimum(salience / np.quantile(density, 0.85), 1)
    return tuple(
        a.astype(np.float32)
        for a in (np.column_stack([x, y]), salience, np.bincount(tokens.owner, tokens.attention[-1]))
    )
