"""Learning to find drawn discs among sticks, on the tiny backbone."""

import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from fieldmark.core.errors import InputError, PhotoError
from fieldmark.core.threads import thread_limit
from fieldmark.core.trees import tree_from_bytes, tree_to_bytes
from fieldmark.find.boxes import around, centres, certain, overlaps
from fieldmark.find.finder import Finder
from fieldmark.find.learning import learn
from fieldmark.find.marks import Marked, check_marks, fold_groups
from fieldmark.find.metrics import match, measure
from fieldmark.model.registry import stage_to_tree

SPACING = 70


def drawn(size, boxes, rng):
    picture = Image.fromarray(rng.integers(190, 220, (size[1], size[0], 3), np.uint8))
    pen = ImageDraw.Draw(picture)
    for start in rng.random((size[0] * size[1] // 15_000, 2)) * size:
        pen.line([*start, *(start + rng.uniform(-40, 40, 2))], fill="green", width=3)
    for box in boxes:
        pen.ellipse(box.tolist(), fill=(rng.integers(150, 200), 60, 60), outline="black", width=2)
    return Marked("plate.png", lambda: picture, size, boxes)


def plate(rng, size=(210, 210)):
    """Discs of 22 to 56 pixels, in most squares of a grid."""
    corners = np.mgrid[: size[0] : SPACING, : size[1] : SPACING].reshape(2, -1).T
    corners = rng.permutation(corners)[: round(0.7 * len(corners))]
    middles = corners + SPACING / 2 + rng.uniform(-7, 7, corners.shape)
    return drawn(size, around(middles, rng.uniform(22, 56, (len(corners), 1))), rng)


def quickly(photos, backbone, effort):
    with thread_limit(1):
        return learn(photos, Finder(backbone=str(backbone)), effort=effort)


@pytest.fixture(scope="module")
def plates():
    """In two groups, so that there are only two heads to train."""
    rng = np.random.default_rng(0)
    return [replace(plate(rng), group=f"day {k % 2}") for k in range(10)]


@pytest.fixture(scope="module")
def learned(plates, backbone):
    """The first photo's first disc was left unmarked, and the last photo has none."""
    empty = replace(drawn((210, 210), np.zeros((0, 4)), np.random.default_rng(1)), group="day 0")
    return quickly([replace(plates[0], boxes=plates[0].boxes[1:]), *plates[1:], empty], backbone, 0.25)


def test_new_photos_are_counted_as_the_held_out_ones_promised(learned, rng):
    photos = [plate(rng) for _ in range(6)]
    found = [learned.finder.find(photo.open(), threshold=0) for photo in photos]
    measures = measure(found, [certain(photo.boxes) for photo in photos], learned.finder.threshold_)
    assert measures["ap50"] > 0.95 and abs(measures["count_error"]) < 0.1
    assert learned.ap50 > 0.9 and learned.estimates["recall"].value > 0.9 and learned.estimates["precision"].value > 0.9


def test_an_object_that_was_left_unmarked_is_pointed_out(learned, plates):
    assert overlaps(learned.unmarked[0].boxes[0], plates[0].boxes[0]) > 0.5
    assert sum(map(len, learned.unmarked)) == 1


def test_no_object_is_cut_or_doubled_at_a_seam(learned, rng):
    middles = 40 + np.arange(30)[:, None] * np.array([67, 0]) + [0, 30]  # so that they meet the seams in every way
    photo = drawn((2030, 140), around(middles, np.full(2, 44)), rng)
    found = learned.finder.find(photo.open())
    matches = match(found.boxes, found.confidences, photo.boxes, least=0.6)
    assert sorted(matches) == list(range(30))


def test_touching_objects_are_told_apart(learned, rng):
    photo = drawn((210, 140), around(np.array([[60.0, 70], [100, 70], [140, 70]]), np.full(2, 40)), rng)
    found = learned.finder.find(photo.open())
    assert sorted(match(found.boxes, found.confidences, photo.boxes)) == [0, 1, 2]


def test_threads_and_a_saved_copy_find_the_same(learned, rng):
    picture = plate(rng, (490, 350)).open()
    tree = tree_from_bytes(tree_to_bytes(stage_to_tree(learned.finder)))
    reloaded = Finder(**tree["settings"])
    vars(reloaded).update(tree["learned"])
    with ThreadPoolExecutor(3) as pool, thread_limit(1):
        alone, together = learned.finder.find(picture), reloaded.find(picture, spread=pool.map)
    assert len(alone) > 20
    np.testing.assert_array_equal(alone.boxes, together.boxes)
    np.testing.assert_array_equal(alone.confidences, together.confidences)


def test_memory_does_not_grow_with_the_picture(learned, rng):
    peaks = []
    for side in (420, 980):
        picture = plate(rng, (side, side)).open()
        tracemalloc.start()
        learned.finder.find(picture)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.parametrize("size", [(1, 1), (3, 400), (300, 200)])
def test_a_blank_picture_of_any_shape_has_no_objects(learned, size):
    assert learned.finder.find(Image.new("L", size, 205)).boxes.shape == (0, 4)


def test_a_photo_beyond_the_limit_is_refused(learned, plates, monkeypatch):
    monkeypatch.setattr("fieldmark.find.finder.MOST_OBJECTS", 3)
    with pytest.raises(PhotoError, match="the limit is 3"):
        learned.finder.find(plates[1].open())


def test_finding_needs_none_of_the_training_libraries(learned, tmp_path):
    (tmp_path / "finder").write_bytes(tree_to_bytes(stage_to_tree(learned.finder)))
    code = """if True:
        import pathlib, sys
        from PIL import Image
        from fieldmark.core.trees import tree_from_bytes
        from fieldmark.find.finder import Finder
        tree = tree_from_bytes(pathlib.Path(sys.argv[1]).read_bytes())
        finder = Finder(**tree["settings"])
        vars(finder).update(tree["learned"])
        finder.find(Image.new("RGB", (99, 99)))
        print(*{name.partition(".")[0] for name in sys.modules})"""
    done = subprocess.run([sys.executable, "-c", code, tmp_path / "finder"], capture_output=True, text=True, check=True)
    modules = set(done.stdout.split())
    assert "onnxruntime" in modules and not modules & {"sklearn", "scipy", "numba", "cv2"}


@pytest.mark.slow
def test_points_are_enough(plates, backbone, rng):
    clicked = [replace(photo, boxes=np.zeros((0, 4)), points=centres(photo.boxes)) for photo in plates]
    finder, photo = quickly(clicked, backbone, 0.15).finder, plate(rng, (350, 350))
    assert measure([finder.find(photo.open(), threshold=0)], [certain(photo.boxes)], finder.threshold_)["ap50"] > 0.8


def marked(*boxes, **fields):
    return Marked("slide.jpg", None, (100, 80), np.array(boxes, float).reshape(-1, 4), **fields)


BOX = (10, 10, 30, 30)


@pytest.mark.parametrize(
    ("photos", "words"),
    [
        ([], "no marked objects in no photos. Mark every object"),
        ([marked(*[BOX] * 9), marked()], "9 marked objects in 1 photo. Mark every object in at least 2 photos"),
        ([marked(BOX), marked(BOX)], "at least 5 in all"),
        ([marked(*[(10, 10, 13, 13)] * 3)] * 2, "too small .* 3 pixels across.* closer or larger photos"),
        ([marked(*[(0.1, 0.1, 0.3, 0.3)] * 3)] * 2, "too small .* in pixels"),
        ([marked(BOX, (120, 5, 140, 25))], "120,5 in slide.jpg covers none of its 100x80"),
        ([marked((5, 5, np.nan, 9))], "5,5 in slide.jpg"),
        ([marked(points=np.array([[50, 90]]))], "50,90 in slide.jpg"),
        ([marked(points=np.ones((100_001, 2)))], "the limit is 100,000"),
    ],
)
def test_marks_that_cannot_teach_get_a_message_that_says_what_to_mark(photos, words):
    with pytest.raises(InputError, match=words):
        check_marks(photos)


def test_a_group_stays_in_one_fold_and_every_fold_has_objects():
    photos = [marked(BOX, group="a"), marked(), marked(BOX, BOX, group="b"), marked(BOX, group="a"), marked(BOX)]
    groups, folds = fold_groups(photos, 4)
    assert groups[0] == groups[3] and folds[0] == folds[3]
    assert set(folds) == set(folds[[0, 2, 4]]) == {0, 1, 2}
    assert sorted(fold_groups([marked(BOX, group="a")] * 3, 4)[1]) == [0, 1, 2]
