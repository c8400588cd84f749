"""Folders, tables and published layouts as users bring them."""

import json
import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from fieldmark import InputError, read_labelled, read_unlabelled
from fieldmark.formats.tables.rows import as_text, from_text


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def counts(*args, **options):
    return Counter(photo.label for photo in read_labelled(*args, **options))


def table(folder, text, encoding="utf-8"):
    (folder / "labels.csv").write_bytes(text.encode(encoding))
    return folder / "labels.csv"


def test_clutter_and_looping_links_change_nothing(tmp_path):
    touch(
        tmp_path,
        "a/1.jpg",
        "b/1.jpg",
        "a/._1.jpg",
        ".DS_Store",
        "a/Thumbs.db",
        "__MACOSX/a/1.jpg",
        ".ipynb_checkpoints/1.jpg",
    )
    for link, target in (
        ("a/up", tmp_path),
        ("a/self", tmp_path / "a"),
        ("a/b", tmp_path / "b"),
        ("loop", tmp_path),
        ("a/knot", "knot"),
    ):
        (tmp_path / link).symlink_to(target)
    assert counts(tmp_path) == {"a": 1, "b": 1} and len(read_unlabelled(tmp_path)) == 2


def test_every_photo_is_found_once_and_what_is_not_read_is_named(tmp_path, caplog):
    touch(
        tmp_path,
        "a/a.JPG",
        "a/b.Jpeg",
        "a/d.jfif",
        "a/deep/a.JPG",
        "b/a.JPG",
        "b/IMG_1.HEIC",
        "b/x.NEF",
        "b/y.mov",
        "loose.png",
    )
    assert counts([tmp_path, tmp_path]) == {"a": 4, "b": 2}
    assert "RAW and video" in caplog.text and "x.NEF" in caplog.text and "loose.png" in caplog.text


def test_no_photos_and_no_classes_are_errors(tmp_path):
    with pytest.raises(InputError, match="looked for JPEG"):
        read_labelled(tmp_path)
    touch(tmp_path, "1.jpg")
    with pytest.raises(InputError, match="no class folders"):
        read_labelled(tmp_path)


def test_composed_and_decomposed_names_are_one_class(tmp_path):
    touch(tmp_path, *(f"{unicodedata.normalize(form, 'Mésange bleue')}/{form}.jpg" for form in ("NFC", "NFD")))
    assert counts(tmp_path) == {"Mésange bleue": 2}


@pytest.mark.parametrize("second", ["test", "val", "Validation"])
def test_train_and_test_folders_are_a_split(tmp_path, second):
    touch(tmp_path, "train/a/1.jpg", "train/b/1.jpg", f"{second}/a/2.jpg", "unsorted/3.jpg")
    assert counts(tmp_path, "train") == {"a": 1, "b": 1} and counts(tmp_path, "test") == {"a": 1}


def test_a_class_may_be_named_train(tmp_path):
    touch(tmp_path, "car/1.jpg", "train/1.jpg")
    assert counts(tmp_path) == {"car": 1, "train": 1}


@pytest.mark.parametrize(
    "text",
    [
        "path,label,x,y,width,height\nsub/1.jpg,007,1.5,2,3,4\nsub/2.jpg,NA,,,,\n",
        "\ufeffPath;Label;X;Y;Width;Height\r\nsub\\1.jpg;007;1,5;2;3;4\r\n;;;;;\r\nsub\\2.jpg;NA;;;;\r\n",
        "Survey, 2026\t\n\n label \t PATH\tx\ty\twidth\theight\tnotes\n"
        "007 \t sub/1.jpg\t1.5\t2\t3\t4\tfine, sunny\n\nNA\tsub/2.jpg",
        'sep=,\r"path", "label",x,y,width,height,\r"sub/1.jpg", "007","1,5",2,3,4,\r'
        "path,label,x,y,width,height\rsub/2.jpg,NA\r",
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, text):
    touch(tmp_path, "sub/1.jpg", "sub/2.jpg")
    found = [(photo.path, photo.label, photo.box) for photo in read_labelled(table(tmp_path, text))]
    assert found == [(tmp_path / "sub/1.jpg", "007", (1.5, 2, 3, 4)), (tmp_path / "sub/2.jpg", "NA", None)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("one,other\n1.jpg,a", "path and label.*--column.*one, other"),
        ("path,label\n1.jpg,a\n2.jpg,Gull, Herring", "row 3"),
        ('path,label\n1.jpg,"a\n2.jpg,b\n3.jpg,c', "row 2"),
        ("path,label,Label\n1.jpg,a,b", "two columns"),
        ("path,label,x,y,width,height\n1.jpg,a,1,1,5,5\n2.jpg,a,1,1,0,5", "row 3: the box has no area"),
        ("path,label,x,y,width,height\n1.jpg,a,1,1,,5", "row 2: a box needs four"),
        ("path,label,x,y,width,height\n1.jpg,a,0.1,0.1,0.5,0.5", "in pixels"),
        ("path;label;x;y;width;height\n1.jpg;a;1.234;1;5;5", "thousands"),
        ("path,label,split\n1.jpg,a,holdout", "row 2: the split"),
        ("path,label\n", "no photos"),
    ],
)
def test_an_ambiguous_table_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_labelled(table(tmp_path, text))


def test_splits_and_groups_of_a_table(tmp_path):
    path = table(tmp_path, "path,label,group,split\n1.jpg,a,site 1,Train\n2.jpg,b,,val\n3.jpg,,,train")
    assert [(p.label, p.group) for p in read_labelled(path)] == [("a", "site 1")] and counts(path, "test") == {"b": 1}


@given(st.text("=+-@'\tab", max_size=4))
def test_text_survives_a_spreadsheet_and_never_starts_a_formula(text):
    assert from_text(as_text(text)) == text and not as_text(text).startswith(tuple("=+-@\t"))


def test_cub_as_published(tmp_path):
    files = {
        "images": "1 001.A/x y.jpg\n2 002.B/z.jpg",
        "classes": "1 001.A\n2 002.B",
        "image_class_labels": "1 1\n2 2",
        "bounding_boxes": "1 1.0 2.0 30.0 40.0\n2 0 0 9 9",
        "train_test_split": "1 1\n2 0",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.txt").write_text(text)
    (photo,) = read_labelled(tmp_path)
    assert (photo.path, photo.label, photo.box) == (tmp_path / "images/001.A/x y.jpg", "001.A", (1, 2, 30, 40))
    assert read_labelled(tmp_path, "test", boxes=False)[0].box is None
    (tmp_path / "classes.txt").unlink()
    with pytest.raises(InputError, match="incomplete"):
        read_labelled(tmp_path)


def test_stanford_dogs_as_published(tmp_path):
    for split, name in (("train", "n01-Pug/n01_1"), ("test", "n02-Chow/n02_1")):
        touch(tmp_path, f"Images/{name}.jpg", f"Annotation/{name}")
        box = "<xmin>5</xmin><ymin>6</ymin><xmax>24</xmax><ymax>35</ymax>"
        (tmp_path / "Annotation" / name).write_text(f"<annotation><object><bndbox>{box}</bndbox></object></annotation>")
        savemat(tmp_path / f"{split}_list.mat", {"file_list": np.array([[f"{name}.jpg"]], object)})
    (photo,) = read_labelled(tmp_path, "test")
    assert (photo.path, photo.label, photo.box) == (tmp_path / "Images/n02-Chow/n02_1.jpg", "n02-Chow", (5, 6, 20, 30))


def test_megadetector_gives_a_row_for_each_animal_box(cli, model, shapes, tmp_path):
    def found(category, conf, x=0.25):
        return {"category": category, "conf": conf, "bbox": [x, 0.25, 0.5, 0.5]}

    a, b, c = (str(shapes / "test" / name / "0.png") for name in "abc")
    images = [
        {"file": a, "detections": [found("1", 0.9), found("1", 0.5, 0.75), found("2", 0.9, 0)]},
        {"file": b, "detections": [found("1", 0.1)]},
        {"file": c, "failure": "Failure image access"},
    ]
    (path := tmp_path / "md.json").write_text(
        json.dumps({"images": images, "detection_categories": {"1": "animal", "2": "person"}})
    )
    rows = cli("predict", model, path).rows
    assert [(r["x"], r["width"]) for r in rows[:2]] == [("20", "40"), ("60", "20")] and rows[0]["label"] == "a"
    assert [(r["status"], r["label"]) for r in rows[2:]] == [("empty", ""), ("error", "")]
    assert cli("predict", model, path, "--min-confidence", "0.05").rows[2]["label"] == "b"
    for _ in range(2):
        cli("predict", model, path, "-o", tmp_path / "out.csv")
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 5
    path.write_text("[1, 2]")
    assert cli("predict", model, path).refused("MegaDetector")


def test_folders_nested_without_end_are_refused(tmp_path):
    touch(tmp_path, "a/" + "d/" * 120 + "1.jpg")
    for read in (read_labelled, read_unlabelled):
        with pytest.raises(InputError, match="more than 100 deep"):
            read(tmp_path)


@pytest.mark.slow
def test_too_long_a_table_is_refused_before_any_photo_is_looked_for(cli, tmp_path, monkeypatch):
    path = table(tmp_path, "path,label\n" + "".join(f"{n}.jpg,{n % 2}\n" for n in range(260_000)))
    monkeypatch.setattr("fieldmark.formats.tables.reading.Finder", None)
    assert cli("train", path, "-o", tmp_path / "m").refused("labels.csv", "250,000")


def test_a_network_drives_bins_and_thumbnails_are_passed_over(tmp_path):
    clutter = ["#recycle/a/1.jpg", "a/#snapshot/1.jpg", "@Recycle/1.jpg", "b/@eaDir/1.jpg/SYNOPHOTO_THUMB_M.jpg"]
    touch(tmp_path, "a/1.jpg", "b/1.jpg", *clutter)
    assert counts(tmp_path) == {"a": 1, "b": 1}
    frames = [{"file": name, "detections": []} for name in ["a/1.jpg", *clutter]]
    (tmp_path / "md.json").write_text(json.dumps({"images": frames}))
    assert len(read_unlabelled(tmp_path / "md.json")) == 1


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize("listed", ["images/Forêt/Mésange/été.jpg", "Forêt/Mésange/été"])
def test_a_path_is_found_however_each_of_its_accents_is_stored(tmp_path, form, listed):
    touch(tmp_path, name := "images/For\u00eat/Me\u0301sange/\u00e9te\u0301.jpg")
    (photo,) = read_labelled(table(tmp_path, f"path,label\n{unicodedata.normalize(form, listed)},a"))
    assert photo.path.samefile(tmp_path / name)
