"""A tile's tokens after some of the backbone's blocks. No later block is run."""

from collections.abc import Sequence

import numpy as np

from fieldmark.core.types import Array
from fieldmark.describe.backbone import weights
from fieldmark.describe.backbone.blocks import layer_norm, run_block
from fieldmark.describe.backbone.transformer import embed
from fieldmark.find.tiles import PATCH
from fieldmark.graph.forms import Outputs
from fieldmark.graph.session import IMAGE, Session, shared
from fieldmark.graph.traced import op, vector


def trace_tokens(image: Array, backbone: str, precision: str, layers: Sequence[int]) -> Outputs:
    """For a traced RGB tile, each layer's normalised tokens, row by row."""
    tree = weights.converted(backbone, precision)
    if tree["patch"] != PATCH:
        height, width = (np.rint(image.shape[axis] * tree["patch"] / PATCH).astype(int) for axis in (0, 1))
        image = op("Resize", image[None], None, None, vector(1, height, width, 3), mode="linear")[0]
    x, found = embed(image, tree), {}
    for number, block in enumerate(tree["blocks"][: max(layers)], 1):
        x = run_block(x, block, tree["heads"], tree["epsilon"]).tokens
        if number in layers:
            patches = x[len(tree["leaders"]) :]
            found[f"layer {number}"] = layer_norm(patches, np.ones_like(block["gain"]), tree["epsilon"])
    return found


def tokens(pixels: Array, backbone: str, precision: str, layers: Sequence[int]) -> list[Array]:
    def open_session() -> Session:
        from fieldmark.graph.file import to_onnx

        return Session(to_onnx(lambda image: trace_tokens(image, backbone, precision, layers), IMAGE))

    session = shared(f"tiles {backbone} {precision} {list(layers)}", open_session)
    return list(session(np.ascontiguousarray(pixels)).values())
