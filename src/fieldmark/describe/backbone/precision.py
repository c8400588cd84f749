"""8-bit arithmetic that keeps a transformer's tokens.

A matrix product rounds all of its input on one scale, so a few large values leave no steps for the rest. DINOv2
has two kinds. Some channels are large after every layer norm: part of their size is moved into the weights
(SmoothQuant; Xiao et al. 2023). And a few tokens are hundreds of times the others inside the MLP: there each token
is divided by its own largest value.
"""

import numpy as np

from fieldmark.core.types import Array

SHARED_SCALE = "int8-shared-scale"
"""The 8 bits of models of format 1, with neither remedy. Their classifiers expect those features."""
PAIR_LIMIT = 128
"""AVX2 adds the products of two neighbouring inputs in 16 bits, and 255 × 128 cannot saturate that."""


def quantise(weight: Array) -> tuple[Array, Array]:
    """Signed bytes and a scale per output channel, for a matrix of shape (inputs, outputs).

    Only the sum of each pair of rows is held to `PAIR_LIMIT`, which is finer than holding every weight to half of it.
    """
    reach = np.maximum(np.abs(weight).max(axis=0), np.abs(weight[0::2] + weight[1::2]).max(axis=0))
    scale = np.maximum(reach, 1e-20) / (PAIR_LIMIT - 1)
    return np.rint(weight / scale).astype(np.int8), scale.astype(np.float32)


def smoothing(peaks: Array, weight: Array) -> Array:
    """What to divide each input channel by, and multiply its weights by, so that both round about equally well.

    `peaks` holds each channel's largest input, and `weight` has the shape (outputs, inputs).
    """
    shares = np.abs(weight) / np.maximum(np.abs(weight).max(axis=1, keepdims=True), 1e-12)
    factors = np.sqrt((peaks + 1e-6) / (shares.mean(axis=0) + 1e-9))
    return (factors / np.median(factors)).astype(np.float32)
