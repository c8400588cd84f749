"""When one look at a photo is enough, and how its scores differ from those of the two that training takes."""

from dataclasses import replace

import numpy as np

from fieldmark.core.protocols import TwoLooks, offers
from fieldmark.core.sampling import make_folds, stratified_sample
from fieldmark.core.types import Array
from fieldmark.model.calibration import Calibration
from fieldmark.model.examples import Examples
from fieldmark.model.graph import has_graph
from fieldmark.recipe import Recipe
from fieldmark.run.extractor import Encoded
from fieldmark.run.runner import Runner
from fieldmark.training.encoded_set import EncodedSet
from fieldmark.trust.calibration import ENOUGH_FOR_CLUES
from fieldmark.trust.validation import FOLDS

COMPARED = 32
"""Held-out photos that are judged after one look and after two. The pairs agree so well that this is enough."""
CLASSES, PHOTOS = 30, 450
"""The most that the classifier which judges them is trained on."""


def allow_first_look(
    calibration: Calibration,
    held_out: Array,
    recipe: Recipe,
    data: EncodedSet,
    y: Array,
    examples: Examples,
    runner: Runner,
    seed: int,
) -> None:
    """Let photos that lead by more than the doubtful share of the `held_out` margins do without a second look.

    With few held-out photos that share cannot be told, and every photo keeps its second look.
    """
    describer = recipe.describers[0]
    if not (has_graph(recipe) and offers(describer, TwoLooks)):
        return
    if describer.doubtful_share() >= 1 or len(held_out) < ENOUGH_FOR_CLUES:
        return
    rng, groups = np.random.default_rng(seed), data.groups
    rows = np.flatnonzero(np.isin(y, rng.permutation(y.max() + 1)[:CLASSES]))
    rows = rows[stratified_sample(y[rows], PHOTOS, seed)]
    if not (folds := make_folds(np.unique(y[rows], return_inverse=True)[1], groups[rows], FOLDS, rng)):
        return
    train, test = rows[folds[0][0]], rng.permutation(rows[folds[0][1]])[:COMPARED]
    first_look = replace(recipe.extractor, describers=[describer.first_look_only()])
    found = zip(
        test,
        first_look.extract([data.photos[row] for row in test], runner, "Comparing looks"),
        strict=True,
    )
    if not (first := {row: each.vectors for row, each in found if isinstance(each, Encoded)}):
        return
    classifier = recipe.classifier.unfitted().fit(data.vectors[train], y[train], groups[train])
    once, twice = np.stack([*first.values()]), data.vectors[[*first]]
    low, high = classifier.class_scores(once), classifier.class_scores(twice)
    calibration.doubt_below = float(np.quantile(held_out, describer.doubtful_share()))
    calibration.first_look = {
        "gain": _lead(high.scores) / _lead(low.scores),
        "clues": (high.novelty_features - low.novelty_features).mean(axis=0),
        "remoteness": float(examples.remoteness(twice).mean() / examples.remoteness(once).mean()),
    }


def _lead(scores: Array) -> float:
    return float(np.mean(scores.max(axis=1) - scores.mean(axis=1))) + 1e-9
