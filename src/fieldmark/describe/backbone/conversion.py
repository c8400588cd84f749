"""From a publisher's weights to those that run, in one precision. 8 bits are checked against float32."""

import logging
from functools import partial
from pathlib import Path

import numpy as np

from fieldmark.core.arrays import unit
from fieldmark.core.trees import Tree
from fieldmark.core.types import Array
from fieldmark.describe.backbone.blocks import prepare, run_block
from fieldmark.describe.backbone.families import read_backbone
from fieldmark.describe.backbone.transformer import embed, finish
from fieldmark.describe.generated_pictures import dead_leaves
from fieldmark.graph.forms import Outputs
from fieldmark.graph.session import run_each

log = logging.getLogger(__name__)
SCENES = ((20, 0.13), (60, 0.1), (150, 0.15), (600, 0.45), (3000, 0.45))
"""The leaves and scatter of each picture that tunes 8 bits: from an object on a plain ground to a full texture."""
LEAST_COSINE = 0.985
"""Of the 8-bit class token with the float32 one, as the median over those. The published backbones reach 0.99."""


def convert(source: Path, precision: str) -> Tree:
    backbone = read_backbone(source)
    blocks = _eight_bit(backbone) if precision == "int8" else [prepare(each, precision) for each in backbone["blocks"]]
    return backbone | {"blocks": blocks}


def _eight_bit(backbone: Tree) -> list[Tree]:
    """8-bit blocks, or float32 ones if the class token strays in 8 bits."""

    def through(block: Tree, tokens: Array) -> Outputs:
        step = run_block(tokens, block, backbone["heads"], backbone["epsilon"])
        return {"tokens": step.tokens, "summary": finish(step.tokens[0], backbone), **step.norms}

    pictures = np.stack([dead_leaves(*scene, side=16 * backbone["patch"]) for scene in SCENES])
    exact = rounded = run_each(lambda pixels: {"tokens": embed(pixels, backbone)}, pictures)
    blocks = []
    for block in backbone["blocks"]:
        exact = run_each(partial(through, prepare(block, "float32")), exact["tokens"])
        peaks = {name: np.abs(exact[name]).max(axis=(0, 1)) for name in ("norm1", "norm2")}
        blocks.append(prepare(block, "int8", peaks))
        rounded = run_each(partial(through, blocks[-1]), rounded["tokens"])
    cosine = np.median(np.sum(unit(exact["summary"]) * unit(rounded["summary"]), axis=1))
    if cosine >= LEAST_COSINE:
        return blocks
    log.warning(f"In 8 bits this backbone's features stray (cosine {cosine:.2f}), so it runs in float32, more slowly.")
    return [prepare(block, "float32") for block in backbone["blocks"]]
