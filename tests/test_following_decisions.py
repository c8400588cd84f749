"""Keywords, sorted copies and Timelapse's file follow the decision that now holds, on the picture that is there."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from pictures import specimen
from PIL import Image
from test_corrections import edit, labels, rows, sorted_files
from test_surveys import keywords

from fieldmark.photos.identity import file_hash

FIRST, RECORD = Path("card/0.jpg"), Path("sorted/fieldmark-sorted.csv")
FOX = {"label": "fox", "checked": "yes"}


@pytest.fixture(autouse=True)
def _card(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    Path("card").mkdir()
    for kind in range(3):
        specimen(kind, rng).save(f"card/{kind}.jpg", quality=95)


@pytest.fixture
def predict(cli, model):
    def run(*more, photos="card", out="a.csv"):
        outcome = cli("predict", model, photos, *more, *(["-o", out] if out else []))
        assert outcome.status == 0, outcome.err
        return outcome

    return run


def tag(*photos):
    """Changes a JPEG's metadata, and not its pixels."""
    for photo in photos:
        photo.write_bytes(b"\xff\xd8\xff\xfe\x00\x06mine" + photo.read_bytes()[2:])


def is_fox(photo=FIRST):
    return keywords(f"{photo}.xmp") == ["fox (checked)"]


def check_first(predict, *options):
    predict(*options)
    edit({0: FOX})
    predict(*options)


def as_released(sidecar):
    sidecar.write_text(re.sub("<fieldmark:.*</fieldmark:[^>]*>", "", sidecar.read_text()))


def folders_of(name):
    return [path.partition("/")[0] for path in sorted_files() if path.endswith(name)]


def test_only_the_file_that_gave_a_checked_keyword_takes_it_back(predict):
    check_first(predict, "--xmp")
    tag(FIRST)
    for out in (None, "other.csv", "other.csv", "other.json"):
        predict("--xmp", out=out)
        assert is_fox()
    edit({0: {"checked": ""}})
    predict("--xmp")
    assert "checked" not in Path("card/0.jpg.xmp").read_text().lower()


def test_a_file_that_was_started_anew_takes_no_keyword_back(predict):
    check_first(predict, "--xmp")
    predict("--xmp", "--overwrite")
    predict("--xmp")
    assert is_fox()


@pytest.mark.parametrize("released", [False, True])
def test_a_replaced_photo_loses_the_checked_keyword(predict, rng, released):
    check_first(predict, "--xmp")
    specimen(1, rng).save(FIRST, quality=95)
    if released:
        as_released(Path("card/0.jpg.xmp"))
    predict("--xmp", out="a.csv" if released else None)
    assert keywords("card/0.jpg.xmp")[0].startswith("b (")


def test_a_turned_photo_and_a_released_sidecar_keep_the_checked_keyword(predict):
    check_first(predict, "--xmp")
    with Image.open(FIRST) as image:
        image.transpose(Image.Transpose.ROTATE_90).save(FIRST, quality=95)
    predict("--xmp", out=None)
    assert is_fox()
    as_released(Path("card/0.jpg.xmp"))
    predict("--xmp", out=None)
    assert is_fox()


def test_a_copy_follows_the_checked_row_of_its_picture(predict):
    check_first(predict)
    Path("again").mkdir()
    for copy in (Path("card/9.jpg"), Path("again/8.jpg")):
        tag(Path(shutil.copy(FIRST, copy)))
        predict("--xmp", "--sort-into", "sorted", photos=copy.parent)
        assert is_fox(copy) and folders_of(copy.name) == ["fox"]


def test_a_row_that_stays_only_for_its_note_is_not_sorted(predict):
    def detect(*sizes):
        boxes = [{"category": "1", "conf": 0.9, "bbox": [0, 0, size, size]} for size in sizes]
        Path("md.json").write_text(json.dumps({"images": [{"file": "card/0.jpg", "detections": boxes}]}))

    detect(1)
    predict(photos="md.json")
    edit({0: {"note": "look"}})
    detect()
    predict("--xmp", "--sort-into", "sorted", photos="md.json")
    assert sorted_files() == ["empty/0.jpg"] and keywords("card/0.jpg.xmp") == ["empty (guess)"]


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize("copies_too", [False, True])
def test_a_tagged_photo_lies_only_under_its_corrected_label(predict, released, copies_too):
    predict("--sort-into", "sorted")
    if released:
        lines = [f"{row['copy']},{row['source']},{file_hash(row['source'])}," for row in rows(RECORD)]
        RECORD.write_text("\n".join(["copy,source,file_hash,checked", *lines]))
    edit({0: FOX})
    tag(*Path("card").iterdir(), *(Path("sorted").glob("*/*") if copies_too else []))
    predict("--sort-into", "sorted")
    assert folders_of("0.jpg") == ["fox"] and len(sorted_files()) == 3 and labels("sorted") == {"fox": 1}
    assert (b"mine" in Path("sorted/fox/0.jpg").read_bytes()) == copies_too


def test_renamed_and_moved_photos_keep_one_copy(predict):
    check_first(predict, "--sort-into", "sorted")
    before = sorted_files()
    tag(*Path("card").iterdir())
    FIRST.rename("card/swap")
    Path("card/1.jpg").rename(FIRST)
    Path("card/swap").rename("card/1.jpg")
    predict("--sort-into", "sorted")
    Path("card").rename("moved")
    predict("--sort-into", "sorted", photos="moved")
    assert sorted_files() == before and all(Path(row["source"]).exists() for row in rows(RECORD))


def test_a_copy_follows_a_mark_that_is_taken_back(predict):
    check_first(predict, "--sort-into", "sorted")
    predict("--sort-into", "sorted", out=None)
    assert [row["checked"] for row in rows(RECORD) if row["copy"] == "fox/0.jpg"] == ["yes"]
    edit({0: {"checked": ""}})
    predict("--sort-into", "sorted")
    assert not any(row["checked"] for row in rows(RECORD))


def test_an_edited_copy_stays_and_a_tagged_one_is_still_a_guess(predict, rng):
    predict("--sort-into", "sorted")
    edited, tagged = (next(Path("sorted").glob(f"*/{n}.jpg")) for n in (0, 1))
    specimen(0, rng).save(edited)
    mine = edited.read_bytes()
    tag(tagged.rename(tagged.with_name("renamed.jpg")))
    edit({0: FOX})
    predict("--sort-into", "sorted")
    assert edited.read_bytes() == mine and len(sorted_files()) == 4 and labels("sorted") == {"fox": 1}


def test_sorting_unchanged_photos_again_reads_none(predict):
    predict("--sort-into", "sorted")
    next(Path("sorted").glob("*/1.jpg")).rename("sorted/by hand.jpg")
    check_first(predict, "--sort-into", "sorted", "--xmp")
    opened, watching = [], [True]
    sys.addaudithook(lambda event, args: opened.append(str(args[0])) if watching and event == "open" else None)
    try:
        predict("--sort-into", "sorted")
    finally:
        watching.clear()  # a hook cannot be removed
    assert opened and not [name for name in opened if name.endswith(".jpg")]


def test_timelapse_gets_a_correction_after_its_photo_was_renamed_and_its_box_shifted(predict):
    def detect(names, left):
        boxes = [{"category": "1", "conf": 0.9, "bbox": [left + x, 0, 0.4, 0.9]} for x in (0, 0.5)]
        Path("md.json").write_text(json.dumps({"images": [{"file": name, "detections": boxes} for name in names]}))

    detect(["card/0.jpg"], 0)
    predict(photos="md.json")
    edit({1: FOX})
    tag(FIRST.rename("card/renamed.jpg"))
    shutil.copy("card/1.jpg", FIRST)
    detect(["card/0.jpg", "card/renamed.jpg"], 0.03)
    assert "holds 1 checked row" in predict("a.csv", photos="md.json", out="t.json").err
    frames = json.loads(Path("t.json").read_text())["images"]
    checked = [[box["fieldmark_status"] == "checked" for box in frame["detections"]] for frame in frames]
    assert checked == [[False, False], [False, True]]
