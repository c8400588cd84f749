"""The exports of labelling and camera-trap tools, and detectors' files."""

import json
import shutil
from contextlib import suppress

import exports
import numpy as np
import pytest
from exports import put
from hypothesis import given
from hypothesis import strategies as st
from pictures import card, clipped_box
from PIL import Image
from test_sources import touch

import fieldmark
from fieldmark import InputError, Photo, read_labelled, read_unlabelled
from fieldmark.formats.tables.rows import csv_line
from fieldmark.photos import decode as decoding
from fieldmark.photos.decode import decode

ONE = [("1.png", "fox", (8, 4, 40, 32))]


def marks(source, split="train", **options):
    return [(p.path.name, p.label, p.box and pytest.approx(p.box)) for p in read_labelled(source, split, **options)]


@pytest.mark.slow
def test_one_set_in_every_format_gives_one_model(shapes, tmp_path):
    files = sorted(shapes.glob("train/*/[0-3].png"))
    items = [(f"{f.parent.name}{f.name}", f.parent.name, (n % 5, n % 3, 70, 58)) for n, f in enumerate(files)]
    models = {True: set(), False: set()}
    for write, boxes in [*((w, True) for w in exports.WITH_BOXES), (exports.roboflow, False), (exports.coco, False)]:
        (folder := tmp_path / f"{write.__name__}{boxes}").joinpath("images").mkdir(parents=True)
        for file, (name, _, _) in zip(files, items, strict=True):
            shutil.copy(file, folder / "images" / name)
        write(folder, items)
        photos = read_labelled(folder, boxes=boxes)
        assert [(p.path.name, p.label, clipped_box(p)) for p in photos] == [
            (name, label, box if boxes else (0, 0, 80, 64)) for name, label, box in items
        ], write
        model = fieldmark.Recognizer("kdes-pyramid", settings={"words": 8, "levels": (1,)}).fit(photos)
        models[boxes].add(model.predict_proba([Photo(files[0], (1, 1, 60, 60))]).tobytes())
    assert len(models[True]) == len(models[False]) == 1


def test_coco_camera_traps(tmp_path, caplog):
    images = [{"id": f"i{n}", "file_name": f"{n}.jpg", "location": n // 2, "seq_id": "s"} for n in range(5)]
    images[4]["file_name"] = "https://example.org/4.jpg"
    seen = [(0, 1, None), (1, 1, None), (1, 2, None), (2, 2, None), (3, 1, 0.9), (4, 1, None)]
    annotations = [{"image_id": f"i{n}", "category_id": c, "score": score} for n, c, score in seen]
    categories = [{"id": 1, "name": "fox"}, {"id": 2, "name": "deer"}]
    photos = read_labelled(
        put(tmp_path, "a.json", {"images": images, "annotations": annotations, "categories": categories})
    )
    assert [(p.label, p.group, p.sequence, p.box) for p in photos] == [
        ("fox", "0", "s", None),
        ("deer", "1", "s", None),
    ]
    assert all(words in caplog.text for words in ("several labels", "1.jpg", "only a URL", "to be a person's"))


def test_the_splits_of_an_export(tmp_path):
    for split, label in (("train", "fox"), ("valid", "deer")):
        touch(tmp_path, f"{split}2017/1.png")
        exports.coco(tmp_path, [("1.png", label, (1, 2, 3, 4))]).rename(
            tmp_path / f"annotations/boxes_{split}2017.json"
        )
    assert [(p.path.parent.name, p.label) for p in read_labelled(tmp_path, "test")] == [("valid2017", "deer")]
    with pytest.raises(InputError, match="limit of 1 photos"):
        read_labelled(tmp_path, None, most=1)


def test_yolo_polygons_and_predictions(tmp_path):
    touch(tmp_path, "train/images/1.png", "train/images/2.png")
    put(tmp_path, "data.yaml", "names:\n  0: 007\n  1: no")
    put(tmp_path, "train/labels/1.txt", "0 0.1 0.2 0.5 0.2 0.3 0.6\n1 0.5 0.5 0.2 0.2 0.93\n\n1 0.5 0.5 1 1")
    assert marks(tmp_path) == [("1.png", "007", (0.1, 0.2, 0.4, 0.4)), ("1.png", "no", (0, 0, 1, 1))]
    put(tmp_path, "train/labels/2.txt", "2 0.5 0.5 1 1")
    with pytest.raises(InputError, match=r"2\.txt.*line 1"):
        read_labelled(tmp_path)


def test_cvat_shapes_and_a_models_boxes(tmp_path):
    shapes = '<box label="a" xtl="10" ytl="20" xbr="50" ybr="40" rotation="90"/><points label="b" points="1,1"/>'
    shapes += '<polygon label="c" points="1,2;5,2;3,9"/><box label="d" source="auto" xtl="0" ytl="0" xbr="9" ybr="9"/>'
    images = f'<image name="1.png">{shapes}</image><image name="2.png"><tag label="e"/></image>'
    assert marks(put(tmp_path, "a.xml", f"<annotations>{images}</annotations>")) == [
        ("1.png", "a", (20, 10, 20, 40)),
        ("1.png", "c", (1, 2, 4, 7)),
        ("2.png", "e", None),
    ]


def test_label_studio_gives_only_what_people_agree_on(tmp_path, caplog):
    def chose(label, **more):
        return {"result": [{"value": {"choices": [label]}}], **more}

    tasks = [
        {"annotations": [chose("a"), chose("b", was_cancelled=True)], "predictions": [chose("c")]},
        {"annotations": [], "predictions": [chose("c")]},
        {"annotations": [chose("a"), chose("b")]},
    ]
    tasks = [task | {"data": {"image": f"/data/local-files/?d={n}%20.png"}} for n, task in enumerate(tasks)]
    assert marks(put(tmp_path, "a.json", tasks)) == [("0 .png", "a", None)] and "disagree" in caplog.text


def test_camtrap_dp_gives_only_peoples_observations(tmp_path):
    exports.camtrap_dp(tmp_path, [(f"{n}.png", "", (1, 1, 1, 1)) for n in range(5)])
    header = (tmp_path / "observations.csv").read_text().splitlines()[0]
    rows = [
        "d,,animal,Vulpes,human,,,,,e,2024-05-01T08:00:00Z,2024-05-01T08:02:00Z",
        "d,1,blank,,human,,,,,e,,",
        "d,3,animal,Ardea,machine,,,,,,,",
        "d,4,animal,Ardea,,,,,,,,",
    ]
    put(tmp_path, "observations.csv", "\n".join([header, *rows]))
    assert [(p.path.name, p.label, p.group) for p in read_labelled(tmp_path)] == [
        (f"{n}.png", "Vulpes", "e") for n in "02"
    ]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotations>&b;</annotations>', "entities"),
        ("a.xml", "<annotations>" * 100_000, "nested"),
        ("a.json", "[" * 100_000, "nested"),
        ("a.yaml", "names: " + "[" * 100_000, "YOLO"),
        ("a.json", '{"photos": []}', "COCO.*YOLO.*Label Studio"),
        ("a.pdf", "", "COCO.*YOLO.*Label Studio"),
        ("a.json", '{"images": [{"file": "1.jpg", "detections": []}]}', "a model's guesses"),
    ],
    ids=range(7),
)
def test_a_file_that_cannot_give_labels_names_the_cause(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read_labelled(put(tmp_path, name, text))


@pytest.mark.parametrize("write", [*exports.WITH_BOXES, exports.roboflow])
@given(start=st.integers(0, 400), length=st.integers(0, 9), junk=st.sampled_from(["", "null", "[]", '"', "-1", "\0"]))
def test_a_damaged_export_gives_named_photos_or_a_clear_error(tmp_path_factory, write, start, length, junk):
    touch(folder := tmp_path_factory.getbasetemp() / write.__name__, "images/1.png")
    text = (file := write(folder, ONE)).read_text()
    file.write_text(text[: start % len(text)] + junk + text[start % len(text) + length :])
    with suppress(InputError):
        assert all(photo.label and photo.path for photo in read_labelled(file))


@pytest.mark.parametrize(
    ("name", "photos", "classes"),
    [
        ("coco", 60, 3),
        ("yolo", 60, 3),
        ("coco-camera-traps", 21, 7),
        ("pascal-voc", 9, 7),
        ("label-studio", 4, 2),
        ("cvat/train.xml", 1, 1),
        ("roboflow-classes", 450, 10),
        ("tables/mosquitos.csv", 4, 3),
    ],
)
def test_real_exports(data, name, photos, classes):
    found = read_labelled(data / "exports" / name, None)
    assert (len(found), len({photo.label for photo in found})) == (photos, classes)


def frame(name, *found):
    boxes = [{"category": kind, "conf": conf, "bbox": [n / 10, 0, 0.5, 0.25]} for n, (kind, conf) in enumerate(found)]
    return {"file": name, "detections": boxes}


def test_a_detectors_categories_threshold_and_videos(tmp_path, caplog):
    touch(tmp_path, "1.jpg", "2.mp4")
    output = {
        "info": {"detector_metadata": {"typical_detection_threshold": 0.8}},
        "detection_categories": {"1": "person", "7": "bird"},
        "images": [frame("1.jpg", ("7", 0.9), ("7", 0.5), ("1", 0.3), ("2", 0.9)), frame("2.mp4", ("7", 0.9))],
    }
    file = put(tmp_path, "md.json", output)
    assert [(p.box[0], p.others) for p in read_unlabelled(file)] == [(0, ("person",))] and "2.mp4" in caplog.text
    assert len(read_unlabelled(file, min_confidence=0.2)) == 2


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_crop_is_what_the_detector_saw(tmp_path, orientation):
    (exif := Image.Exif())[0x0112] = orientation
    (stored := Image.fromarray(card(80, 64))).save(tmp_path / "1.png", exif=exif)
    seen = stored.rotate({3: 180, 6: 270, 8: 90}.get(orientation, 0), expand=True)
    meant = seen.crop((0, 0, seen.width // 2, seen.height // 4))
    (photo,) = read_unlabelled(put(tmp_path, "md.json", {"images": [frame("1.png", ("1", 0.9))]}))
    assert sorted(np.reshape(decode(photo).image, (-1, 3)).tolist()) == sorted(np.reshape(meant, (-1, 3)).tolist())


def test_a_box_drawn_before_the_exif_turn_is_turned_with_it(tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    Image.fromarray(card(80, 64)).save(tmp_path / "1.png", exif=exif)
    assert clipped_box(read_labelled(exports.coco(tmp_path, ONE))[0]) == (28, 8, 32, 40)
    Image.fromarray(card(64, 80)).save(tmp_path / "1.png")
    with pytest.raises(InputError, match="drawn on 80x64"):
        decode(read_labelled(tmp_path)[0])


def test_speciesnet(tmp_path):
    touch(tmp_path, "1.jpg", "2.jpg")
    found = [
        {"filepath": "1.jpg", "detections": frame("", ("1", 0.9), ("2", 0.9))["detections"], "prediction": "x;fox"},
        {"filepath": "2.jpg", "failures": ["DETECTOR"]},
    ]
    animal, failed = read_unlabelled(put(tmp_path, "out.json", {"predictions": found}))
    assert (animal.box, animal.others, animal.label) == ((0, 0, 0.5, 0.25), ("person",), None)
    assert "DETECTOR" in failed.problem


def test_photos_that_were_moved_after_detection(cli, model, tmp_path):
    file = put(tmp_path, "md.json", {"images": [frame("1.jpg"), frame("2.jpg")]})
    outcome = cli("predict", model, file)
    assert outcome.refused("2 photos", "looked in", str(tmp_path)) and not outcome.out
    touch(tmp_path, "1.jpg")
    assert [row["status"] for row in cli("predict", model, file).rows] == ["empty", "error"]


def test_a_photo_with_several_boxes_is_decoded_once_and_each_is_answered_as_if_alone(model, tmp_path, monkeypatch):
    Image.fromarray(card(1600, 1200)).save(file := tmp_path / "1.jpg")
    photos = [Photo(file, (n, n, 100 + 200 * n, 80 + 150 * n)) for n in range(6)]
    recognizer, opened, original = fieldmark.load(model).set_params(n_jobs=3), [], decoding._open
    monkeypatch.setattr(decoding, "_open", lambda data: opened.append(1) or original(data))
    together = recognizer.predict_proba(photos)
    assert len(opened) == 1
    assert together[5] == pytest.approx(recognizer.predict_proba(photos[5:])[0], abs=1e-5)


@pytest.mark.parametrize("size", [(80, 64), (64, 80)])
@pytest.mark.parametrize(("tool", "box"), [("Label Studio", (8, 4, 40, 32)), ("", (8, 44, 40, 32))])
def test_upright_boxes_beside_the_stored_size_are_not_turned_again(tmp_path, size, tool, box):
    (exif := Image.Exif())[0x0112] = 6
    Image.fromarray(card(80, 64)).save(tmp_path / "1.png", exif=exif)
    document = json.loads(exports.coco(tmp_path, [("1.png", "fox", box)]).read_text()) | {"info": {"contributor": tool}}
    document["images"][0] |= {"width": size[0], "height": size[1]}
    assert clipped_box(read_labelled(put(tmp_path, "result.json", document))[0]) == box


@pytest.mark.parametrize("write", [exports.label_studio, exports.coco, exports.yolo, exports.cvat])
@pytest.mark.parametrize("box", [(8, 36, 40, -32), (48, 36, -40, -32)])
def test_a_box_that_was_dragged_backwards_is_used(tmp_path, write, box):
    touch(tmp_path, "images/1.png")
    Image.new("L", (80, 64)).save(tmp_path / "images/1.png")
    assert [clipped_box(p) for p in read_labelled(write(tmp_path, [("1.png", "fox", box)]))] == [(8, 4, 40, 32)]


@pytest.mark.parametrize("start", ["./images/", "/home/someone/set/images/", "C:\\set\\images\\", ""])
@pytest.mark.parametrize(
    "settings", ["train: train.txt\nval: /elsewhere/val.txt", "train: [train.txt]\nval: val.txt", ""]
)
def test_yolos_lists_of_photos_are_its_splits(tmp_path, start, settings):
    touch(tmp_path, *(f"images/{n}.png" for n in range(4)))
    exports.yolo(tmp_path, [(f"{n}.png", "fox", (8, 4, 40, 32)) for n in range(4)])
    put(tmp_path, "data.yaml", f"names: [fox]\n{settings}")
    put(tmp_path, "train.txt", f"{start}0.png\r\n\r\n{start}1.png\r\n")
    put(tmp_path, "val.txt", f"{start}1.png\n{start}2.png")
    assert [[p.path.stem for p in read_labelled(tmp_path, split)] for split in ("train", "test")] == [["0", "1"], ["2"]]
    if settings:
        (tmp_path / "val.txt").unlink()
        with pytest.raises(InputError, match=r"val\.txt, which is missing"):
            read_labelled(tmp_path)


def test_yolos_folders_of_any_name_are_its_splits(tmp_path):
    for year in ("2023", "2024"):
        touch(tmp_path, f"images/{year}/1.png")
        put(tmp_path, f"labels/{year}/1.txt", "0 0.5 0.5 1 1")
    put(tmp_path, "data.yaml", "names: [fox]\ntrain: images/2023\nval: ../set/images/2024")
    assert [photo.path.parent.name for photo in read_labelled(tmp_path)] == ["2023"]


def yolo_boxes(folder, settings, *endings):
    """The lines that are read as labels, of those that have one box and these endings."""
    touch(folder, *(f"images/{n}.png" for n in range(len(endings))))
    for n, ending in enumerate(endings):
        put(folder, f"labels/{n}.txt", f"0 0.7 0.6 0.2 0.4 {ending}")
    photos = read_labelled(put(folder, "data.yaml", f"names: [fox]\n{settings}"))
    assert all(photo.box == pytest.approx((0.6, 0.4, 0.2, 0.4)) for photo in photos)
    return [int(photo.path.stem) for photo in photos]


@pytest.mark.parametrize("stated", [False, True])
@pytest.mark.parametrize(
    ("shape", "points"),
    [
        ("[2, 3]", "0.65 0.5 2 0.75 0.7 1"),
        ("[3, 3]", "0.65 0.5 2.000000 0 0 0 0.75 0.7 2.000000"),
        ("[2, 2]", "0.65 0.5 0.75 0.7"),
        ("[3, 2]", "0.65 0.5 0 0 0.75 0.7"),
    ],
)
def test_yolo_poses_give_their_boxes_unless_a_model_guessed_them(tmp_path, stated, shape, points):
    settings = f"kpt_shape: {shape}" if stated else ""
    assert yolo_boxes(tmp_path, settings, points, f"{points} 0.87", f"{points} 0.87 5", f"{points} 5") == [0, 3]


def test_a_yolo_track_is_no_confidence(tmp_path):
    assert yolo_boxes(tmp_path, "", "0", "1", "17") == [0, 1, 2]
    assert yolo_boxes(tmp_path, "", "", "0.93", "1", "1.0", "0.93 2") == [0]


def test_yolo_lines_that_fit_two_shapes_are_asked_about(tmp_path):
    touch(tmp_path, "images/1.png")
    put(tmp_path, "labels/1.txt", "0 0.5 0.5 0.6 0.5 0.6 0.7")
    with pytest.raises(InputError, match="keypoints, or polygons"):
        read_labelled(put(tmp_path, "data.yaml", "names: [fox]"))
    assert marks(put(tmp_path, "data.yaml", "names: [fox]\ntask: segment")) == [("1.png", "fox", (0.5, 0.5, 0.1, 0.2))]


def test_empty_frames_and_a_sequences_labels_are_no_photos_of_a_species(tmp_path, caplog):
    images = [{"id": n, "file_name": f"{n}.jpg", "seq_id": n, "seq_num_frames": 1 if n == 4 else 3} for n in range(5)]
    flagged = {"category_id": 1, "sequence_level_annotation": True}
    seen = [{"category_id": 0}, {"category_id": 1}, flagged, flagged | {"bbox": [1, 2, 3, 4]}, flagged]
    annotations = [each | {"image_id": n} for n, each in enumerate(seen)]
    categories = [{"id": 0, "name": "empty"}, {"id": 1, "name": "fox"}]
    file = put(tmp_path, "a.json", {"images": images, "annotations": annotations, "categories": categories})
    assert [photo.path.stem for photo in read_labelled(file)] == ["1", "3", "4"]
    assert "marked as empty" in caplog.text and "their sequence's" in caplog.text
    assert marks(exports.coco(tmp_path, [("1.png", "empty", (1, 2, 3, 4))])) == [("1.png", "empty", (1, 2, 3, 4))]


@pytest.mark.parametrize("start", ["{}/survey/", "survey/", ""])
def test_timelapse_gets_paths_from_its_folder_and_the_corrections(cli, model, tmp_path, monkeypatch, start):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "survey/north").mkdir(parents=True)
    found = []
    for n, boxes in enumerate([[("1", 0.9), ("1", 0.8)], []]):
        Image.fromarray(card(80 + n, 64)).save(f"survey/north/{n}.png")
        found.append(
            {"filepath": f"{start.format(tmp_path)}north/{n}.png", "detections": frame("", *boxes)["detections"]}
        )
    source = put(tmp_path, "survey/speciesnet.json", {"predictions": found})
    rows = cli("predict", model, source).rows
    for row, label in zip(rows[1:], ["badger", "owl"], strict=True):
        row |= {"label": label, "checked": "yes"}
    put(tmp_path, "answers.csv", "".join(map(csv_line, [rows[0].keys(), *(row.values() for row in rows)])))
    assert cli("predict", model, source, "answers.csv", "-o", "survey/timelapse.json").status == 0
    out = json.loads((tmp_path / "survey/timelapse.json").read_text())
    assert [image["file"] for image in out["images"]] == ["north/0.png", "north/1.png"]
    guess, *checked = (box for image in out["images"] for box in image["detections"])
    assert guess["fieldmark_status"] != "checked" and {box["fieldmark_status"] for box in checked} == {"checked"}
    assert [out["classification_categories"][box["classifications"][0][0]] for box in checked] == ["badger", "owl"]
