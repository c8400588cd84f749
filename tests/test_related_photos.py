"""Photos that belong together, and labels that follow something other than the object."""

import io
import json

import numpy as np
import pytest
from pictures import backdrop, specimen, write_classes
from PIL import Image, ImageEnhance
from PIL.ExifTags import IFD, Base

import fieldmark
from fieldmark import Photo, Recognizer

QUICK = {"method": "kdes-pyramid", "settings": {"words": 8, "levels": (1,), "kinds": ["colour"]}}


def jpeg(picture, time=None, camera="Trail", quality=90):
    exif = Image.Exif()
    exif[Base.Model] = camera
    if time:
        exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = time
    picture.save(file := io.BytesIO(), "JPEG", exif=exif, quality=quality)
    return file.getvalue()


def independent(photos, labels):
    """How many groups each class has, as `check` says of a class with under five."""
    found = [f.message for f in fieldmark.check(photos, labels, **QUICK) if f.kind == "rare_class"]
    return [int(message.split(" has only ")[1].split()[0]) for message in found]


@pytest.mark.parametrize("padding", ["", "\0\0"])
def test_a_fast_burst_is_one_group(rng, padding):
    photos = [jpeg(specimen(n // 20, rng), f"2026:05:0{1 + n // 20} 10:00:00{padding}") for n in range(40)]
    assert independent(photos, np.arange(40) // 20) == [1, 1]


def test_a_clock_that_was_never_set_makes_no_burst(rng):
    assert not independent([jpeg(specimen(n % 2, rng), "2000:01:01 00:00:00") for n in range(30)], np.arange(30) % 2)


def test_boxes_of_one_array_are_one_group(rng):
    arrays = [np.hstack([specimen(kind, rng) for _ in range(4)]) for kind in range(2)]
    photos = [Photo(array.copy(), (80 * n, 0, 80, 64)) for array in arrays for n in range(4)]
    assert independent(photos, np.arange(8) // 4) == [1, 1]


def test_mirrored_and_turned_copies_are_one_group(rng):
    originals = [specimen(n // 2, rng) for n in range(4)]
    photos = [jpeg(each) for one in originals for each in (one, *map(one.transpose, Image.Transpose))]
    assert independent(photos, np.arange(32) // 16) == [2, 2]


def test_an_exports_augmented_copies_are_one_group(rng, tmp_path):
    paths = [tmp_path / f"a_jpg.rf.{n:032x}.jpg" for n in range(6)]
    for n, path in enumerate(paths):
        specimen(n // 3, rng).save(path)
    assert independent(paths, np.arange(6) // 3) == [1, 1]


@pytest.mark.parametrize("sign", ["camera model", "picture size", "banner", None])
def test_a_class_that_follows_its_camera_is_named(cli, quick, rng, tmp_path, sign):
    for n in range(20):
        other, picture = n % 2, specimen(0, rng, (160, 128))
        if other and sign == "banner":
            picture.paste((0, 0, 0), (0, 118, 160, 128))
        picture = picture.resize((120, 96)) if other and sign == "picture size" else picture
        (tmp_path / "ab"[other]).mkdir(exist_ok=True)
        camera = f"Trail {other if sign == 'camera model' else n % 3}"
        (tmp_path / "ab"[other] / f"{n}.jpg").write_bytes(jpeg(picture, camera=camera))
    found = [f for f in json.loads(cli("check", tmp_path, "--json", *quick[:2]).out) if f["kind"] == "camera"]
    assert [sign in each["message"] for each in found] == [True] * bool(sign)
    assert ("Class follows camera" in cli("train", tmp_path, "-o", tmp_path / "m", *quick).err) == bool(sign)


def camera_findings(photos):
    return [finding.message for finding in fieldmark.check(photos, **QUICK) if finding.kind == "camera"]


@pytest.mark.parametrize("rare_cells_have_a_rim", [False, True])
def test_classes_that_share_their_photos_follow_no_camera(rng, rare_cells_have_a_rim):
    photos = []
    for _ in range(5):
        cells = [np.array(specimen(int(n == 0), rng)) for n in range(12)]
        if rare_cells_have_a_rim:
            cells[0][:8] = 255
        slide = np.hstack(cells)
        photos += [Photo(slide, (80 * n, 0, 80, 64), label="red" if n else "white") for n in range(12)]
    assert not camera_findings(photos)


def test_the_commonest_class_does_not_own_the_only_camera_and_banner(rng):
    photos = []
    for n in range(44):
        picture = specimen(int(n < 4), rng)
        picture.paste((0, 0, 0), (0, 56, 80, 64))
        photos.append(Photo(jpeg(picture), label="rare" if n < 4 else "common"))
    assert not camera_findings(photos)


def test_many_boxes_of_one_photo_are_no_evidence_of_a_camera(rng):
    herds = [Image.fromarray(np.hstack([specimen(kind, rng) for _ in range(6)])) for kind in range(2)]
    files = [jpeg(herd, camera=f"Trail {kind}") for kind, herd in enumerate(herds)]
    assert not camera_findings([Photo(files[n // 6], (80 * (n % 6), 0, 80, 64), label=n // 6) for n in range(12)])


def test_frames_of_the_bare_backdrop_under_several_labels_are_named(rng, tmp_path):
    write_classes(tmp_path, {"a": 6, "b": 6, "c": 6})
    scene = Image.fromarray(backdrop(rng, (330, 266)))
    for n, name in enumerate("aabbcc"):
        frame = ImageEnhance.Brightness(scene.crop((n, n // 2, 320 + n, 256 + n // 2))).enhance(0.85 + 0.06 * n)
        frame.save(tmp_path / name / f"bare{n}.jpg")
    (found,) = (f for f in fieldmark.check(fieldmark.read_labelled(tmp_path), **QUICK) if f.kind == "backdrop")
    assert len(found.paths) == 6 and all("bare" in path for path in found.paths)


def test_a_half_size_jpeg_of_a_small_photo_is_listed(rng, tmp_path):
    for n, path in enumerate(write_classes(tmp_path, {"a": 15, "b": 15})):
        with Image.open(path) as picture:
            picture.resize((40, 32)).save(tmp_path / "ab"[n % 2] / f"small{n}.jpg")
    findings = [
        f for f in fieldmark.check(fieldmark.read_labelled(tmp_path), **QUICK) if f.kind in ("duplicate", "conflict")
    ]
    assert [len(f.paths) for f in findings] == [2] * 30 and sum(f.kind == "conflict" for f in findings) == 14


def test_a_labelled_frame_with_no_animal_is_left_out(shapes, caplog):
    photos = [*fieldmark.read_labelled(shapes), Photo(shapes / "test/a/0.png", label="a", empty=True)]
    assert fieldmark.evaluate(model := Recognizer(**QUICK).fit(photos), photos)["photos"] == 24
    assert len(model.predictor_.examples.names) == 24 and "no animal" in caplog.text
