"""A pile's accuracy and class counts, from a random sample of the photos that had no label.

The sample's labels train the model like any others, so each is judged by a model that did not see it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaincinv

from fieldmark.core.arrays import strips
from fieldmark.core.types import Array
from fieldmark.labelling.guesses import Guesses

FOLDS = 10
"""So that each fold's model lacks few of the labels that the real one has."""
ONE_WAY = 0.2
"""Mistakes into and out of a class partly cancel. The net error of its count is typically this share of them all."""
ONE_WAY_AT_WORST = 0.8
"""What the intervals allow for."""
UNSEEN = 3.0
"""The intervals also allow for this many mistakes that the sample happened to miss, shared among the classes."""


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    """The ends of a 95% interval."""


def whole_numbers(values: Array, total: int) -> list[int]:
    """Values that add up to `total`, rounded so that they still do: the largest remainders are rounded up."""
    rounded = np.floor(values).astype(int)
    rounded[np.argsort(rounded - values, kind="stable")[: total - rounded.sum()]] += 1
    return rounded.tolist()


class Audit:
    """`rows` are the sample's in `guesses`. One that has no label was skipped, and counts as a wrong guess."""

    def __init__(self, guesses: Guesses, rows: Array) -> None:
        self.guesses, self.rows, self.size = guesses, rows, len(rows)
        sampled, everyone = np.flatnonzero(np.isin(guesses.labelled, rows)), np.arange(len(guesses.labelled))
        splits = [(np.setdiff1d(everyone, test), test) for k in range(FOLDS) if len(test := sampled[k::FOLDS])]
        splits = [(train, test) for train, test in splits if len(set(guesses.y[train])) > 1]
        tested = np.concatenate([sampled[:0], *(test for _, test in splits)])
        self.tested, self.truths = guesses.labelled[tested], guesses.y[tested]
        self.answers = guesses.held_out(splits).scores.argmax(axis=1) if splits else self.truths
        self.hits = int(np.sum(self.truths == self.answers))

    def accuracy(self) -> Estimate:
        """Of the whole pile, in which a checked photo is right."""
        checked, rest = len(self.guesses.labelled), len(self.guesses.unlabelled)
        # The rest is itself a sample, which widens the interval as if the audit were smaller.
        share, n = self.hits / self.size, self.size * max(rest, 1) / (self.size + rest)
        hits, misses = share * n, (1 - share) * n  # Clopper and Pearson's interval
        low, high = (
            betaincinv(hits, misses + 1, 0.025) if hits else 0,
            betaincinv(hits + 1, misses, 0.975) if misses else 1,
        )
        return Estimate(*(float(checked + rest * each) / (checked + rest) for each in (share, low, high)))

    def _doubts(self, rest: Array) -> Array:
        """The mistakes into and out of each class that the model itself expects among these rows."""
        guesses, classes = self.guesses, len(self.guesses.classes)
        guessed = guesses.table["guess"][rest]
        out_of = np.bincount(guessed, 1 - guesses.table["confidence"][rest], classes)
        likely = sum(guesses.probabilities(rest[strip]).sum(axis=0) for strip in strips(len(rest)))
        return (2 * out_of + likely - np.bincount(guessed, minlength=classes)).clip(1e-9)

    @cached_property
    def _all_doubts(self) -> float:
        return float(self._doubts(self.guesses.unlabelled).sum())

    def counts(self, labels_since: int = 0, part: Array | None = None) -> list[Estimate]:
        """For each class, of the photos that have no label; with a `part` of the pile, of those among its rows.

        A station can have mistakes of its own, so a part is corrected only by the sample's photos in it.

        The sample's net mistakes, scaled up, would correct the counted guesses without bias, but one mistake would then
        move a count by more than all that it stands for. So the correction is shrunk, as the posterior mean under a
        Gaussian prior on the net error; the more mistakes a class has in the sample, the less.

        The `labels_since` the audit may all be of easy photos, which would leave every mistake among the rest. So the
        intervals scale the sample up to those photos too.
        """
        guesses, whole, classes = self.guesses, self.guesses.unlabelled, len(self.guesses.classes)
        rest, wrong = whole, self.truths != self.answers
        if part is not None:
            rest, wrong = np.setdiff1d(part, guesses.labelled), wrong & np.isin(self.tested, part)
        counted, scale = np.bincount(guesses.table["guess"][rest], minlength=classes), len(whole) / self.size
        gains, losses = (np.bincount(each[wrong], minlength=classes) for each in (self.truths, self.answers))
        # The model's own doubts say where mistakes are likely, and the sample how many there are.
        expected = self._doubts(rest) / self._all_doubts * 2 * (self.size - self.hits + 1)
        mistakes = (gains + losses + expected) / 2

        def posterior(one_way: float, mistakes: Array, scale: float) -> tuple[Array, Array]:
            trust = one_way**2 * mistakes / (one_way**2 * mistakes + 1)
            return counted + scale * trust * (gains - losses), scale * np.sqrt(trust * mistakes + mistakes / scale)

        value = posterior(ONE_WAY, mistakes, scale)[0].clip(0)
        value *= len(rest) / max(value.sum(), 1e-9)
        widest_scale = (len(whole) + labels_since) / self.size
        centre, deviation = posterior(ONE_WAY_AT_WORST, mistakes + UNSEEN / classes, widest_scale)
        low, high = np.minimum(centre - 1.96 * deviation, value), np.maximum(centre + 1.96 * deviation, value)
        return list(
            map(Estimate, value.tolist(), *(end.clip(0, len(rest)).tolist() for end in (low, high)), strict=True)
        )
