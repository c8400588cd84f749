import csv
import shutil

import numpy as np
import pytest
from PIL import Image, ImageColor, ImageDraw

from fieldmark.record.named_files import NamedFile
from fieldmark.record.pooling import Naming
from fieldmark.record.rows import box_in
from fieldmark.views import counted
from fieldmark.views.boxes import COLOURS, LONGEST, drawing_size


@pytest.fixture
def photos(shapes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for site, kind in (("north", "a"), ("south", "b")):
        (tmp_path / "photos" / site).mkdir(parents=True)
        Image.open(shapes / f"test/{kind}/0.png").save(tmp_path / "photos" / site / "1.jpg", quality=95)
    return tmp_path / "photos"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_boxes_lie_on_the_upright_photo_in_their_class_s_colour_and_doubtful_ones_are_dashed(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.new("RGB", (500, 1000), "grey").save(path := tmp_path / "turned.jpg", exif=exif)
    namings = [Naming("a", 0.9, "ok"), Naming("b", 0.5, "unsure"), Naming("b", 1, "checked")]
    file = NamedFile(str(path), None, (), namings, [(100, 100, 200, 200), (400, 100, 200, 200), (700, 100, 200, 200)])
    colours = dict(zip("ab", COLOURS, strict=False))
    bottom_edges = np.asarray(counted.counted_picture(file, colours))[-500:][299]
    shares = [
        (bottom_edges[x : x + 200] == ImageColor.getrgb(colours[name])).all(axis=1).mean()
        for x, name in ((100, "a"), (400, "b"), (700, "b"))
    ]
    assert shares[0] == shares[2] == 1 and 0.4 < shares[1] < 0.7
    title, _, keys = counted._content(file, colours)
    assert [title, *(key.text for key in keys[:2])] == ["3 objects", "a: 1", "b: 2 (1 doubtful, 1 checked)"]


def test_a_drawing_is_large_enough_for_its_objects_and_no_larger():
    assert drawing_size((80, 64), [(0, 0, 30, 30)]) == (1000, 800)
    assert drawing_size((6000, 4000), [(0, 0, 900, 900)]) == (1600, 1067)
    assert drawing_size((6000, 4000), [(0, 0, 72, 72)]) == (3000, 2000)
    assert drawing_size((20000, 20000), [(0, 0, 8, 8)]) == (LONGEST, LONGEST)


def test_namesakes_stay_apart_also_over_several_runs(cli, model, photos, tmp_path):
    for source in (photos / "north", photos / "south", photos):
        assert cli("predict", model, source, "--draw", "drawn").status == 0
    drawn = contents(tmp_path / "drawn")
    assert sorted(drawn) == ["1.counted.jpg", "south_1.counted.jpg"] and len(set(drawn.values())) == 2


def test_drawings_are_never_taken_for_photos(cli, model, photos):
    for folder in (photos / "drawn", photos, photos / "north"):
        assert len(cli("predict", model, photos, "--draw", folder).rows) == 2
    assert len(cli("predict", model, photos).rows) == 2
    assert len(cli("predict", model, *photos.glob("*/*.jpg"), "--draw", photos / "drawn").rows) == 2


def test_only_its_own_untouched_drawings_are_replaced(cli, model, photos, tmp_path):
    (drawn := tmp_path / "drawn").mkdir()
    shutil.copy(photos / "south/1.jpg", drawn / "1.counted.jpg")
    assert cli("predict", model, photos / "north", "--draw", drawn).status == 0
    painted = Image.open(drawn / "north_1.counted.jpg")
    ImageDraw.Draw(painted).line((0, 0, 300, 300), "red", 9)
    painted.save(drawn / "north_1.counted.jpg", comment=painted.info["comment"])
    before = contents(drawn)
    assert cli("predict", model, photos / "north", "--draw", drawn).status == 0
    assert before.items() < contents(drawn).items()
    assert cli("predict", model, photos, "--draw", drawn / "1.counted.jpg").refused("is a file")


def test_corrections_and_resumed_rows_are_drawn(cli, model, photos, tmp_path, monkeypatch):
    (tmp_path / "boxes.csv").write_text(
        "path,x,y,width,height\nphotos/north/1.jpg,20,12,40,40\nphotos/north/1.jpg,2,2,12,12\n"
    )
    command = ("predict", model, "boxes.csv", "-o", "answers.csv", "--draw", "drawn")
    assert cli(*command).status == 0
    with (tmp_path / "answers.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    rows[1] |= {"label": "moth", "checked": "yes"}
    with (tmp_path / "answers.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    before, shown, draw = contents(tmp_path / "drawn"), [], counted.counted_picture
    monkeypatch.setattr(counted, "counted_picture", lambda file, colours: shown.append(file) or draw(file, colours))
    assert cli(*command).status == cli(*command).status == 0
    [file] = shown  # the last run had nothing new to draw
    assert [naming.label for naming in file.namings] == [rows[0]["label"], "moth"]
    assert file.boxes == [(20, 12, 40, 40), (2, 2, 12, 12)]
    after = contents(tmp_path / "drawn")
    assert before.keys() == after.keys() and before != after


def test_found_objects_are_drawn_and_so_is_a_photo_with_none(cli, seed_finder, trays, tmp_path, monkeypatch):
    Image.new("RGB", (300, 240), (222, 214, 196)).save(bare := tmp_path / "bare.png")
    shown, draw = {}, counted.counted_picture
    monkeypatch.setattr(
        counted, "counted_picture", lambda file, colours: draw(shown.setdefault(file.name, file), colours)
    )
    *rows, _ = cli("predict", seed_finder, tray := trays / "test/01.jpg", bare, "--draw", tmp_path / "drawn").rows
    assert len(rows) > 3 and shown[str(tray)].boxes == list(map(box_in, rows)) and shown[str(bare)].boxes == [None]
    assert sorted(contents(tmp_path / "drawn")) == ["01.counted.jpg", "bare.png.counted.jpg"]
