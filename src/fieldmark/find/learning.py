"""Learning to find: a head for each fold of the photos, and what the held-out photos then show."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np

from fieldmark.core.arrays import as_float32
from fieldmark.core.types import Array
from fieldmark.describe.backbone import weights
from fieldmark.describe.backbone.describer import DEPTH
from fieldmark.find.boxes import Objects, certain, sizes
from fieldmark.find.calibration import Estimate, confidences, estimates, fit_curve, unbiased_threshold, unmarked
from fieldmark.find.descent import Example, train_head
from fieldmark.find.examples import make_examples, view_owners, with_boxes
from fieldmark.find.features import feature_count
from fieldmark.find.finder import Finder, Spread
from fieldmark.find.head import Head, cell_outputs, peaks
from fieldmark.find.marks import Marked, check_marks, fold_groups
from fieldmark.find.merging import merge, merge_scales
from fieldmark.find.metrics import OVERLAP, ap50, match
from fieldmark.find.scales import choose_scales, small_size
from fieldmark.find.tiles import PATCH

LAYERS = (1, 3, 8, 12)
"""The blocks whose tokens may be used, of `DEPTH`."""
EARLY = 2
"""So many of them know shapes and textures, at a quarter of the cost of all. The rest know kinds of things."""
FOLDS = 4
VIEWS, STEPS = 400, 600
"""For ten photos. Both grow as the square root of their number, up to `MOST_EFFORT` times."""
MOST_EFFORT = 3
TRIAL_SHARE = 1 / 6
"""Of the steps, for a head that only shows which blocks help."""
WORTH = 0.01
"""What the later blocks must add to average precision, for each doubling of a photo's cost beyond 1,000 tokens."""
POINT_OVERLAP = 0.15
"""The overlap from which a found box is that around a point, whose own size is only a guess."""


@dataclass(frozen=True)
class Learned:
    """A finder, and how its heads did on the photos that each had not seen."""

    finder: Finder
    ap50: float
    estimates: dict[str, Estimate]
    """Of `metrics.rates`."""
    marked: list[Objects]
    """Each photo's marks: its boxes, and then those that its points were given."""
    unmarked: list[Objects]
    """Each photo's likely objects that have no mark, surest first."""


def learn(
    photos: Sequence[Marked], finder: Finder | None = None, *, effort: float = 1, seed: int = 0, spread: Spread = map
) -> Learned:
    """`finder` gives the settings, and is left as it is. `effort` multiplies the views and the steps."""
    finder = (finder or Finder()).unfitted()
    finder.validate()
    check_marks(photos)
    rng = np.random.default_rng(seed)
    overlap = POINT_OVERLAP if any(len(photo.points) for photo in photos) else OVERLAP
    photos = with_boxes(photos, rng)
    marked = [certain(photo.boxes) for photo in photos]
    groups, folds = fold_groups(photos, FOLDS)

    object_sizes = sizes(np.concatenate([photo.boxes for photo in photos]))
    pixels = float(np.median([math.prod(photo.size) for photo in photos]))
    finder.backbone = weights.identify(finder.backbone)
    depth = weights.depth(finder.backbone, finder.precision)
    finder.layers_ = sorted({math.ceil(layer * depth / DEPTH) for layer in LAYERS})
    finder.scales_ = choose_scales(object_sizes, pixels)

    effort *= float(np.clip(math.sqrt(len(photos) / 10), 1, MOST_EFFORT))
    owners = view_owners(photos, folds, round(VIEWS * effort))
    examples = make_examples(finder, photos, owners, small_size(object_sizes) * finder.scales_[0], rng, spread)
    training = _Training(examples, folds[owners], finder.axes_.shape[2], seed, spread)
    steps = math.ceil(STEPS * effort)
    tokens = pixels * (finder.scales_[0] / PATCH) ** 2
    used = training.useful_layers(len(finder.layers_), math.ceil(TRIAL_SHARE * steps), tokens)
    finder.layers_, finder.means_, finder.axes_ = finder.layers_[:used], finder.means_[:used], finder.axes_[:used]
    finder.heads_ = training.heads(used, steps)

    searched = [
        _without_fold(finder, fold).search(photo.open(), spread) for photo, fold in zip(photos, folds, strict=True)
    ]
    finder.scales_, found = _useful_scales(searched, finder.scales_, marked, overlap)
    scores = np.concatenate([each.confidences for each in found])
    matches = [
        match(each.boxes, each.confidences, marks.boxes, overlap) for each, marks in zip(found, marked, strict=True)
    ]
    finder.curve_ = fit_curve(scores, np.concatenate(matches) >= 0)
    threshold = unbiased_threshold(scores, len(object_sizes))
    finder.threshold_ = float(confidences(np.array(threshold), finder.curve_))

    calibrated = [Objects(each.boxes, confidences(each.confidences, finder.curve_)) for each in found]
    return Learned(
        finder,
        ap50(found, marked, overlap),
        estimates(found, marked, groups, overlap, rng),
        marked,
        [unmarked(each, marks, finder.threshold_) for each, marks in zip(calibrated, marked, strict=True)],
    )


@dataclass(frozen=True)
class _Training:
    examples: list[Example]
    folds: Array
    """Each example's."""
    axes: int
    seed: int
    spread: Spread

    def heads(self, layers: int, steps: int) -> list[Head]:
        """For each fold, one that has not seen it."""

        def train(fold: int) -> Head:
            others = [self.examples[row] for row in np.flatnonzero(self.folds != fold)]
            return train_head(others, feature_count(layers, self.axes), steps, np.random.default_rng([self.seed, fold]))

        return list(self.spread(train, range(self.folds.max() + 1)))

    def useful_layers(self, layers: int, steps: int, tokens: float) -> int:
        """How many of the layers to use, for photos of so many tokens."""
        if layers <= EARLY:
            return layers
        gain = self._precision(layers, steps) - self._precision(EARLY, steps)
        return layers if gain > WORTH * math.log2(1 + tokens / 1000) else EARLY

    def _precision(self, layers: int, steps: int) -> float:
        heads, found = self.heads(layers, steps), []
        for example, fold in zip(self.examples, self.folds, strict=True):
            x = as_float32(example.features[:, : feature_count(layers, self.axes)])
            found.append(Objects(*merge(*peaks(cell_outputs([heads[fold]], x, example.grid)))))
        return ap50(found, [certain(example.boxes) for example in self.examples])


def _without_fold(finder: Finder, fold: int) -> Finder:
    blind = copy(finder)
    blind.heads_ = [finder.heads_[fold]]
    return blind


def _useful_scales(
    searched: Sequence[list[Objects]], scales: list[float], marked: Sequence[Objects], overlap: float
) -> tuple[list[float], list[Objects]]:
    """The scales, less the finest if it adds nothing, since it costs three times the rest; and what they find."""
    found = [merge_scales(each, scales) for each in searched]
    if len(scales) > 1:
        coarser = [merge_scales(each[1:], scales[1:]) for each in searched]
        if ap50(coarser, marked, overlap) > ap50(found, marked, overlap):
            return scales[1:], coarser
    return scales, found
