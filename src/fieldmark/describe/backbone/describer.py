"""A vision transformer's patch tokens as local features."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from fieldmark.core.protocols import TraceableDescriber, TwoLooks
from fieldmark.core.stage import Describer, require, with_settings
from fieldmark.core.trees import Tree
from fieldmark.core.types import WHOLE_BOX, Array, LocalFeatures
from fieldmark.describe.backbone import weights
from fieldmark.describe.backbone.looks import Look, look
from fieldmark.describe.backbone.precision import SHARED_SCALE
from fieldmark.describe.backbone.transformer import transform
from fieldmark.graph.forms import Outputs, branch
from fieldmark.graph.session import IMAGE, Session, shared

PRECISIONS = ("int8", "float32", SHARED_SCALE)
DEPTH = 12
"""The number of blocks that the default `layers` and `kept` are for."""
CENTRE_CROP = 7 / 8
"""Of the shorter side, as DINOv2's publisher has it."""
QUICK_LOOKS = {"second_look": 0.25, "second_patches": 144, "second_like_first": False}
"""Settings for describing a whole pile, with no classifier to say what is in doubt: a brief look at small objects."""
VALUES = "attention"
"""The name of the channel of `values`. It comes before the layers', so the deepest layer stays the last channel."""


@with_settings
class Backbone(Describer, TraceableDescriber, TwoLooks):
    """A channel of tokens for each of `layers`. The last one's summary is the class token.

    Parameters
    ----------
    backbone : a name in `weights.PUBLISHED`, or a folder with the publisher's files
    precision : "int8" or "float32" on the CPU; a GPU always uses float16
    patches : about how many patches the whole frame is resized to, keeping its shape
    layers : the blocks whose tokens are kept, counting from 1
    values : also keep what the class token reads from each token in the last block
    kept : the share of the patches left as tokens after each block; the last share holds for the rest
    merge_rounds : more rounds merge more nearly by Ward's method, and take longer
    second_look : look again, closer, at an object that fills at most this share of the frame
    second_patches : as `patches`, for the object's box
    second_like_first : the second look merges tokens as the first does, and sees the mirror image; or else neither
    doubt : in predicting, only about this share of the photos, the most doubtful, get that second look
    mirror : also look at the whole frame's mirror image, at twice the cost
    centre_crop : look only at the central square, as the publisher does
    """

    tolerance = 0.3
    devices = ("cpu", "cuda")

    backbone: str = "dinov2-small"
    precision: str = "int8"
    patches: int = 256
    layers: Sequence[int] = (4, 8, 12)
    values: bool = True
    kept: Sequence[float] = (1.0, 1.0, 1.0, 1.0, 0.75, 0.55, 0.45)
    merge_rounds: int = 1
    second_look: float = 1.0
    second_patches: int = 361
    second_like_first: bool = True
    doubt: float = 0.15
    mirror: bool = False
    centre_crop: bool = False

    def validate(self) -> None:
        require(self, "precision", self.precision in PRECISIONS, "int8 or float32")
        require(self, "patches", 16 <= self.patches <= 1600, "from 16 to 1600")
        require(self, "second_patches", 9 <= self.second_patches <= 1600, "from 9 to 1600")
        require(self, "kept", all(0 < share <= 1 for share in self.kept), "shares above 0 and at most 1")
        require(self, "merge_rounds", 1 <= self.merge_rounds <= 16, "from 1 to 16")
        for name in ("second_look", "doubt"):
            require(self, name, 0 <= getattr(self, name) <= 1, "from 0 to 1")
        depth = weights.depth(self.backbone, self.precision)
        rising = len(self.layers) > 0 and list(self.layers) == sorted(set(self.layers) & set(range(1, depth + 1)))
        require(self, "layers", rising, f"rising whole numbers from 1 to {depth}")

    def defaults_for(self, settings: Mapping[str, Any]) -> Tree:
        """`layers`, which are for `DEPTH` blocks, at the same shares of another backbone's depth. There no tokens are
        merged: that moves DINOv2-large's class token to a cosine of 0.7 on some photos."""
        backbone, precision = settings.get("backbone", self.backbone), settings.get("precision")
        depth = weights.depth(backbone, precision if precision in PRECISIONS else self.precision)
        layers = sorted({math.ceil(layer * depth / DEPTH) for layer in self.layers})
        return {} if depth == DEPTH else {"layers": layers, "kept": [1.0]}

    def advice(self) -> str | None:
        if self.precision == SHARED_SCALE and not self.backbone.startswith("facebook/dinov2-small@"):
            return (
                "This model was trained with 8-bit arithmetic that distorts its backbone's features. It answers as it "
                "always did; training it again will make it more accurate."
            )
        return None

    @property
    def detail(self) -> int:
        return 21 * math.isqrt(self.patches)

    def cache_key(self) -> str:
        settings = {name: value for name, value in self.get_params().items() if name != "doubt"}
        return f"backbone {weights.CONVERSION} {json.dumps(settings)} {self.device}"

    def trace(
        self, image: Array, use: Callable[[list[Look]], Outputs], in_doubt: Callable[[Outputs], Array] | None = None
    ) -> Outputs:
        """What `use` makes of the looks at a traced image. With `in_doubt`, the second is taken only if that holds."""
        backbone = weights.converted(self.backbone, "float16" if self.device == "cuda" else self.precision)
        run = partial(transform, backbone=backbone, layers=self.layers, kept=self.kept, rounds=self.merge_rounds)
        box = np.array(WHOLE_BOX)
        if self.centre_crop:
            size = np.stack([image.shape[1], image.shape[0]])
            reach = CENTRE_CROP / 2 * size.min() / size
            box = np.concatenate([0.5 - reach, 0.5 + reach])
        sides = (False, True) if self.mirror else (False,)
        looks = [look(image, box, backbone["patch"], self.patches, run, mirrored) for mirrored in sides]
        first = use(looks)
        if self.centre_crop or not self.second_look:
            return first

        def look_again() -> Outputs:
            rerun = run if self.second_like_first else partial(run, kept=())
            closer = look(image, box, backbone["patch"], self.second_patches, rerun, self.second_like_first)
            return use([*looks, closer])

        box = looks[0].object_box()
        small = (box[2] - box[0]) * (box[3] - box[1]) <= self.second_look
        return branch(small & in_doubt(first) if in_doubt else small, look_again, lambda: first)

    def trace_answer(
        self, image: Array, answer: Callable[[Outputs, bool], Outputs], in_doubt: Callable[[Outputs], Array]
    ) -> Outputs:
        views_of_first_look = 2 if self.mirror else 1
        return self.trace(image, lambda looks: answer(self.joined(looks), len(looks) == views_of_first_look), in_doubt)

    def doubtful_share(self) -> float:
        return self.doubt if self.second_look else 1.0

    def first_look_only(self) -> Describer:
        return self.unfitted().set_params(second_look=0.0)

    def joined(self, looks: list[Look]) -> Outputs:
        """The tokens of all the looks as one set, in the form that `features` reads."""
        points, salience, attention = (np.concatenate(each) for each in zip(*(x.places() for x in looks), strict=True))
        owners, before = [], 0
        for each in looks:
            owners.append(each.tokens.owner + before)
            before = before + each.tokens.values.shape[0]
        by_look = [[each.tokens.values, *each.tokens.layers] if self.values else each.tokens.layers for each in looks]
        channels = zip(*by_look, strict=True)
        return dict(zip(self._channel_names(), map(np.concatenate, channels), strict=True)) | {
            "points": points,
            "salience": salience,
            "token_weights": attention / len(looks),
            "summary": np.stack([each.tokens.summary for each in looks]).mean(axis=0),
            "patches": np.concatenate([each.patches.reshape(-1, 4) for each in looks]),
            "owners": np.concatenate(owners),
        }

    def _channel_names(self) -> list[str]:
        layers = [f"layer {layer:02}" for layer in self.layers]
        return [VALUES, *layers] if self.values else layers

    def features(self, found: Outputs) -> dict[str, LocalFeatures]:
        names = self._channel_names()
        return {
            name: LocalFeatures(
                found[name].astype(np.float16),
                found["points"],
                summary=found["summary"] if name == names[-1] else None,
                salience=found["salience"],
                weights=found["token_weights"],
                patches=found["patches"],
                owners=found["owners"],
            )
            for name in names
        }

    def _open(self) -> Session:
        from fieldmark.graph.file import to_onnx

        return Session(to_onnx(lambda image: self.trace(image, self.joined), IMAGE), self.device)

    def channels(self, picture: Image.Image) -> dict[str, LocalFeatures]:
        return self.features(shared(self.cache_key(), self._open)(np.asarray(picture)))
