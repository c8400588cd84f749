"""Training a model that finds objects, and its answers."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from fieldmark import InputError, Photo, Recognizer, load, read_labelled
from fieldmark.demo.trays import KINDS, draw_tray
from fieldmark.find.boxes import centres
from fieldmark.find.metrics import match
from fieldmark.model.finding import as_corners
from fieldmark.run import open_photos


@pytest.fixture(scope="module")
def finder(seed_finder):
    return load(seed_finder)


def matches(answers, boxes):
    found = as_corners(answer.box for answer in answers)
    return match(found, np.array([answer.found for answer in answers]), as_corners(boxes))


def test_each_object_gets_an_answer_in_reading_order(finder, trays):
    marks = [mark for mark in read_labelled(trays / "test.csv") if mark.name.endswith("01.jpg")]
    given = Photo(marks[0].source, group="north")
    (answers,) = finder.answers_by_photo([given])
    rows = matches(answers, [mark.box for mark in marks])
    assert finder.finds_ and finder.find and sorted(rows) == list(range(len(marks)))
    assert np.mean([answer.label == marks[row].label for answer, row in zip(answers, rows, strict=True)]) > 0.8
    assert [answer.box for answer in answers] == sorted((a.box for a in answers), key=lambda box: (box[1], box[0]))
    for answer in answers:
        assert answer.photo == replace(given, box=answer.box) and all(type(side) is int for side in answer.box)
        assert 0 < answer.found <= 1 and answer.facts.size == (300, 240) and answer.facts.hash


def test_a_found_object_is_named_and_explained_as_its_box_is(finder, trays):
    found = list(finder.answers([trays / "test/02.jpg"]))
    given = list(finder.answers([answer.photo for answer in found]))
    for one, other in zip(found, given, strict=True):
        assert (one.box, one.status, one.novelty, one.file_hash) == (
            other.box,
            other.status,
            other.novelty,
            other.file_hash,
        )
        assert one.probabilities.tolist() == other.probabilities.tolist() and math.isnan(other.found)
    assert finder.explain(found[0].photo).label == found[0].label
    with pytest.raises(InputError, match="give boxes, such as predict finds"):
        finder.explain(trays / "test/02.jpg")


@pytest.mark.parametrize("jobs", [1, 3])
def test_every_photo_has_its_own_list(finder, trays, tmp_path, rng, jobs):
    draw_tray(rng, (240, 180), filled=0)[0].save(tmp_path / "bare.png")
    (tmp_path / "broken.jpg").write_bytes(b"no picture")
    tray = trays / "test/03.jpg"
    photos = [tmp_path / "bare.png", tray, tmp_path / "broken.jpg", Photo(tray, (5, 5, 40, 40)), Image.open(tray)]
    bare, full, broken, boxed, in_memory = finder.set_params(n_jobs=jobs).answers_by_photo(photos)
    assert [(a.status, a.box, a.facts.size) for a in bare] == [("empty", None, (240, 180))] and bare[0].facts.hash
    assert [answer.status for answer in broken] == ["error"] and [a.box for a in boxed] == [(5, 5, 40, 40)]
    assert len(full) > 5 and [(a.box, a.label) for a in full] == [(a.box, a.label) for a in in_memory]


def test_a_picture_is_decoded_once(finder, trays, monkeypatch):
    decoded, decode_whole = [], open_photos.decode_whole
    monkeypatch.setattr(open_photos, "decode_whole", lambda *given: decoded.append(given) or decode_whole(*given))
    assert len(list(finder.answers([trays / "test/01.jpg"]))) > 5 and len(decoded) == 1


def test_a_cluster_gives_the_same_answers(seed_finder, finder, trays, monkeypatch):
    from distributed import Client

    monkeypatch.chdir(trays)
    photos = ["test/01.jpg", "gone.jpg", "test/02.jpg"]
    with Client(
        processes=False, n_workers=1, threads_per_worker=2, dashboard_address=None, protocol="inproc://"
    ) as client:
        shared = list(load(seed_finder).set_params(cluster=client).answers(photos))
    assert [(a.photo, a.status, a.label) for a in shared] == [
        (a.photo, a.status, a.label) for a in finder.answers(photos)
    ]


def test_predict_gives_one_label_for_each_box_or_refuses(finder, trays):
    marks = read_labelled(trays / "test.csv")[:4]
    assert finder.predict_proba(marks).shape == (4, 2)
    with pytest.raises(InputError, match="answers_by_photo"):
        finder.predict([*marks, trays / "test/01.jpg"])


def test_any_other_model_has_one_answer_a_photo(model, shapes):
    plain, photos = load(model), sorted(shapes.glob("test/a/*"))
    assert not plain.finds_
    assert [[(a.photo.source, math.isnan(a.found)) for a in own] for own in plain.answers_by_photo(photos)] == [
        [(photo, True)] for photo in photos
    ]


def test_info_says_that_it_finds_and_how_well(cli, seed_finder):
    facts = json.loads(cli("info", seed_finder, "--json").out)
    finding = facts["estimated_finding"]
    assert facts["finds"] and facts["classes"] == list(KINDS) and finding["photos"] == 6
    assert (
        finding["recall_interval"][0] <= finding["recall"] <= finding["recall_interval"][1] and finding["recall"] > 0.9
    )
    assert finding["recall_interval"][0] < 0.98 and finding["count_error_interval"][1] > 0.02  # of under 100 objects
    assert all(words in cli("info", seed_finder).out for words in ("finds the objects", "Recall", "Precision", "count"))


def point_rows(marks):
    """In two groups, so that there are only two heads to train."""
    middles = centres(as_corners(mark.box for mark in marks))
    return [f"{mark.name},{x},{y},{int(mark.path.stem) % 2}" for mark, (x, y) in zip(marks, middles, strict=True)]


@pytest.mark.slow
def test_points_of_one_class_are_enough(cli, trays, quick_finding, tmp_path, rng):
    draw_tray(rng, (300, 240), filled=0)[0].save(tmp_path / "bare.png")
    marks = read_labelled(trays / "train.csv")
    rows = point_rows(marks[1:])
    (tmp_path / "points.csv").write_text("\n".join(["path,x,y,group", *rows, "bare.png,,,0"]))
    trained = cli("train", tmp_path / "points.csv", "-o", tmp_path / "m.fieldmark", *quick_finding)
    assert f"{len(rows)} objects of 1 class in 7 photos" in trained.out and "95% interval" in trained.out
    assert "Taken to hold no object" in trained.err and "bare.png" in trained.err
    assert f"1 likely object with no mark, the surest in {marks[0].name}" in trained.err

    model, (picture, seeds) = load(tmp_path / "m.fieldmark"), draw_tray(rng, (420, 300))
    answers = list(model.answers([picture]))
    assert model.classes_.tolist() == ["object"] and abs(len(answers) - len(seeds)) <= 1
    assert {(answer.label, answer.confidence) for answer in answers} == {("object", 1)}
    assert np.mean([answer.status == "ok" for answer in answers]) > 0.7
    assert next(model.answers([Photo(tmp_path / "bare.png", (50, 50, 40, 40))])).status == "unknown"
    explanation = model.explain(answers[0].photo)
    assert (explanation.label, explanation.rival) == ("object", "background") and explanation.margin > 0
    assert cli("guide", tmp_path / "m.fieldmark").refused("has only one, object")
    assert "Naming" not in (tested := cli("evaluate", tmp_path / "m.fieldmark", trays / "test.csv")).out
    assert tested.status == 0 and "Recall" in tested.out


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--no-boxes"], "--no-boxes is for whole photos"),
        (["--class-level", "2"], "--class-level is for whole photos"),
        (["--method", "bow"], "Only the method parts"),
        (["--unlabelled", "."], "leave out --unlabelled"),
        (["--set", "effort=much"], "effort must be a number"),
    ],
)
def test_options_that_do_not_go_with_finding(cli, trays, quick_finding, tmp_path, monkeypatch, options, words):
    monkeypatch.chdir(trays)
    assert cli("train", "train.csv", "-o", tmp_path / "m", *quick_finding, *options).refused(words)


def test_photos_with_no_marks_cannot_teach_finding(cli, shapes, quick_finding, backbone, tmp_path):
    assert cli("train", shapes, "-o", tmp_path / "m", *quick_finding).refused("no marked objects")
    with pytest.raises(InputError, match="1 marked object in 1 photo"):
        few = [Photo(next(shapes.glob("train/a/*")), (5, 5, 30, 30))]
        Recognizer(find=True, settings={"backbone": backbone}).fit(few)
