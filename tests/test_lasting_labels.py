"""In a project, a decision stays with its picture and object, whatever happens to the files."""

import json
import shutil
from pathlib import Path

import pytest
from pictures import detections, retag, rotate, shoot, specimen
from PIL import Image

import fieldmark
from fieldmark import Photo, Project

NAMES = [f"{n}.jpg" for n in range(8)]
LABELS = dict(zip(NAMES[:4], "abab", strict=True))
LEFT, RIGHT = (4, 8, 30, 40), (44, 10, 32, 36)


@pytest.fixture
def card(rng):
    def fill(folder):
        for n, name in enumerate(NAMES):
            shoot(Path(folder, name), specimen(n % 2, rng))
        return Path(folder)

    return fill


@pytest.fixture
def project(card, backbone, tmp_path, monkeypatch):
    """Opens a project of the eight photos in card/, of which four have labels."""
    monkeypatch.chdir(tmp_path)
    with Project("p.db", backbone=backbone) as new:
        new.add(card("card"))
        for name, label in LABELS.items():
            new.label(f"card/{name}", label)
        new.answers()
    return lambda path="p.db": Project(path)


def checked(project):
    return {answer.photo.path.name: answer.label for answer in project.answers() if answer.status == "checked"}


def total(project, field="count"):
    return sum(row[field] for row in project.counts().values())


def counted(cli, path="p.db"):
    return json.loads(cli("counts", path, "--json").out)


def test_labels_outlast_keywords_and_a_corrected_clock(project):
    for n, name in enumerate(NAMES):
        retag(Path("card", name), taken=f"2024:05:01 1{n}:00:00")
    assert len(fieldmark.read_labelled("p.db")) == 4
    with project() as again:
        assert checked(again) == LABELS and total(again) == 8
        assert fieldmark.rows(again.answers())[1]["taken"] == "2024-05-01T11:00:00"


@pytest.mark.parametrize("turn", [rotate, lambda path: retag(path, orientation=6)], ids=["pixels", "tag"])
def test_a_turned_photo_keeps_its_labels_and_its_boxes_turn_with_it(project, turn):
    with project() as before:
        before.add(detections(Path("md.json"), {"card/7.jpg": [LEFT, RIGHT]}))
        before.label(Photo("card/7.jpg", LEFT), "left")
        objects = total(before)
    turn(Path("card/0.jpg")), turn(Path("card/7.jpg"))
    with project() as after:
        assert checked(after) == LABELS | {"7.jpg": "left"} and total(after) == objects
    assert [photo.box for photo in fieldmark.read_labelled("p.db") if photo.box] == [(16, 4, 40, 30)]


def test_a_frame_that_differs_by_one_small_animal_is_another_picture(project):
    with Image.open("card/0.jpg") as image:
        image.paste((0, 0, 0), (5, 5, 7, 7))
        image.save("card/0.jpg", quality=95)
    with project() as again:
        here = [answer for answer in again.answers() if answer.photo.path.name == "0.jpg"]
        assert [(answer.status == "checked", "missing" in answer.message) for answer in here] == [(1, 1), (0, 0)]


def test_a_detectors_second_run_finds_the_same_objects_and_drops_only_unlabelled_ones(project):
    def boxes(name):
        return [(a.box, a.status == "checked" and a.label) for a in opened.answers() if a.photo.path.name == name]

    with project() as opened:
        opened.add(detections(Path("md.json"), {f"card/{n}.jpg": [LEFT, RIGHT] for n in (5, 6, 7)}))
        opened.label(Photo("card/5.jpg", LEFT), "badger"), opened.label(Photo("card/6.jpg", LEFT), "badger")
        shifted = (5, 10, 30, 39)
        opened.add(detections(Path("md.json"), {"card/5.jpg": [RIGHT, shifted], "card/6.jpg": [], "card/7.jpg": []}))
        assert boxes("5.jpg") == [(shifted, "badger"), (RIGHT, False)] and boxes("6.jpg") == [(LEFT, "badger")]
        assert [answer.status for answer in opened.answers() if answer.photo.path.name == "7.jpg"] == ["empty"]


def test_a_card_that_is_unplugged_before_it_is_read_waits(project, card):
    with project() as opened:
        card("other")
        opened.add(detections(Path("md.json"), {f"other/{name}": [LEFT] * (name > "3") for name in NAMES}))
    Path("other").rename("drawer")
    with project() as opened:
        assert ["missing" in answer.message for answer in opened.answers()] == [False] * 8 + [True] * 8
    Path("drawer").rename("other")
    with project() as opened:
        assert [answer.status == "empty" for answer in opened.answers()[8:]] == [True] * 3 + [False] * 5
        assert total(opened) == 13 and not opened.missing()


@pytest.mark.parametrize("place", [".", "next year"], ids=["at the same path", "beside a copy of the project"])
def test_a_second_card_of_the_same_names_takes_no_label_and_loses_none(project, card, cli, place):
    path = Path(place, "p.db")
    shutil.move("card", "drawer")
    card(Path(place, "card"))
    if not path.exists():
        shutil.copy("p.db", path)
    lines = counted(cli, path)
    assert [sum(line[field] for line in lines) for field in ("checked", "objects", "missing")] == [4, 16, 8]
    with project(path) as opened:
        assert all("missing" in answer.message for answer in opened.answers() if answer.status == "checked")
        assert total(opened) == 16 and total(opened, "checked") == 4
        opened.add("drawer")
        assert checked(opened) == LABELS and total(opened) == 16 and not opened.missing()


def test_a_label_goes_to_the_photo_that_was_suggested_and_not_to_its_successor(project, rng):
    with project() as opened:
        (photo,) = opened.suggest(1)
        shoot(photo.path, specimen(2, rng))
        opened.label(photo, "seen")
        assert ["missing" in answer.message for answer in opened.answers() if answer.status == "checked"].count(1) == 1
    assert "seen" not in {photo.label for photo in fieldmark.read_labelled("p.db")}


def test_a_card_that_is_copied_twice_counts_once(project, cli):
    with project() as opened:
        opened.add(shutil.copytree("card", "again"))
        assert total(opened) == 8
    lines = counted(cli)
    assert [sum(line[field] for line in lines) for field in ("photos", "bursts", "checked")] == [8, 8, 4]
    assert cli("export", "p.db", "-o", "a.csv").status == 0 and counted(cli, "a.csv") == lines


def test_deleted_photos_are_said_to_be_missing_until_they_are_forgotten(project, cli):
    shutil.copy("card/0.jpg", "kept.jpg")
    for name in ("0.jpg", "6.jpg", "7.jpg"):
        Path("card", name).unlink()
    assert "3 photos are missing" in cli("counts", "p.db").err and sum(line["missing"] for line in counted(cli)) == 3
    with project() as opened:
        assert [path.name for path in opened.missing()] == ["0.jpg", "6.jpg", "7.jpg"] and total(opened) == 8
        assert opened.forget_missing() == 3 and total(opened) == 5 and total(opened, "checked") == 3
        opened.add("kept.jpg")
        assert checked(opened)["kept.jpg"] == "a"


def test_a_decision_has_its_author(project):
    with Project("p.db", author="second") as opened:
        opened.label("card/0.jpg", "b")
        first, second = (decision["author"] for decision in opened.history("card/0.jpg"))
    assert second == "second" != first


def test_export_sets_earlier_answers_aside_and_leaves_any_other_file(project, cli):
    Path("notes.csv").write_text("mine")
    assert cli("export", "p.db", "-o", "notes.csv").refused("no answers") and Path("notes.csv").read_text() == "mine"
    for name in ("a.csv", "a.jsonl", "a.json", "a.csv"):
        assert "8 answers" in cli("export", "p.db", "-o", name).out
    assert len(fieldmark.read_labelled("a.csv")) == 4 and len(json.loads(Path("a.json").read_text())["images"]) == 8
    before = Path("a.csv").read_bytes()
    with project() as opened:
        opened.undo()
    assert not Path("a.old1.csv").exists() and cli("export", "p.db", "-o", "a.csv").status == 0
    assert Path("a.old1.csv").read_bytes() == before and len(fieldmark.read_labelled("a.csv")) == 3
