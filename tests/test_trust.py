"""What `ok`, `unknown` and the estimates promise, on generated vectors."""

import re

import numpy as np
import pytest
from pictures import specimen, write_classes
from PIL import ImageFilter
from scipy.stats import binom

import fieldmark
from fieldmark.classify.parts.classifier import PartKernels
from fieldmark.model.calibration import UNKNOWN
from fieldmark.trust import calibration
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


@pytest.mark.parametrize(("classes", "each"), [(2, 2), (2, 5), (12, 5)])
def test_ok_holds_on_small_sets_and_known_photos_are_seldom_unknown(classes, each, rng):
    """Models of two classes differ widely, so it takes more of them to tell."""
    models = [look_alikes(rng, classes, each)[2:] for _ in range(120 // classes)]
    right, statuses = (np.concatenate(a) for a in zip(*models, strict=True))
    assert right[statuses == "ok"].sum() >= 0.95 * (statuses == "ok").sum() and np.mean(statuses == "unknown") <= 0.1


@pytest.mark.parametrize(("hits", "misses"), [(20, 0), (40, 1), (60, 2), (60, 1), (960, 40), (930, 70)])
def test_the_threshold_follows_the_binomial_bound(hits, misses):
    lucky = binom.sf(hits - 1, hits + misses, calibration.RIGHT_AT_LEAST)
    found = calibration._unsure_below(np.tile([0.62, 0.38], (hits + misses, 1)), np.repeat([0, 1], [hits, misses]))
    assert found == 0.6 if lucky <= calibration.DOUBT else found >= 0.9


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
