"""Choosing, guessing and auditing, on generated vectors."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldmark.classify.parts.classifier import PartKernels
from fieldmark.core.arrays import unit
from fieldmark.labelling.choosing import REACH, herd
from fieldmark.labelling.estimates import Audit
from fieldmark.labelling.guesses import Guesses
from fieldmark.training.pile_model import PileModel
from fieldmark.training.unlabelled import WithPile
from fieldmark.trust.validation import fit_and_validate


def clumps(rng, sizes, noise):
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return unit(rng.normal(size=(len(sizes), 32))[y] + noise * rng.normal(size=(len(y), 32))).astype(np.float32), y


def guessed(vectors, y, rows):
    labels = np.full(len(y), None)
    labels[rows] = y[rows].astype(str)
    return Guesses(vectors, labels, np.arange(len(y)))


@given(st.integers(0, 10_000), st.integers(0, 3))
def test_herding_adds_the_most_cover_at_each_step(seed, known):
    rng = np.random.default_rng(seed)
    (vectors, labelled), doubts = (
        (unit(rng.normal(size=(n, 4))).astype(np.float32) for n in (25, known)),
        rng.random(25),
    )

    def cover(rows):
        return doubts @ np.exp(REACH * (vectors @ np.vstack([labelled, vectors[rows]]).T - 1)).max(axis=1)

    expected = []
    for _ in range(5):
        expected.append(max(set(range(25)) - set(expected), key=lambda row: cover([*expected, row])))
    assert herd(vectors, doubts, labelled, np.arange(25), 5) == expected


def test_one_photo_of_a_burst_is_offered_before_any_second(rng):
    vectors, bursts = clumps(rng, [30], 1)[0], np.arange(30) // 5
    found = herd(vectors, np.ones(30), vectors[:0], bursts, 8)
    assert len(set(bursts[found[:6]])) == 6 and len(set(found)) == 8


def test_a_clump_that_fits_no_class_is_offered(rng):
    vectors, y = clumps(rng, [600, 300, 90, 5], 0.7)
    guesses = guessed(vectors, y, np.flatnonzero(y < 3)[:40])
    assert 3 in y[guesses.suggest(10, guesses.unlabelled)]


def test_a_plentiful_pile_helps_and_a_small_one_is_left_alone(rng):
    vectors, y = clumps(rng, [200] * 5, 2)
    few = np.concatenate([np.flatnonzero(y == c)[:2] for c in range(5)])
    alone, small, helped = (PileModel(vectors[few], y[few], vectors[:n]).scores(vectors) for n in (0, 50, 1000))
    assert (
        np.array_equal(alone, small) and np.mean(helped.argmax(axis=1) == y) > np.mean(alone.argmax(axis=1) == y) + 0.05
    )


def test_guesses_do_not_flatter_labels_that_mean_nothing(rng):
    X, y = rng.normal(size=(260, 2, 60)).astype(np.float32), np.arange(60) % 3
    found = fit_and_validate(WithPile(PartKernels(), X[60:], 0), X[:60], y, np.arange(60), np.ones(60), 0)
    assert len(found.rows) == 60 and np.mean(found.guesses == y[found.rows]) < 0.5


def test_an_audits_intervals_cover_the_truth(rng):
    (vectors, y), hits = clumps(rng, [300, 150, 40, 10], 2.4), []
    taught = np.concatenate([np.flatnonzero(y == c)[:4] for c in range(4)])
    for _ in range(60):
        sample = rng.permutation(np.setdiff1d(np.arange(500), taught))[:40]
        audit = Audit(guesses := guessed(vectors, y, np.r_[taught, sample]), sample)
        rest, accuracy, counts = guesses.unlabelled, audit.accuracy(), audit.counts()
        truth = 1 - np.sum(guesses.scores[rest].argmax(axis=1) != y[rest]) / 500
        assert sum(each.value for each in counts) == pytest.approx(len(rest), abs=0.1)
        covered = [
            each.low <= n <= each.high for each, n in zip(counts, np.bincount(y[rest], minlength=4), strict=True)
        ]
        hits.append([accuracy.low <= truth <= accuracy.high, np.mean(covered)])
    assert np.mean(hits, axis=0).min() >= 0.9


def test_guesses_can_be_ok_where_the_classes_outnumber_the_labels_that_calibration_needs(rng, monkeypatch):
    monkeypatch.setattr("fieldmark.labelling.guesses.FOLD_LABELS", 60)
    vectors, y = clumps(rng, [6] * 80, 0.2)
    found = guessed(vectors, y, np.argsort(y, kind="stable").reshape(80, 6)[:, :3].ravel())
    assert np.mean(found.table["status"][found.unlabelled] == "ok") > 0.5


@pytest.mark.parametrize("easiest", [False, True])
def test_an_audits_counts_cover_the_truth_after_more_labels_of_hard_or_easy_photos(rng, easiest):
    (vectors, y), covered = clumps(rng, [300, 150, 40, 10], 2.4), []
    taught = np.concatenate([np.flatnonzero(y == c)[:4] for c in range(4)])
    for _ in range(15):
        sample = rng.permutation(np.setdiff1d(np.arange(500), taught))[:40]
        then = guessed(vectors, y, np.r_[taught, sample])
        surest = then.unlabelled[np.argsort(-then.table["confidence"][then.unlabelled])]
        later = surest[:250] if easiest else surest[-60:]
        now = guessed(vectors, y, np.r_[taught, sample, later])
        counts, truths = Audit(now, sample).counts(len(later)), np.bincount(y[now.unlabelled], minlength=4)
        covered += [each.low <= n <= each.high for each, n in zip(counts, truths, strict=True)]
    assert np.mean(covered) >= 0.95
