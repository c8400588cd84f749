"""Landmarks, vectors on disk, and training that is taken up again."""

import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_recognizer import small

import fieldmark
from fieldmark.classify import svm
from fieldmark.classify.base import balanced
from fieldmark.classify.parts import landmarks as part_landmarks
from fieldmark.classify.parts import solving as part_kernels
from fieldmark.classify.parts.classifier import PartKernels
from fieldmark.classify.ridge import JITTER, LandmarkSums, ridge
from fieldmark.core import scratch
from fieldmark.core.arrays import strips, unit
from fieldmark.core.sampling import stratified_sample
from fieldmark.formats.sources import read_labelled
from fieldmark.methods import configured, recipe_for
from fieldmark.recognizer import Recognizer
from fieldmark.run.extractor import Extractor
from fieldmark.run.runner import Runner
from fieldmark.training import examples
from fieldmark.training.encoded_set import EncodedSet
from fieldmark.training.fitting import fit_predictor
from fieldmark.trust import validation


def gaussian(one, other):
    return np.exp(-np.square(one[:, None] - other).sum(axis=2) / 4).astype(np.float32)


@given(st.integers(0, 10_000), st.integers(5, 40))
def test_landmark_regression_follows_its_formula_whatever_the_strips(seed, strip):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(60, 5)), np.r_[0:3, rng.integers(0, 3, 57)]
    kernel, among = gaussian(x, x[:20]), gaussian(x[:20], x[:20])
    sums = LandmarkSums(among, y)
    for rows in strips(60, strip):
        sums.add(rows, kernel[rows])
    weighted, among = kernel.T * balanced(y), among + JITTER * np.eye(20)
    expected = np.linalg.solve(weighted @ kernel + 0.3 * among, weighted @ (np.eye(3)[y] - 1 / 3))
    assert sums.ridge(0.3) == pytest.approx(expected, abs=5e-3)
    assert among @ sums.class_means() == pytest.approx(kernel.T @ np.eye(3)[y] / np.bincount(y), abs=1e-4)


def test_with_every_photo_a_landmark_it_is_the_exact_solver(rng):
    x, y = rng.normal(size=(50, 5)), np.arange(50) % 3
    gram = gaussian(x, x)
    (sums := LandmarkSums(gram, y)).add(np.s_[:], gram)
    assert gram @ sums.ridge(0.1) == pytest.approx(gram @ ridge(gram, y, 0.1), abs=5e-3)


@given(st.integers(0, 10_000), st.integers(2, 30))
def test_a_landmark_of_parts_is_the_mean_of_the_closest_photos_of_its_class(seed, count):
    rng, y = np.random.default_rng(seed), np.arange(60) % 3
    z, votes = rng.standard_normal((60, 4), np.float32), rng.random(60, np.float32) + 0.1
    supports, shares = part_landmarks.pooled(z, votes, part_landmarks.gather(z, y, count, seed))
    seeds = stratified_sample(y, count, seed)
    distances = np.square(z[:, None] - z[seeds]).sum(axis=2) + 1e4 * (y[:, None] != y[seeds])
    assert len(supports) == count
    for k in range(count):
        rows = (distances.argmin(axis=1) == k) & (y == y[seeds[k]])
        assert supports[k] == pytest.approx(np.average(z[rows], 0, votes[rows]), abs=1e-5)
        assert shares[k] == pytest.approx(votes[rows].mean(), rel=1e-5)


def test_a_rare_class_gets_landmarks():
    y = np.repeat([0, 1, 2], [500, 2, 30])
    assert np.bincount(y[stratified_sample(y, 42, 0)]).tolist() == [20, 2, 20]


@pytest.mark.parametrize(
    "method", ["parts", "parts-classic", "kdes-pyramid", "bow", "pyramid-match", "mkl", "portmanteau"]
)
@pytest.mark.slow
def test_past_the_limits_a_model_is_bounded_and_its_explanations_add_up(
    method, shapes, backbone, tmp_path, monkeypatch
):
    for module in (svm, part_kernels):
        monkeypatch.setattr(module, "EXACT", 15)
        monkeypatch.setattr(module, "LANDMARKS", 12)
    monkeypatch.setattr(examples, "MOST", 9)
    monkeypatch.setattr(scratch, "IN_MEMORY", 1000)
    Recognizer(method, settings=small(recipe_for(method), backbone), with_photos=True).fit(read_labelled(shapes)).save(
        tmp_path / "m"
    )
    model, test = fieldmark.load(tmp_path / "m"), read_labelled(shapes, "test")
    kept = [value.shape for value in vars(model.recipe_.classifier).values() if isinstance(value, np.ndarray)]
    assert not any(24 in shape[-2:] and shape[-1] == 3 for shape in kept) and len(model.predictor_.examples.labels) == 9
    assert model.score(test, [photo.label for photo in test]) > 0.75
    best, second = np.sort(model.predict_proba(test[:1])[0])[:-3:-1]
    assert model.explain(test[0]).margin == pytest.approx(
        model.predictor_.calibration.temperature * np.log(best / second), rel=1e-3
    )
    assert fieldmark.evaluate(model, read_labelled(shapes))["seen_in_training"] == 24


def test_vectors_that_do_not_fit_the_disk_are_refused():
    with pytest.raises(fieldmark.InputError, match="FIELDMARK_CACHE"):
        scratch.empty_or_memmap((10**8, 10**7), np.float32)


def test_an_interrupted_train_describes_only_what_is_left(cli, shapes, quick, tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDMARK_CACHE", str(tmp_path / "cache"))
    photos = shutil.copytree(shapes / "train", tmp_path / "photos")
    cli("train", photos, "-o", tmp_path / "whole", *quick)
    seen, original = [], Extractor.extract_one

    def counted(extractor, photo, shelf):
        if photo.label == "c" and stop:
            raise MemoryError
        seen.append(photo.label)
        return original(extractor, photo, shelf)

    monkeypatch.setattr(Extractor, "extract_one", counted)
    stop = True
    assert cli("train", photos, "-o", tmp_path / "m", *quick).refused("memory")
    (damaged := next(p for p in tmp_path.glob("cache/unfinished/*/*") if b"thumbnail" in p.read_bytes())).write_bytes(
        damaged.read_bytes()[:99]
    )
    stop, seen[:] = False, []
    assert "16 of 24" in cli("train", photos, "-o", tmp_path / "m", *quick).err
    assert sorted(seen) in ([first] + ["c"] * 8 for first in "ab") and not list(tmp_path.glob("cache/unfinished/*/*"))
    assert fieldmark.load(tmp_path / "m").fingerprint_ == fieldmark.load(tmp_path / "whole").fingerprint_


def test_an_encoded_set_grows_and_is_refitted_with_no_photo_described_twice(shapes, monkeypatch):
    photos, recipe, runner, data = (
        read_labelled(shapes),
        configured("kdes-pyramid", {"words": 8}),
        Runner(),
        EncodedSet(),
    )
    recipe.extractor.learn(photos, runner, 0)
    for more in (photos[:12], photos[12:13], photos[10:]):
        data.append(more, recipe.extractor.extract(more, runner, ""))
    assert len(data.copies) == 3 and len(set(data.groups)) == 24
    monkeypatch.setattr(Extractor, "extract_one", None)
    predictor = fit_predictor(recipe, data, runner, 0)[0]
    monkeypatch.undo()
    assert predictor.fingerprint == Recognizer("kdes-pyramid", settings={"words": 8}).fit(photos).fingerprint_


def many_classes(rng, classes=60, each=4):
    y = np.arange(classes * each) % classes
    return unit(rng.normal(size=(classes, 1, 48))[y] + 0.3 * rng.normal(size=(len(y), 1, 48))).astype(np.float32), y


@pytest.mark.parametrize("classifier", [PartKernels, svm.LinearSVM])
def test_with_more_classes_than_landmarks_none_goes_without(classifier, rng, monkeypatch):
    for module in (svm, part_kernels):
        monkeypatch.setattr(module, "EXACT", 100)
        monkeypatch.setattr(module, "LANDMARKS", 5)
    X, y = many_classes(rng)
    assert classifier().fit(X[60:], y[60:]).score(X[:60], y[:60]) == 1


def test_calibration_on_a_sample_of_the_scores_still_judges_every_photo(rng, monkeypatch):
    X, y = many_classes(rng)
    whole = validation.fit_and_validate(svm.LinearSVM(), X, y, np.arange(240), np.ones(240), 0)
    monkeypatch.setattr(validation, "MOST_SCORES", 5000)
    sampled = validation.fit_and_validate(svm.LinearSVM(), X, y, np.arange(240), np.ones(240), 0)
    assert np.array_equal(sampled.rows, whole.rows) and np.array_equal(sampled.guesses, whole.guesses)
    assert len(sampled.rows) == 240 and sampled.calibration.temperature != whole.calibration.temperature
    assert sampled.confidences == pytest.approx(whole.confidences, abs=0.15)


def test_too_many_classes_are_refused_before_any_photo_is_read(tmp_path):
    photos = [fieldmark.Photo(tmp_path / f"{n}.jpg", label=f"{n}.jpg") for n in range(10_001)]
    with fieldmark.Project(tmp_path / "p.db") as project:
        for work in (Recognizer("bow").fit, lambda photos: fieldmark.check(photos, method="bow"), project.add_labels):
            with pytest.raises(fieldmark.InputError, match="10,001 classes"):
                work(photos)
