"""What the labels so far say of every photo in a pile."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from fieldmark.classify.base import ClassScores
from fieldmark.core.arrays import as_float32, strips
from fieldmark.core.sampling import Split, make_folds, stratified_sample
from fieldmark.core.scratch import in_strips
from fieldmark.core.threads import thread_limit, thread_map
from fieldmark.core.types import Array
from fieldmark.labelling.choosing import candidates, doubt, herd
from fieldmark.model.calibration import Calibration, margins
from fieldmark.training.pile_model import PILE_SAMPLE, PLENTY, PileModel, held_out_scores
from fieldmark.trust.calibration import ENOUGH, calibrate

FOLDS = 3
"""Few, since they are fitted again after every decision."""
FOLD_LABELS, FOLD_PILE = 1200, 3000
"""The folds only set a temperature and two thresholds, for which this many labels and other photos are plenty."""
CAUTIOUS = Calibration(0.1, 2.0, np.zeros(2), np.zeros(3), np.full(3, np.inf), 1.0)
"""Until labels can be held out, every guess is `unsure`."""


class Guesses:
    """`labels` holds a name or None for each row of `vectors`. With under two classes there are no guesses."""

    def __init__(self, vectors: Array, labels: Sequence[str | None], bursts: Array) -> None:
        self.vectors, self.bursts = vectors, bursts
        self.labelled = np.flatnonzero([label is not None for label in labels])
        self.unlabelled = np.setdiff1d(np.arange(len(vectors)), self.labelled)
        self.classes, self.y = np.unique([label for label in labels if label is not None], return_inverse=True)
        self.pile = vectors[self.unlabelled[:: len(self.unlabelled) // PILE_SAMPLE + 1]]
        with thread_limit(1):  # its products are small, and on a busy machine their threads would wait for each other
            self.model = PileModel(vectors[self.labelled], self.y, self.pile) if len(self.classes) > 1 else None
        self.scores = np.zeros((len(vectors), 0), np.float32)
        if self.model:
            self.scores = np.concatenate(thread_map(self.model.scores, [vectors[s] for s in strips(len(vectors), 512)]))

    def held_out(self, splits: list[Split]) -> ClassScores:
        """For splits of the labelled photos, end to end."""
        pile = self.pile[:: len(self.pile) // max(FOLD_PILE, 2 * PLENTY * len(self.classes)) + 1]
        verdicts = thread_map(partial(held_out_scores, self.vectors[self.labelled], self.y, pile), splits)
        return ClassScores.joined(verdicts)

    @cached_property
    def calibration(self) -> Calibration:
        """Labels are mostly hard cases, so their accuracy says little, but a margin means the same among them."""
        rows = stratified_sample(self.y, max(FOLD_LABELS, FOLDS * len(self.classes)), 0)
        folds = make_folds(self.y[rows], self.bursts[self.labelled[rows]], FOLDS, np.random.default_rng(0))
        if sum(len(test) for _, test in folds) < ENOUGH:
            return CAUTIOUS
        enough = np.searchsorted(np.cumsum([len(test) for _, test in folds]), FOLD_LABELS) + 1
        folds = [(rows[train], rows[test[:: len(test) // FOLD_LABELS + 1]]) for train, test in folds[:enough]]
        truths = self.y[np.concatenate([test for _, test in folds])]
        return calibrate(self.held_out(folds), truths, np.ones(len(truths)), None, np.zeros(0, bool))

    def probabilities(self, rows: Array | slice) -> Array:
        return as_float32(self.calibration.probabilities(self.scores[rows]))

    @cached_property
    def table(self) -> dict[str, Array]:
        """Each row's `guess` as a number, and its `confidence`, `novelty` and `status`."""
        confidence = in_strips(lambda rows: self.probabilities(rows).max(axis=1), np.arange(len(self.scores)))
        novelty = self.calibration.novelty(
            in_strips(lambda s: ClassScores.of(s).novelty_features, self.scores), np.ones(len(confidence))
        )
        signs = (each.tolist() for each in (confidence, in_strips(margins, self.scores), novelty))
        status = np.array(list(map(self.calibration.status, *signs, strict=True)))
        return {"guess": self.scores.argmax(axis=1), "confidence": confidence, "novelty": novelty, "status": status}

    def suggest(self, count: int, among: Array) -> list[int]:
        """The rows that teach most, of those given."""
        if not len(among):
            return []
        doubts = doubt(in_strips(lambda rows: margins(self.scores[rows]), among)) if self.model else np.ones(len(among))
        drawn = candidates(doubts, count, np.random.default_rng(len(self.labelled)))
        rows, embed = among[drawn], self.model.embed if self.model else np.asarray
        with thread_limit(1):
            found = herd(
                embed(self.vectors[rows]), doubts[drawn], embed(self.vectors[self.labelled]), self.bursts[rows], count
            )
        return rows[found].tolist()
