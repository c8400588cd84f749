import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from pictures import backdrop, specimen
from PIL import Image
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_info, threadpool_limits

import fieldmark
from fieldmark import Photo, Recognizer, read_labelled
from fieldmark.classify import svm
from fieldmark.describe.backbone.describer import Backbone
from fieldmark.describe.edges.cue import TemplateCue
from fieldmark.describe.kdes import KernelDescriptors
from fieldmark.locate.windows import Windows
from fieldmark.methods import METHODS, recipe_for
from fieldmark.run.features import describe, feature_shelf
from fieldmark.run.store import Shelf


def small(recipe, backbone):
    wanted = {
        "words": 16,
        "backbone": backbone,
        "themes": 6,
        "trees": 30,
        "compounds": 40,
        "samples": 200,
        "rectangles": 8,
    }
    return {name: value for name, value in wanted.items() if name in recipe.settings()}


@pytest.mark.parametrize(
    "method",
    [pytest.param(name, marks=[] if name in ("parts", "templates", "bow") else pytest.mark.slow) for name in METHODS],
)
def test_every_method_gives_the_same_scores_through_every_door(method, cli, shapes, backbone, tmp_path):
    model = Recognizer(method, settings=small(recipe_for(method), backbone)).fit(read_labelled(shapes))
    test = read_labelled(shapes, "test")
    assert model.score(test, [photo.label for photo in test]) > 0.75
    model.save(file := tmp_path / "m")
    path, scores = test[4].path, model.predict_proba(test)[4]
    with Image.open(path) as image:
        alone = [
            fieldmark.load(file).set_params(n_jobs=1).predict_proba([one])[0]
            for one in (path, image, np.asarray(image))
        ]
    assert np.array(alone) == pytest.approx(np.tile(scores, (3, 1)), abs=1e-4)
    assert float(cli("predict", file, path).rows[0]["confidence"]) == pytest.approx(scores.max(), abs=2e-4)

    why = json.loads(cli("explain", file, path, "--json", "-o", tmp_path / "why.png").out)
    assert sum(part["contribution"] for part in why["parts"]) == pytest.approx(why["margin"], abs=1e-12)
    best, second = np.sort(scores)[:-3:-1]
    assert why["margin"] == pytest.approx(model.predictor_.calibration.temperature * np.log(best / second), rel=1e-3)
    assert len(why["parts"]) >= min(5, len(model.recipe_.locator.names()))
    assert {example["label"] for part in why["parts"] for example in part["examples"]} == {why["label"], why["rival"]}
    flat = next(model.answers([Image.new("RGB", (1, 1))]))
    assert flat.status == "unknown" and np.isfinite(flat.probabilities).all()


@pytest.mark.parametrize("method", ["bow", "pyramid-match", "llc", "vlad", "fisher", "themes"])
def test_a_photo_with_no_keypoints_shifts_no_row(method, rng, backbone):
    photos = [specimen(n % 2, rng, (128, 128)) for n in range(12)] + [Image.new("RGB", (64, 64))]
    model = Recognizer(method, settings=small(recipe_for(method), backbone) | {"sampling": "keypoints"}).fit(
        photos, [0, 1] * 6 + [0]
    )
    scores = model.predict_proba([photos[0], photos[-1], photos[1]])
    assert np.isfinite(scores).all() and scores[[0, 2]] == pytest.approx(model.predict_proba(photos[:2]), abs=1e-4)


@pytest.mark.parametrize("method", ["bow", "fisher", "pyramid-match", "themes"])
@pytest.mark.parametrize("kind", ["kdes", "tokens"])
def test_any_descriptor_serves_any_encoding(method, kind, shapes, backbone):
    recipe = recipe_for(method)
    recipe.describers = [
        KernelDescriptors(kinds=["colour"]) if kind == "kdes" else Backbone(backbone=str(backbone), layers=(1,))
    ]
    model = Recognizer(recipe, settings=small(recipe, backbone)).fit(read_labelled(shapes))
    assert model.estimate_["accuracy"] > 0.7


def test_scikit_learn_searches_and_pipelines(rng):
    X, y = [specimen(n % 2, rng) for n in range(12)], np.arange(12) % 2
    search = GridSearchCV(Recognizer(settings={"words": 8}), {"method": ["bow", "kdes-pyramid"]}, cv=2).fit(X, y)
    assert search.best_score_ == 1 and search.predict(X[:2]).tolist() == [0, 1]
    stages = make_pipeline(*recipe_for("pyramid").stages)
    assert GridSearchCV(stages, {"wordcounts__words": [4, 16]}, cv=2).fit(X, y).best_score_ > 0.9


def test_training_repeats_whatever_the_threads(shapes):
    one, two = (Recognizer("pyramid", settings={"words": 16}, n_jobs=n).fit(read_labelled(shapes)) for n in (1, 2))
    test = read_labelled(shapes, "test")
    assert one.predict_proba(test) == pytest.approx(two.predict_proba(test), abs=1e-3)


@pytest.mark.parametrize("method", ["kdes-pyramid", "parts"])
@pytest.mark.slow
def test_long_pictures_that_differ_at_one_end_separate(method, backbone, rng):
    def strip(kind):
        pixels = backdrop(np.random.default_rng(0), (120, 640))
        pixels[-70:] = specimen(kind, rng, (120, 70))
        return pixels

    model = Recognizer(method, settings=small(recipe_for(method), backbone)).fit(
        [strip(n % 2) for n in range(16)], np.arange(16) % 2
    )
    assert model.score([strip(n % 2) for n in range(10)], np.arange(10) % 2) >= 0.9


def test_a_dot_in_a_corner_maps_back_to_that_corner_of_the_original(rng):
    def dotted(colour):
        pixels = backdrop(np.random.default_rng(0), (900, 600)) + rng.integers(0, 9, (600, 900, 1), np.uint8)
        pixels[520:580, 820:880] = colour
        return Photo(pixels, (300, 200, 600, 400))

    model = Recognizer("kdes-pyramid", settings={"words": 32, "levels": (4,)})
    model.fit([dotted(c) for c in [(255, 0, 0), (0, 0, 255)] * 3], [0, 1] * 3)
    assert model.explain(dotted((255, 0, 0))).parts[0].box == (750, 500, 150, 100)


def test_versus_names_the_rival_and_a_photo_is_never_drawn_over(cli, model, shapes, tmp_path):
    photo = shutil.copy(shapes / "test/a/0.png", tmp_path)
    assert [json.loads(cli("explain", model, photo, "--json", "--versus", c).out)["rival"] for c in "bc"] == ["b", "c"]
    assert cli("explain", model, photo, "--versus", "z").refused("no class")
    assert cli("explain", model, photo, "--versus", "a").refused("itself")
    assert cli("explain", model, photo, "-o", photo).refused("will not be replaced")
    assert [cli("explain", model, photo, "-o", tmp_path / "why.png").status for _ in range(2)] == [0, 0]


def test_a_class_never_seen_is_unknown(model, rng):
    recognizer = fieldmark.load(model)
    known, new = ([a.status for a in recognizer.answers([specimen(kind, rng) for _ in range(20)])] for kind in (0, 4))
    assert known.count("ok") >= 14 and known.count("unknown") <= 2 and new.count("unknown") >= 17


def test_the_cache_serves_only_the_same_content_and_settings(rng, tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDMARK_CACHE", str(tmp_path / "cache"))
    computed, original = [], TemplateCue.channels
    monkeypatch.setattr(TemplateCue, "channels", lambda self, picture: computed.append(1) or original(self, picture))

    def cue(path, box=None, **settings):
        return describe([TemplateCue(**settings)], Photo(path, box), feature_shelf())[1].channels["cue"].vectors

    specimen(0, rng).save(path := tmp_path / "a.bmp")
    first, stamp = cue(path), path.stat()
    assert np.array_equal(cue(shutil.copy(path, tmp_path / "renamed.bmp")), first) and len(computed) == 1
    assert not np.array_equal(cue(path, cue="edges"), first) and not np.array_equal(cue(path, (9, 0, 70, 64)), first)
    for entry in (tmp_path / "cache").glob("*/*"):
        entry.write_bytes(entry.read_bytes()[:200])
    assert np.array_equal(cue(path), first)
    specimen(1, rng).save(path)
    os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert not np.array_equal(cue(path), first)


def test_the_cache_keeps_to_its_size_and_to_its_own_files(tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDMARK_CACHE", str(tmp_path))
    (mine := tmp_path / "shelf/00/mine.npz").parent.mkdir(parents=True)
    mine.write_bytes(bytes(99_999))
    shelf = Shelf("shelf", 10_000, folders=1)
    for n in range(50):
        shelf.put(n, {"x": np.zeros(200)})
    assert sum(path.stat().st_size for path in mine.parent.glob("*.features")) <= 10_000
    assert shelf.get(49) and mine.exists()


@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
def test_predict_returns_the_values_of_y(shape, rng):
    X, y = [specimen(n % 2, rng) for n in range(8)], np.array(["finch ", "Me\u0301sange"] * 4)
    model = Recognizer("kdes-pyramid", settings={"words": 8}).fit(X, y.reshape(shape))
    assert model.predict(X).tolist() == y.tolist() and model.score(X, y.reshape(shape)) == 1


def test_overlapping_runs_leave_the_threads_as_they_were(model, shapes):
    recognizer, photos = fieldmark.load(model), read_labelled(shapes)
    with threadpool_limits(2):
        one, other = recognizer.answers(photos * 4), recognizer.answers(photos * 4)
        next(one), next(other), list(one), list(other)
        assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} == {2}


def test_the_seed_reaches_the_tuning_and_the_landmarks(rng, monkeypatch):
    X, y = rng.random((45, 4, 12), np.float32), np.arange(45) % 3
    monkeypatch.setattr(svm, "EXACT", 20)
    monkeypatch.setattr(svm, "LANDMARKS", 9)
    for method in ("parts", "fisher"):
        one, same, other = (recipe_for(method).classifier.set_params(seed=n).fit(X, y).weights_ for n in (1, 1, 2))
        assert np.array_equal(one, same) and not np.array_equal(one, other)


def test_settings_of_one_name_and_two_meanings_stay_apart(shapes, tmp_path):
    recipe = replace(recipe_for("pyramid"), locator=Windows(sizes=(2,), counts=(4,)))
    Recognizer(recipe, settings={"words": 8, "localpatches__sizes": "12"}).fit(read_labelled(shapes)).save(
        tmp_path / "m"
    )
    settings = fieldmark.load(tmp_path / "m").fit(read_labelled(shapes)).recipe_.settings()
    assert (settings["localpatches__sizes"], settings["windows__sizes"]) == ([12], [2])
    with pytest.raises(fieldmark.InputError, match="windows__sizes"):
        Recognizer(recipe, settings={"sizes": "12"}).fit(read_labelled(shapes))


def test_a_search_can_vary_one_setting(rng):
    X, y = [specimen(n % 2, rng) for n in range(8)], np.arange(8) % 2
    search = GridSearchCV(Recognizer("pyramid", settings={"levels": (1,)}), {"settings__words": [5, 6]}, cv=2).fit(X, y)
    assert search.best_estimator_.settings == {"levels": (1,), "words": search.best_params_["settings__words"]}
