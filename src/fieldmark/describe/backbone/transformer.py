"""Running DINOv2 on ONNX Runtime, with tokens that look alike merged on the way.

Dropping background tokens harms DINOv2, and so does merging in the first third of its blocks. Later, tokens
can be merged at little cost if the merged token keeps its members' length and draws their attention, and
if tokens that the class token attends to are merged last.
"""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from fieldmark.core.arrays import unit
from fieldmark.core.types import Array
from fieldmark.describe.backbone import gpu

MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32) * 255
MEMORY = 0.6
"""What is kept, from block to block, of the class token's interest in a patch. One block's attention is noisy."""
PROTECTION = 0.75
"""The power of that interest by which a token resists being merged."""
PULL = 0.8
"""A merged token draws attention as its size to this power; in full, large patches of backdrop would take too much."""


@dataclass(frozen=True)
class Tokens:
    summary: Array
    """The class token."""
    layers: list[Array]
    """The tokens after each block asked for, normalised; all have the same rows."""
    attention: Array
    """The class token's attention to each patch in each block, shape (blocks, patches)."""
    owner: Array
    """Each patch's row in `layers`."""


def cubic_weights(source: int, target: int, antialias: bool) -> Array:
    """Bicubic resizing along one axis as a (target, source) matrix, in PyTorch's two conventions."""
    stretch, a = (max(source / target, 1), -0.5) if antialias else (1, -0.75)
    taps = np.arange(source) if antialias else np.arange(-2, source + 2)
    x = np.abs((np.arange(target)[:, None] + 0.5) * source / target - 0.5 - taps) / stretch
    weights = np.where(x <= 1, ((a + 2) * x - a - 3) * x * x + 1, a * (((x - 5) * x + 8) * x - 4) * (x < 2))
    weights = weights @ np.eye(source)[taps.clip(0, source - 1)]
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


class Stem:
    """What stands before and after the blocks: patches to tokens, and the last layer norm."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.arrays = arrays
        self.patch, self.leaders = len(arrays["projection"]), arrays["leaders"]
        """The patch's side in pixels; and the class token, then any registers."""
        scaled = arrays["projection"] / DEVIATION[:, None]
        self.projection = scaled.reshape(-1, scaled.shape[-1])
        self.shift = np.tile(MEAN, self.patch**2)
        self.positions = lru_cache(maxsize=32)(self._positions)

    def _positions(self, rows: int, columns: int) -> Array:
        table, has_registers = self.arrays["positions"], len(self.leaders) > 1
        down, across = (cubic_weights(len(table), n, antialias=has_registers) for n in (rows, columns))
        return (across @ np.tensordot(down, table, 1)).reshape(rows * columns, -1) + self.arrays["bias"]

    def embed(self, pixels: Array) -> Array:
        """The first block's input, for 8-bit RGB pixels whose sides are multiples of the patch."""
        rows, columns = pixels.shape[0] // self.patch, pixels.shape[1] // self.patch
        patches = pixels.reshape(rows, self.patch, columns, -1).transpose(0, 2, 1, 3).reshape(rows * columns, -1)
        return np.vstack([self.leaders, (patches - self.shift) @ self.projection + self.positions(rows, columns)])

    def standardise(self, tokens: Array) -> Array:
        tokens = tokens - tokens.mean(axis=1, keepdims=True)
        variance = np.einsum("ij,ij->i", tokens, tokens) / tokens.shape[1] + float(self.arrays["epsilon"])
        return tokens / np.sqrt(variance)[:, None]

    def finish(self, tokens: Array) -> Array:
        gain, shift = self.arrays["final"]
        return self.standardise(tokens) * gain + shift


def session_options() -> Any:
    """One thread for each call, since the photos are spread over the cores."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for a program that loaded it before Fieldmark could turn that off
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False
    return options


def cpu_session(graph: Path | bytes) -> Any:
    import onnxruntime

    return onnxruntime.InferenceSession(graph, session_options(), providers=["CPUExecutionProvider"])


class Transformer:
    """A converted backbone. Each call uses one thread, and many threads may call at once."""

    def __init__(self, folder: Path, device: str = "cpu") -> None:
        with np.load(folder / "stem.npz") as arrays:
            self.stem, self.gains = Stem(dict(arrays)), arrays["gains"]
        paths = [folder / f"block{index}.onnx" for index in range(len(self.gains))]
        self.blocks: list[Any]
        if device == "cuda":
            turn = threading.Lock()
            self.blocks = [gpu.Batched(gpu.cuda_session(path, session_options()), turn) for path in paths]
        else:
            self.blocks = [cpu_session(path) for path in paths]

    def run(self, pixels: Array, layers: Sequence[int], kept: Sequence[float] = ()) -> Tokens:
        """Describe 8-bit RGB pixels whose sides are multiples of the patch.

        `layers` count blocks from 1. `kept` is the share of the patches left as tokens after each block.
        """
        x, lead = self.stem.embed(pixels), len(self.stem.leaders)
        n = len(x) - lead
        owner, sizes, interest = np.arange(n), np.ones(n, np.float32), np.zeros(n, np.float32)
        log_sizes, tapped, attention = np.zeros(lead + n, np.float32), [], np.empty((len(self.blocks), n), np.float32)
        for index, session in enumerate(self.blocks):
            x, heads = session.run(None, {"tokens": x, "log_sizes": log_sizes})
            attended = heads[:, lead:].sum(axis=0) + np.float32(1e-9)
            attention[index] = (attended / (attended.sum() * sizes))[owner]
            interest = MEMORY * interest + attention[index]
            if index + 1 in layers and index + 1 < len(self.blocks):
                tapped.append(self.stem.standardise(x[lead:]))
            count = max(round(kept[index] * n), 4) if index < min(len(kept), len(self.blocks) - 1) else n
            if count < len(sizes):
                weights = sizes * (np.bincount(owner, interest) / sizes / interest.mean()) ** PROTECTION
                merge = self._merger(x[lead:], self.gains[index + 1], weights, sizes, count)
                merged = unit(merge @ x[lead:]) * (merge @ np.linalg.norm(x[lead:], axis=1))[:, None]
                x, tapped, owner = np.vstack([x[:lead], merged]), [merge @ t for t in tapped], merge.indices[owner]
                sizes = np.bincount(owner).astype(np.float32)
                log_sizes = np.concatenate([log_sizes[:lead], PULL * np.log(sizes)])
        x = self.stem.finish(x)
        if len(self.blocks) in layers:
            tapped.append(x[lead:])
        return Tokens(x[0], tapped, attention, owner)

    def _merger(self, tokens: Array, gain: Array, weights: Array, sizes: Array, count: int) -> sparse.csc_array:
        """The matrix that averages tokens into `count`, by their likeness as the next block will see them."""
        from fieldmark.describe.backbone.ward import ward

        looks = unit(tokens) * gain
        looks = unit(looks - looks.mean(axis=0))
        cluster = ward(looks @ looks.T, weights.astype(np.float32), count)
        shares = (sizes / np.bincount(cluster, sizes)[cluster]).astype(np.float32)
        return sparse.csc_array((shares, cluster, np.arange(len(sizes) + 1)), (count, len(sizes)))
