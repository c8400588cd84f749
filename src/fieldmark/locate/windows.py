"""The paper's templates: windows of fixed sizes that move a little to fit a learned shape."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from fieldmark.core.arrays import grid_points, unit
from fieldmark.core.pca import principal_axes
from fieldmark.core.stage import Locator, learned, require, with_settings
from fieldmark.core.types import CUE, MIRRORED_CUE, Array, Description, LocalFeatures, Regions
from fieldmark.locate.detection import Rules, detect, fitness_at
from fieldmark.locate.template_model import Candidates, fitness, learn

LATTICE = 24
"""The cue is resampled to this many cells a side, and windows move a cell at a time."""
BLOCKS = 4
"""R(x) is the cue's mean in each of BLOCKS × BLOCKS blocks of the window."""
CUE_AXES, CUE_VARIANCE = 8, 0.98
"""The cue keeps this many principal axes, or fewer that hold this much of its variance, so that matching is quick."""


@with_settings
class Windows(Locator):
    """Square grids of evenly spaced windows, held fixed: the templates' starting places, and their control.

    Parameters
    ----------
    sizes : each group's windows span 1/size of the picture's width and height
    counts : how many windows each group has; square numbers
    """

    sizes: Sequence[int] = (2, 3)
    counts: Sequence[int] = (9, 25)

    def validate(self) -> None:
        distinct = 0 < len(self.sizes) == len(set(self.sizes) & {1, 2, 3, 4, 6})
        require(self, "sizes", distinct, "distinct numbers among 1, 2, 3, 4 and 6")
        square = len(self.counts) == len(self.sizes) and set(self.counts) <= {n * n for n in range(1, 9)}
        require(self, "counts", square, "a square number from 1 to 64 for each of the sizes")

    def names(self) -> list[str]:
        return [f"part {k + 1}" for k in range(sum(self.counts))]

    def regions(self, description: Description) -> Regions:
        return _regions(_starts(tuple(self.sizes), tuple(self.counts)))


@with_settings
class WindowTemplates(Windows):
    """Templates learned by Algorithm 1 on the `cue` channel, a grid of any local features.

    Parameters
    ----------
    sizes, counts : the starting windows, as for `Windows`
    alpha : how far a template may move, as a share of the longer side
    beta : how close two templates of one size may come, likewise
    sparsity : λ, the share of photos in which two templates must co-occur to be related
    coupling : the most that co-occurrence adds to a template's score
    salience : what a window loses for lying wholly off the object
    mirror : mirror the whole set of templates where the object faces the other way
    mirror_features : there, have EMK mirror the descriptors too, so that a head is encoded alike on either side
    max_iter : the most iterations of learning
    """

    has_templates = True

    alpha: float = 0.085
    beta: float = 32 / 300
    sparsity: float = 0.1
    coupling: float = 0.1
    salience: float = 1.0
    mirror: bool = True
    mirror_features: bool = True
    max_iter: int = 20

    mean_: Array = learned()
    """Of the cue, shape (dimensions,)."""
    axes_: Array = learned()
    """The cue's principal axes, shape (dimensions, axes)."""
    facing_: Array = learned()
    """Only with `mirror`: how pictures that face one way differ from their mirror images, shape (cells × axes,)."""
    templates_: Array = learned()
    """T, shape (templates, blocks × axes)."""
    relations_: Array = learned()
    """W: 1 where two templates often occur together, shape (templates, templates)."""
    usage_: Array = learned()
    """The share of the training photos in which each template was used, shape (templates,)."""

    def validate(self) -> None:
        super().validate()
        for name in ("alpha", "beta", "sparsity", "coupling", "salience", "max_iter"):
            require(self, name, getattr(self, name) >= 0, "0 or more")

    def gather(self, description: Description, rng: object = None) -> tuple[Array, tuple[float, float]]:
        """The cue, and its mirror image's, on the lattice with salience last; and the picture's extent."""
        names = [CUE, MIRRORED_CUE] if self.mirror else [CUE]
        width, height = description.extent.round(2).tolist()
        return np.stack([_on_lattice(description.channels[name]) for name in names]), (width, height)

    def learn(self, gathered: list[tuple[Array, tuple[float, float]]]) -> None:
        cells = np.concatenate([views[:, ::3, ::3, :-1].reshape(-1, views.shape[-1] - 1) for views, _ in gathered])
        self.mean_ = cells.mean(axis=0, dtype=np.float32)
        axes, variances = principal_axes(cells.astype(float) - self.mean_, cells.shape[1])
        kept = np.searchsorted(np.cumsum(variances), CUE_VARIANCE * variances.sum()) + 1
        self.axes_ = axes[:, : min(kept, CUE_AXES)].astype(np.float32)
        if self.mirror:
            self.facing_ = _principal_side(np.stack([self._lean(views) for views, _ in gathered]))
        photos = [self.candidates(*each)[0] for each in gathered]
        home = _layout(tuple(self.sizes), tuple(self.counts), (1.0, 1.0), 0.0)[2].argmax(axis=1)
        start = np.mean([photo.features[home] for photo in photos], axis=0)
        self.templates_, self.relations_, self.usage_ = learn(start, photos, self.rules, max_iter=self.max_iter)

    @property
    def rules(self) -> Rules:
        return Rules(self.beta, self.sparsity, self.coupling)

    def _reduced(self, view: Array) -> Array:
        return (view[..., :-1].astype(np.float32) - self.mean_) @ self.axes_

    def _lean(self, views: Array) -> Array:
        """How the picture's cue differs from its mirror image's."""
        return cv2.GaussianBlur(self._reduced(views[0]) - self._reduced(views[1]), (0, 0), 1.5).ravel()

    def candidates(self, views: Array, extent: tuple[float, float]) -> tuple[Candidates, bool]:
        """Every window of every size, and whether they are the mirror image's."""
        mirrored = bool(self.mirror and self._lean(views) @ self.facing_ < 0)
        view = views[int(mirrored)]
        cue, salience = self._reduced(view), view[..., -1:].astype(np.float32)
        features = np.concatenate([_block_means(cue, LATTICE // size, BLOCKS) for size in self.sizes])
        on_object = np.concatenate([_block_means(salience, LATTICE // size, 1) for size in self.sizes])
        _, places, allowed = _layout(tuple(self.sizes), tuple(self.counts), extent, self.alpha)
        return Candidates(unit(features), places, self.salience * (on_object.ravel() - 1), allowed), mirrored

    def regions(self, description: Description) -> Regions:
        views, extent = self.gather(description)
        photo, mirrored = self.candidates(views, extent)
        scores = fitness(self.templates_, photo)
        chosen = detect(scores, photo.places, self.relations_, self.rules, at_least=sum(self.counts))
        windows = _layout(tuple(self.sizes), tuple(self.counts), extent, self.alpha)[0][chosen]
        if mirrored:
            windows[:, 0] = 1 - windows[:, 0]
        fits = fitness_at(scores, chosen)
        return replace(_regions(windows), fitness=fits, mirrored=mirrored and self.mirror_features)


def _regions(windows: Array) -> Regions:
    centres, reach = windows[:, :2], windows[:, 2:] / 2
    whole = next(iter(np.flatnonzero(windows[:, 2] == 1).tolist()), None)  # a window of size 1
    return Regions(
        np.hstack([centres - reach, centres + reach]).clip(0, 1), np.ones(len(windows), np.float32), whole=whole
    )


def _spaced(size: int, n: int) -> Array:
    """n × n windows from corner to corner, as rows of (x, y, side)."""
    steps = np.linspace(0.5 / size, 1 - 0.5 / size, n) if n > 1 else np.array([0.5])
    return np.column_stack([grid_points(steps, steps), np.full(n * n, 1 / size, np.float32)])


def _starts(sizes: tuple[int, ...], counts: tuple[int, ...]) -> Array:
    return np.concatenate([_spaced(size, round(count**0.5)) for size, count in zip(sizes, counts, strict=True)])


@lru_cache(maxsize=256)
def _layout(sizes: tuple[int, ...], counts: tuple[int, ...], extent: tuple[float, float], alpha: float) -> tuple:
    """Every window; its place, with sizes set far apart along a third axis; and where each template may go."""
    windows = np.concatenate([_spaced(size, LATTICE - LATTICE // size + 1) for size in sizes])
    scale = np.array([*np.maximum(extent, 0.01), 100], np.float32)
    distance = np.linalg.norm((_starts(sizes, counts)[:, None] - windows) * scale, axis=2)
    allowed = distance <= alpha
    allowed[np.arange(len(allowed)), distance.argmin(axis=1)] = True
    return windows, windows * scale, allowed


def _on_lattice(features: LocalFeatures) -> Array:
    if features.grid is None:
        raise ValueError("Window templates need features on a grid.")
    salience = np.ones(len(features.vectors)) if features.salience is None else features.salience
    grid = np.column_stack([features.vectors, salience]).astype(np.float32).reshape(*features.grid, -1)
    return cv2.resize(grid, (LATTICE, LATTICE)).astype(np.float16)


def _block_means(grid: Array, side: int, blocks: int) -> Array:
    """For every window of `side` cells, the means of its blocks; shape (windows, blocks² × channels)."""
    block = -(-side // blocks)
    means = cv2.blur(grid, (block, block), anchor=(0, 0)).reshape(LATTICE * LATTICE, -1)
    corners = _block_corners(side, blocks)
    return means.take(corners, axis=0).reshape(len(corners), -1)


@lru_cache
def _block_corners(side: int, blocks: int) -> Array:
    steps = np.arange(LATTICE - side + 1)[:, None] + np.linspace(0, side + -side // blocks, blocks).round().astype(int)
    return (steps[:, None, :, None] * LATTICE + steps[None, :, None, :]).reshape(len(steps) ** 2, -1)


def _principal_side(leans: Array) -> Array:
    """The direction v that maximises Σ |lean · v|: the main way in which pictures differ from their mirror images."""
    direction = leans[np.abs(leans).sum(axis=1).argmax()]
    for response in [np.positive] * 20 + [np.sign] * 10:
        direction = unit(response(leans @ direction) @ leans)
    return direction
