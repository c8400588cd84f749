"""Figure and ground, with no labels: what looks like the middle of the picture and lies within its edges."""

import cv2
import numpy as np
from scipy.special import expit, logit

from fieldmark.core.types import Array

SIDE = 56
BANDWIDTH = 6.0
"""How far apart two colours, in 8-bit Lab, can be and still count as one."""


def figure(pixels: Array, edges: Array) -> Array:
    """The chance that each cell of a SIDE × SIDE grid is on the object.

    From a prior on the middle, it alternates between colour-and-texture densities for figure and ground,
    and spreading their log-ratio as far as the edges allow.
    """
    from fieldmark.describe.edges.loops import diffuse

    def coarse(plane: Array) -> Array:
        return cv2.resize(plane, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)

    sharpness = np.abs(cv2.Laplacian(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.CV_32F))
    texture = 10 * cv2.GaussianBlur(np.log(coarse(sharpness) + 2), (0, 0), 1)
    lab = coarse(cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab)) * np.array([0.4, 1, 1], np.float32)
    looks = np.dstack([lab, texture]) / np.float32(BANDWIDTH)
    looks -= looks.mean(axis=(0, 1))
    cells, anchors = looks.reshape(-1, 4), looks[2::4, 2::4].reshape(-1, 4)
    shares = cells @ anchors.T
    shares -= np.square(anchors).sum(axis=1) / 2
    shares -= np.square(cells).sum(axis=1, keepdims=True) / 2
    np.exp(np.maximum(shares, -30, out=shares), out=shares)
    shares /= shares.sum(axis=1, keepdims=True)

    edges = coarse(edges)
    across = 0.92 * np.exp(-np.maximum(edges[:, 1:], edges[:, :-1]) / 0.12)
    down = 0.92 * np.exp(-np.maximum(edges[1:], edges[:-1]) / 0.12)
    offset = (np.arange(SIDE, dtype=np.float32) + 0.5) / SIDE - 0.5
    chance = np.maximum(0.8 * np.exp(-((np.add.outer(offset**2, offset**2) / (2 * 0.27**2)) ** 1.5)), 0.01)
    prior = 0.3 * (logit(chance) + 0.5)
    for _ in range(3):
        densities = np.stack([chance.ravel(), 1 - chance.ravel()]) @ shares
        on, off = densities / np.maximum(densities.sum(axis=1, keepdims=True), 1e-6) + 1e-5
        evidence = logit(shares @ (on / (on + off))).reshape(SIDE, SIDE)
        chance = expit(2 * diffuse(evidence + prior, across, down))
    return chance
