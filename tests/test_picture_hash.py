"""What a picture and an object are known by."""

import io
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import card, retag, shoot, specimen
from PIL import Image, ImageOps

import fieldmark
from fieldmark.photos.picture_hash import PictureHash, hash_of
from fieldmark.photos.turns import TURNS, chained, turned_box, turned_pixels, turned_size, undone
from fieldmark.record.matching import SAME_OBJECT, SLACK, same_objects

BOXES = st.lists(st.tuples(*[st.integers(0, 30)] * 2, *[st.integers(1, 25)] * 2), max_size=6, unique=True)


def saved(image, form="JPEG", **options):
    image.save(data := io.BytesIO(), form, **options)
    return data.getvalue()


def turned_by_pillow(image, turn):
    image = image.copy()
    image.getexif()[0x0112] = turn
    return ImageOps.exif_transpose(image)


@pytest.mark.parametrize("turn", TURNS)
def test_turns_agree_with_pillow_and_boxes_hold_the_same_pixels(turn):
    pixels = card(40, 30)
    turned = turned_pixels(pixels, turn)
    assert np.array_equal(turned, turned_by_pillow(Image.fromarray(pixels), turn)) and chained(turn, undone(turn)) == 1
    x, y, width, height = turned_box((3, 5, 10, 7), turn, turned_size((40, 30), turn))
    assert np.array_equal(turned[y : y + height, x : x + width], turned_pixels(pixels[5:12, 3:13], turn))
    assert all(
        np.array_equal(turned_pixels(turned, then), turned_pixels(pixels, chained(turn, then))) for then in TURNS
    )


@pytest.mark.parametrize("turn", TURNS[1:])
def test_a_picture_is_known_after_any_turn_and_no_other_is(turn, rng):
    one, other = specimen(0, rng), specimen(0, rng)
    before = hash_of(saved(one))
    assert PictureHash.parse(str(before)) == before
    assert before.turn_to(hash_of(saved(turned_by_pillow(one, turn), quality=80))) == turn
    assert before.turn_to(hash_of(saved(turned_by_pillow(other, turn)))) is None


def test_plain_pictures_are_never_taken_for_turns_of_each_other():
    white, speck = Image.new("L", (64, 48), 255), Image.new("L", (48, 64), 255)
    speck.putpixel((9, 9), 0)
    assert hash_of(saved(white)).turn_to(hash_of(saved(speck))) is None


def test_comments_padding_and_trailers_change_nothing(rng):
    picture = specimen(0, rng)
    plain = saved(picture)
    variants = [saved(picture, comment=b"\xff\xda\xff\xd9"), plain + bytes(99), plain + b"a video", plain[:-2]]
    assert {hash_of(data, outlined=False) for data in variants} == {hash_of(plain, outlined=False)}
    assert hash_of(saved(picture, "PNG", compress_level=1)) == hash_of(saved(picture, "TIFF"))


@pytest.mark.skipif(not shutil.which("exiftool"), reason="needs ExifTool")
def test_exiftools_tags_change_no_formats_hash(rng, tmp_path):
    paths = [tmp_path / f"1.{suffix}" for suffix in ("jpg", "png", "tif", "webp", "heic", "avif")]
    hash_of(saved(specimen(0, rng)))  # which registers HEIC
    for path in paths:
        specimen(0, rng).save(path)
    before = [path.read_bytes() for path in paths]
    tags = ["-Subject=fox", "-Rating=3", "-GPSLatitude=50", "-AllDates=2024:05:01 10:00:00"]
    subprocess.run(["exiftool", "-q", "-overwrite_original", *tags, *paths], check=True)
    for path, data in zip(paths, before, strict=True):
        assert path.read_bytes() != data and hash_of(path.read_bytes()) == hash_of(data), path


def test_a_model_knows_its_training_photos_after_they_are_tagged(rng, tmp_path):
    for n in range(12):
        shoot(tmp_path / f"photos/{n % 2}/{n}.jpg", specimen(n % 2, rng))
    photos = fieldmark.read_labelled(tmp_path / "photos")
    fieldmark.Recognizer("kdes-pyramid", settings={"words": 16, "levels": (1,)}).fit(photos).save(tmp_path / "m")
    for photo in photos:
        retag(photo.path)
    model = fieldmark.load(tmp_path / "m")
    assert fieldmark.evaluate(model, photos)["seen_in_training"] == 12 and model.predictor_.examples.picture(0)


@given(BOXES, BOXES)
def test_boxes_match_one_to_one_and_the_closest_first(new, old):
    def overlap(*boxes):
        one, other = (
            {(u, v) for u in range(x - SLACK, x + w + SLACK) for v in range(y - SLACK, y + h + SLACK)}
            for x, y, w, h in boxes
        )
        return len(one & other) / len(one | other)

    expected = {}
    for score, i, j in sorted((-overlap(a, b), i, j) for i, a in enumerate(new) for j, b in enumerate(old)):
        if -score >= SAME_OBJECT and i not in expected and j not in expected.values():
            expected[i] = j
    assert same_objects(new, old) == expected
