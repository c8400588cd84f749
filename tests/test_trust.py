"""What `ok`, `unknown` and the estimates promise, on generated vectors."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import specimen, write_classes
from PIL import ImageFilter
from scipy.stats import binom

import fieldmark
from fieldmark.classify.base import ClassScores
from fieldmark.classify.parts.classifier import PartKernels
from fieldmark.core.arrays import unit
from fieldmark.labelling.guesses import Guesses
from fieldmark.model.calibration import UNKNOWN
from fieldmark.trust import thresholds
from fieldmark.trust.calibration import calibrate
from fieldmark.trust.validation import fit_and_validate


def look_alikes(rng, classes, each, fading=1.0):
    """A model of close classes, and the scores, truths and statuses of 600 new photos."""
    centres = (0.35 if classes == 2 else 0.5) * rng.normal(size=(classes, 2, 40))

    def photos(count, signal):
        y = np.arange(count) % classes
        return (3 + signal * centres[y] + rng.normal(size=(count, 2, 40))).astype(np.float32), y

    (X, y), (new, truths), model = photos(classes * each, 1), photos(600, fading), PartKernels()
    remoteness = [np.square(rows - X.mean(axis=0)).sum(axis=(1, 2)) for rows in (X, new)]
    found = fit_and_validate(model, X, y, np.arange(len(y)), remoteness[0], 0)
    scores, rules = (verdict := model.class_scores(new)).scores, found.calibration
    signs = (
        rules.probabilities(scores).max(axis=1),
        rules.clearance(scores, verdict.novelty_features),
        rules.novelty(verdict.novelty_features, remoteness[1]),
    )
    return found, scores, scores.argmax(axis=1) == truths, np.array(list(map(rules.status, *signs, strict=True)))


def pooled(rng, classes, each):
    """Whether each answer is right, and its status. Models of two classes differ widely, so it takes more of them."""
    models = [look_alikes(rng, classes, each)[2:] for _ in range(120 // classes)]
    return (np.concatenate(column) for column in zip(*models, strict=True))


@pytest.mark.parametrize(("classes", "each", "least_ok"), [(2, 5, 0.05), (12, 5, 0.12)])
def test_ok_holds_on_small_sets_and_known_photos_are_seldom_unknown(classes, each, least_ok, rng):
    right, statuses = pooled(rng, classes, each)
    ok = statuses == "ok"
    assert ok.mean() >= least_ok and right[ok].mean() >= 0.95 and np.mean(statuses == "unknown") <= 0.1


def test_two_photos_a_class_leave_look_alikes_unsure(rng):
    _, statuses = pooled(rng, 2, 2)
    assert np.mean(statuses == "ok") <= 0.02 and np.mean(statuses == "unknown") <= 0.1


@pytest.mark.parametrize(("hits", "misses"), [(20, 0), (40, 1), (60, 2), (60, 1), (960, 40), (930, 70)])
def test_the_threshold_follows_the_binomial_bound(hits, misses):
    lucky = binom.sf(hits - 1, hits + misses, thresholds.RIGHT_AT_LEAST)
    right = np.ones(hits + misses, bool)
    right[np.linspace(0, len(right) - 1, misses).astype(int)] = False
    found = thresholds.least_confidence(np.full(len(right), 0.82), right)
    assert found == 0.8 if lucky <= thresholds.DOUBT else found >= 0.9


def mostly_easy(rng, count, doubtful, right_when_doubtful):
    """Scores of two classes, of which the first always leads: clearly, or by `doubtful` in 18% of the photos."""
    is_doubtful = rng.random(count) < 0.18
    lead = np.where(is_doubtful, doubtful, 6) * rng.uniform(0.8, 1.2, count)
    right = rng.random(count) < np.where(is_doubtful, right_when_doubtful, 0.999)
    top = rng.normal(size=count)
    return ClassScores.of(np.column_stack([top, top - lead])), right


@pytest.mark.parametrize("weights", [None, (0, 0)], ids=["by confidence", "by clearance"])
def test_many_easy_answers_do_not_carry_coin_flips_to_ok(weights, rng):
    (held_out, right), (new, new_right) = (mostly_easy(rng, 3000, 1, 0.6) for _ in range(2))
    weights = weights and np.array(weights, float)
    rules = calibrate(held_out, (~right).astype(int), np.ones(3000), None, np.zeros(0, bool), weights)
    confidence = rules.probabilities(new.scores).max(axis=1)
    clearance = rules.clearance(new.scores, new.novelty_features)
    ok = np.array([rules.status(*signs, 0) == "ok" for signs in zip(confidence, clearance, strict=True)])
    assert ok.mean() > 0.75 and new_right[ok][np.argsort(confidence[ok])[:200]].mean() >= 0.8


@given(st.integers(0, 10_000), st.integers(10, 2000), st.floats(0, 8))
def test_the_held_out_answers_that_are_ok_are_no_coin_flips_however_poor_the_confidence(seed, count, boast):
    rng = np.random.default_rng(seed)
    chance = rng.beta(3, 0.4, count)
    confidence, right = 1 - (1 - chance) / (1 + boast) - 1e-6, rng.random(count) < chance
    kept = confidence >= (least := thresholds.least_confidence(confidence, right))
    weakest = [is_right for _, is_right in sorted(zip(confidence[kept], right[kept], strict=True))]
    weakest = weakest[: -(-len(weakest) // 5)]
    assert least >= 0.8 and sum(weakest) >= 0.8 * len(weakest)


def test_a_projects_guess_is_not_ok_when_it_is_a_coin_flip(rng):
    centres, y = rng.normal(size=(12, 32)), np.arange(3000) % 12
    vectors = unit(centres[y] + 1.8 * rng.normal(size=(len(y), 32))).astype(np.float32)
    guesses = Guesses(vectors, [f"{kind:02}" if n < 600 else None for n, kind in enumerate(y)], np.arange(len(y)))
    table = {name: column[600:] for name, column in guesses.table.items()}
    ok, right = table["status"] == "ok", table["guess"] == y[600:]
    assert ok.mean() > 0.5 and table["confidence"][ok].min() >= 0.8
    assert right[ok][np.argsort(table["confidence"][ok])[:100]].mean() >= 0.8


@pytest.mark.parametrize("fading", [1.0, 0.8])
def test_a_batchs_accuracy_is_told_without_its_labels(fading, rng):
    found, scores, right, _ = look_alikes(rng, 12, 40, fading)
    assert found.gauge.votes(scores).mean() == pytest.approx(right.mean(), abs=0.08)


def test_predict_judges_each_batch_and_no_answer_depends_on_it(cli, model, rng, tmp_path):
    for n in range(24):
        for folder, blur in (("plain", 0), ("blurred", 6)):
            (tmp_path / folder).mkdir(exist_ok=True)
            specimen(n % 3, rng).filter(ImageFilter.GaussianBlur(blur)).save(tmp_path / folder / f"{n}.png")
    plain, blurred = (cli("predict", model, tmp_path / folder) for folder in ("plain", "blurred"))
    likely = [int(re.search(r"about (\d+)%", each.err)[1]) for each in (plain, blurred)]
    assert likely[0] > 85 > likely[1] and "harder" in blurred.err
    together = cli("predict", model, tmp_path).rows
    assert [row["status"] for row in together] == [row["status"] for row in blurred.rows + plain.rows]
    recognizer = fieldmark.load(model)
    answers = list(recognizer.answers(fieldmark.read_unlabelled(tmp_path / "plain")))
    assert round(100 * recognizer.likely_accuracy(answers)) == likely[0] and not recognizer.likely_accuracy(answers[:5])


def test_a_thin_margin_is_never_ok_however_confident(model):
    rules = fieldmark.load(model).predictor_.calibration
    assert [rules.status(0.999, share * rules.least_margin, 0) for share in (0.9, 1.1)] == ["unsure", "ok"]


def test_train_says_what_its_estimate_assumes(cli, shapes, quick, tmp_path):
    assert "taken like these" in cli("train", shapes, "-o", tmp_path / "m", *quick).out


def test_a_class_that_is_all_in_one_group_leaves_no_estimate_but_still_answers(cli, quick, tmp_path):
    paths = write_classes(tmp_path / "photos", {"a": 14, "b": 8})
    rows = [f"{path},{path.parent.name},{'one site' if path.parent.name == 'b' else path.stem}" for path in paths]
    (tmp_path / "labels.csv").write_text("\n".join(["path,label,group", *rows]))
    assert "Estimated accuracy: none" in cli("train", tmp_path / "labels.csv", "-o", tmp_path / "m", *quick).out
    found = cli("predict", tmp_path / "m", tmp_path / "photos")
    assert [row["label"] for row in found.rows] == ["a"] * 14 + ["b"] * 8 and "best guesses" not in found.err
    assert [row["status"] for row in found.rows].count("unknown") <= 1


def test_cells_that_are_nearly_all_of_one_uniform_class_are_seldom_unknown(rng):
    """With fewer cells than axes, a cell lies further within the axes the more cells there were to train on."""
    centres, looks = 0.5 * rng.normal(size=(2, 2, 300)), rng.normal(size=(3, 2, 300)) / np.sqrt(3)

    def cells(count):
        y = (np.arange(count) % 12 == 0).astype(int)
        variation = 3 * np.tensordot(rng.normal(size=(count, 3)), looks, 1) + rng.normal(size=(count, 2, 300))
        return (3 + centres[y] + variation).astype(np.float32), y

    (X, y), (new, _), model = cells(120), cells(300), PartKernels()
    rules = fit_and_validate(model, X, y, np.arange(120) // 12, np.ones(120), 0).calibration
    for known in (X, new):
        novelty = rules.novelty(model.class_scores(known).novelty_features, np.ones(len(known)))
        assert np.mean(novelty > UNKNOWN) <= 0.08
