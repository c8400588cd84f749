import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pictures import card
from PIL import Image

import fieldmark
from fieldmark.photos.decode import decode, layout
from fieldmark.photos.picture_hash import hash_of

TARGETS = [("coco", "out.json"), ("coco", "out"), ("yolo", "out")]
COLUMNS = ["path", "label", "confidence", "status", "x", "y", "width", "height", "model", "checked", "file_hash"]


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def photo(name, width=90, orientation=1):
    Path(name).parent.mkdir(exist_ok=True)
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(card(width, 60)).save(name, exif=exif)
    return name


def row(path, label="", box=("",) * 4, status="ok", checked="", confidence=0.9):
    return [path, label, confidence, status, *box, "m1", checked, hash_of(Path(path).read_bytes())]


def answers(*rows):
    with Path("answers.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([COLUMNS, *rows])
    return "answers.csv"


def read_back(source):
    return sorted((each.label, each.pixel_box(*layout(each))) for each in fieldmark.read_labelled(source))


@pytest.mark.parametrize(("form", "output"), TARGETS)
def test_checked_rows_read_back_to_the_same_boxes_and_guesses_do_not(cli, form, output):
    rows, expected = [], []
    for turn in range(1, 9):
        path = photo(f"site{turn}/1.jpg", 90 + turn, turn)
        expected.append((["007", "no", "grå: sæl"][turn % 3], (3, 5 + turn, 21, 30)))
        rows += [row(path, *expected[-1], checked="x"), row(path, "guess", (30, 9, 9, 9), confidence=1)]
    rows.append(row(path, "guess", (40, 40, 9, 9), "checked", "?"))
    done = cli("export", answers(*rows), "-o", output, "--format", form)
    assert "8 photos with 17 objects" in done.out and "8 checked" in done.out
    assert read_back(output) == sorted(expected)
    assert len(fieldmark.read_unlabelled("out/data.yaml" if form == "yolo" else next(Path().rglob("*.json")))) == 17


@pytest.mark.parametrize(("form", "output"), TARGETS)
def test_copies_are_written_once_and_what_has_gone_is_left_out(cli, form, output):
    first, copy, box = photo("a.jpg"), shutil.copy("a.jpg", "copy.jpg"), (1, 2, 30, 40)
    rows = [row(first, "fox", box), row(copy, "badger", box, checked="yes"), row(first, "", (50, 5, 9, 9), "gone")]
    rows += [row(photo("a.png", 91), status="empty"), row(photo("lost.jpg", 92), "fox", box, checked="yes")]
    rows.append(row(photo("replaced.jpg", 93), "fox", box, checked="yes"))
    Path("lost.jpg").unlink()
    Path(copy).unlink()
    photo("replaced.jpg", 200)
    done = cli("export", answers(*rows), "-o", output, "--format", form)
    assert "2 photos with 1 object" in done.out and "lost.jpg, replaced.jpg" in done.err
    assert read_back(output) == [("badger", box)]


def test_a_box_turns_with_a_photo_that_was_turned_since(cli):
    checked = row(photo("a.png"), "fox", (10, 5, 30, 20), checked="yes")
    before = np.asarray(decode(fieldmark.Photo("a.png", (10, 5, 30, 20))).image)
    photo("a.png", orientation=6)
    assert cli("export", answers(checked), "-o", "out.json", "--format", "coco").status == 0
    [after] = fieldmark.read_labelled("out.json")
    assert np.array_equal(np.rot90(decode(after).image), before)


def test_no_other_file_is_replaced(cli):
    source = answers(row(photo("a.jpg"), "fox", (1, 2, 30, 40)))
    Path("theirs.json").write_text('{"images": [], "categories": []}')
    assert cli("export", source, "-o", "theirs.json", "--format", "coco").refused("will not be replaced")
    assert cli("export", source, "-o", ".", "--format", "yolo").refused("will not be replaced")
    assert cli("export", source, "-o", "out.json", "--format", "yolo").refused("a new folder")
    assert cli("export", source, "-o", "out").refused("--format")
    assert cli("export", source, "-o", "out.json", "--format", "coco").status == 0
    Path("out.json").write_text(edited := Path("out.json").read_text().replace("fox", "vole"))
    assert cli("export", source, "-o", "out.json", "--format", "coco").status == 0
    assert Path("out.old1.json").read_text() == edited


def test_a_project_s_labels_of_whole_photos_go_to_coco_but_not_to_yolo(cli, described, pile):
    with fieldmark.Project(shutil.copy(described, "pile.db")) as project:
        for name in list(pile[1])[:8]:
            project.label(pile[0] / name, pile[1][name])
    assert "90 photos with 90 objects" in cli("export", "pile.db", "-o", "out.json", "--format", "coco").out
    assert {each.path.name: each.label for each in fieldmark.read_labelled("out.json")} == dict([*pile[1].items()][:8])
    assert cli("export", "pile.db", "-o", "out", "--format", "yolo").refused("whole photos")
    assert not Path("out").exists()


def test_answers_go_to_timelapse_with_their_corrections(cli):
    rows = [row(photo("a.jpg"), "fox", (9, 6, 45, 30)), row("a.jpg", "vole", (63, 0, 9, 6), checked="yes")]
    rows.append(row(photo("b.jpg", 91), status="empty"))
    assert cli("export", answers(*rows), "-o", "out.json").status == 0
    document = json.loads(Path("out.json").read_text())
    names, (first, second) = document["classification_categories"], document["images"]
    found = [(each["bbox"], names[key], p) for each in first["detections"] for key, p in each["classifications"]]
    assert found == [([0.1, 0.1, 0.5, 0.5], "fox", 0.9), ([0.7, 0, 0.1, 0.1], "vole", 1)]
    assert second == {"file": "b.jpg", "detections": []}


@pytest.mark.parametrize(("form", "output"), TARGETS)
def test_finding_learns_only_from_photos_whose_every_row_is_checked(cli, form, output):
    one, other = (1, 2, 30, 40), (50, 5, 9, 9)
    rows = [row(photo("all.jpg", 90), "fly", one, checked="yes"), row("all.jpg", "fly", other, checked="yes")]
    rows += [row(photo("some.jpg", 91), "fly", one, checked="yes"), row("some.jpg", "fly", other)]
    rows += [row(photo("bare.jpg", 92), status="empty", checked="yes"), row(photo("guess.jpg", 93), status="empty")]
    assert "4 photos" in cli("export", answers(*rows), "-o", output, "--format", form).out
    marks = fieldmark.read_labelled(output, find=True)
    assert sorted((each.path.stem, bool(each.box)) for each in marks) == [("all", True), ("all", True), ("bare", False)]
