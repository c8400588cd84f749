"""Reading marked objects for finding, and holding a model's finds against them."""

import json
from dataclasses import replace

import pytest
from PIL import ExifTags, Image

from fieldmark import InputError, Photo, assess, check, evaluate, load, read_labelled
from fieldmark.run.runner import Runner
from fieldmark.training.marked_photos import marked_photos


@pytest.fixture
def folder(tmp_path):
    for shade, name in enumerate("abc"):
        Image.new("RGB", (200, 100), (shade, 0, 0)).save(tmp_path / f"{name}.png")
    return tmp_path


def marks_in(source):
    return [(mark.path.stem, mark.label, mark.box) for mark in read_labelled(source, find=True)]


def table(folder, *lines):
    (folder / "marks.csv").write_text("\n".join(lines))
    return folder / "marks.csv"


@pytest.mark.parametrize("header", ["path,x,y", "File,X,Y", "image,cx,cy", "path,x,y,width,height"])
def test_a_table_gives_points_and_photos_with_no_object(folder, header):
    padding = "," * (header.count(",") - 2)
    file = table(folder, header, f"a.png,150,20.5{padding}", f"b.png,,{padding}")
    assert marks_in(file) == marks_in(folder) == [("a", None, (150, 20.5, 0, 0)), ("b", None, None)]


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["path,label", "a.png,fly"], "marks no objects"),
        (["path,x,y,width", "a.png,5,5,20"], "marks no objects"),
        (["path,x,y", "a.png,0.5,0.25"], "end their columns' names in _rel"),
        (["path,x,y", "a.png,900,20", "b.png,800,20", "c.png,700,20"], "outside their photos"),
    ],
)
def test_a_table_whose_marks_are_unclear_is_refused(folder, lines, words):
    with pytest.raises(InputError, match=words):
        marks_in(table(folder, *lines))


def test_a_photo_with_a_guess_that_nobody_checked_is_left_out_whole(folder, caplog):
    header = "path,label,status,x,y,width,height,model,checked"
    rows = [
        "a.png,fly,ok,5,5,9,9,m,yes",
        "b.png,fly,ok,5,5,9,9,m,yes",
        "b.png,fly,ok,50,5,9,9,m,",
        "c.png,,empty,,,,,m,x",
    ]
    assert marks_in(table(folder, header, *rows)) == [("a", "fly", (5, 5, 9, 9)), ("c", None, None)]
    assert "(rows 3)" in caplog.text


def test_a_later_source_replaces_the_marks_of_a_class_in_a_photo(folder):
    first = table(folder, "path,label,x,y", "a.png,fly,150,20", "a.png,moth,120,50").rename(folder / "first.csv")
    second = table(folder, "path,label,x,y", "a.png,fly,151,21")
    assert marks_in([first, second]) == [("a", "moth", (120, 50, 0, 0)), ("a", "fly", (151, 21, 0, 0))]


def test_in_yolo_only_an_empty_label_file_says_that_a_photo_has_no_object(folder):
    for name, text in {"classes": "fly", "a": "0 0.5 0.5 0.5 0.5", "b": ""}.items():
        (folder / f"{name}.txt").write_text(text)
    assert marks_in(folder) == [("a", "fly", (0.25, 0.25, 0.5, 0.5)), ("b", None, None)]


def test_in_coco_a_photo_with_a_crowd_is_left_out(folder):
    box = {"category_id": 1, "bbox": [5, 5, 20, 20]}
    document = {
        "images": [{"id": name, "file_name": f"{name}.png"} for name in "abc"],
        "categories": [{"id": 1, "name": "fly"}],
        "annotations": [box | {"image_id": "a"}, box | {"image_id": "b"}, box | {"image_id": "b", "iscrowd": 1}],
    }
    (folder / "coco.json").write_text(json.dumps(document))
    assert marks_in(folder / "coco.json") == [("a", "fly", (5, 5, 20, 20)), ("c", None, None)]


def test_marks_come_together_by_picture(folder):
    a, b, c = (folder / f"{name}.png" for name in "abc")
    marks = [
        Photo(a, (0.5, 0.5, 0, 0), relative=True, label="fly"),
        Photo(a, (10, 10, 10, 5), label="fly", drawn_on=(100, 50)),
        Photo(a, (20, 20, 20, 10), label="moth"),
        Photo(b, label="fly"),
        Photo(c, label="nothing"),
    ]
    (marked, blank), unusable = marked_photos(marks, Runner(1))
    assert marked.boxes.tolist() == [[20, 20, 40, 30]] and marked.points.tolist() == [[100, 50]]
    assert marked.labels == [None, "fly"] and (blank.photo.path, blank.labels) == (c, [])
    assert [photo.path for photo, _ in unusable] == [b] and "no object is marked" in unusable[0][1]


def test_marks_lie_on_the_upright_picture(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (200, 100)).save(tmp_path / "turned.jpg", exif=exif)
    (marked,), _ = marked_photos([Photo(tmp_path / "turned.jpg", (0, 0, 40, 10), drawn_on=(200, 100))], Runner(1))
    assert marked.size == (100, 200) and marked.boxes.tolist() == [[90, 0, 100, 40]]


@pytest.fixture(scope="module")
def marks(trays):
    return [mark for mark in read_labelled(trays / "test.csv") if mark.path.stem <= "02"]


def test_misses_and_false_finds_are_kept_and_counted(seed_finder, marks):
    model, nothing = load(seed_finder), replace(marks[0], box=(0, 0, 6, 6))
    result = assess(model, [nothing, *marks[2:]])
    first, summary, count = result.finding.photos[0], result.summary(), len(marks)
    assert [mark.box for mark in first.missed] == [nothing.box] and len(first.false_finds) == 2
    assert [answer.box for answer in first.found] == [answer.box for answer in model.answers([first.photo])]
    assert (summary["objects_found"], summary["objects_marked"], summary["photos_searched"]) == (count, count - 1, 2)
    assert summary["precision"] == (count - 2) / count and summary["recall"] == (count - 2) / (count - 1)
    assert summary["count_error"] == 1 / (count - 1) and 0.6 < summary["ap50"] <= summary["recall"]


def test_only_map50_heeds_the_classes(seed_finder, marks):
    model = load(seed_finder)
    swapped = dict(zip(model.classes_, model.classes_[::-1], strict=True))
    right, wrong = evaluate(model, marks), evaluate(model, [replace(m, label=swapped[m.label]) for m in marks])
    assert right["ap50"] == wrong["ap50"] > 0.95 and right["map50"] > 0.8 and wrong["map50"] < 0.3


def test_a_point_is_found_by_the_box_around_it(seed_finder, marks):
    points = [replace(m, box=(m.box[0] + 0.3 * m.box[2], m.box[1] + 0.3 * m.box[3], 0, 0)) for m in marks]
    summary = evaluate(load(seed_finder), [*points, replace(points[0], box=(1, 1, 0, 0))])
    assert summary["precision"] == 1 and summary["recall"] == len(marks) / (len(marks) + 1)


def test_evaluate_leaves_out_what_was_trained_on_and_cannot_be_read(cli, seed_finder, trays, tmp_path):
    (tmp_path / "broken.jpg").write_bytes(b"no picture")
    broken = table(tmp_path, "path,label,x,y,width,height", "broken.jpg,plain seed,5,5,20,20")
    summary = json.loads(cli("evaluate", seed_finder, trays / "train.csv", trays / "test.csv", broken, "--json").out)
    assert (summary["photos_searched"], summary["seen_in_training"], len(summary["unreadable"])) == (6, 6, 1)
    assert summary["objects_marked"] == summary["photos"] == len(read_labelled(trays / "test.csv"))


@pytest.mark.slow
def test_check_points_out_an_object_with_no_mark(trays, backbone):
    left_out, *marks = (replace(mark, group=int(mark.path.stem) % 2) for mark in read_labelled(trays / "train.csv"))
    findings = check(marks, find=True, settings={"backbone": backbone, "effort": 0.2})
    (unmarked,) = [finding for finding in findings if finding.kind == "unmarked"]
    assert unmarked.paths == [left_out.name] and unmarked.box == pytest.approx(left_out.box, abs=6)
