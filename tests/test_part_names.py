"""A part has one name and one number, in `explain`, `search` and `discover`."""

import csv
import json
import shutil
from pathlib import Path

import pytest

import fieldmark
from fieldmark.cli.app import run
from fieldmark.views.explained import explained


@pytest.fixture(scope="module")
def trained(shapes, tmp_path_factory):
    path = tmp_path_factory.mktemp("names") / "m"
    quick = ["--method", "parts-classic", "--set", "words=8", "--set", "samples=100"]
    assert run(["train", str(shapes), "-o", str(path), *quick]) == 0
    return path


@pytest.fixture
def named(cli, trained, tmp_path):
    path = shutil.copy(trained, trained.with_name(tmp_path.name))
    assert "  3  bill\n  4  part 4\n  5  =翼" in cli("name", path, "3=bill", "part 5==翼").out
    return path


def test_a_name_is_kept_and_changes_no_answer(cli, trained, named, shapes, tmp_path):
    fieldmark.load(named).name_parts({"BILL": "beak", 5: None}).save(tmp_path / "again")
    again = fieldmark.load(tmp_path / "again")
    assert again.part_names_[3:6] == ["beak", "part 4", "part 5"]
    assert cli("predict", named, shapes / "test").out == cli("predict", trained, shapes / "test").out
    assert "bill (part 3)" in cli("info", named).out and fieldmark.load(named).predictor_.examples.picture(0)
    assert json.loads(cli("name", named, "bill=", "--json").out)[2] == {"number": 3, "name": "part 3"}


def test_explain_search_and_discover_mean_the_same_part(cli, named, shapes, tmp_path):
    photo, model = shapes / "test/a/0.png", fieldmark.load(named)
    assert cli("discover", photo.parent, "-o", tmp_path, "--model", named).status == 0
    rows = list(csv.DictReader((tmp_path / "parts.csv").read_text("utf-8-sig").splitlines()))
    boxes = {r["part"].lstrip("'"): tuple(int(r[k]) for k in ("x", "y", "width", "height")) for r in rows[:9]}
    why = model.explain(photo)
    assert boxes == {part.name: part.box for part in why.parts if part.box} and "bill" in boxes
    index = fieldmark.index(shapes / "train", model)
    for part in (row.part for row in explained(why, 100, 20).rows):
        assert index.space.region(part.number) == index.space.region(part.name) == part.region
    hits = [cli("search", photo, "--in", shapes / "train", "--model", named, "--part", p).out for p in (3, "Bill", 4)]
    assert hits[0] == hits[1] != hits[2]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("bill", "PART=NAME"),
        ("10=tail", "from 1 to 9"),
        ("4=Bill", "Two parts"),
        ("4=7", "another part"),
        ("4=Part 7", "another part"),
        ("4=whole photo", "another part"),
        ("whole photo=all", "not a part"),
        ("4=" + "x" * 41, "at most 40"),
        ("4=\x1b[2J", "printable"),
    ],
)
def test_a_name_that_would_confuse_is_refused_and_nothing_is_changed(cli, named, change, words):
    before = Path(named).read_bytes()
    assert cli("name", named, "1=fine", change).refused(words) and Path(named).read_bytes() == before


def test_a_released_model_can_be_named_without_its_backbone(cli, tmp_path):
    path = shutil.copy(Path(__file__).with_name("format1") / "0.2.0/parts.fieldmark", tmp_path)
    cli("name", path, "2=eye")
    assert json.loads(cli("info", path, "--json").out)["part_names"] == {"part 2": "eye"}


def test_discover_takes_either_a_model_with_parts_or_a_method(cli, trained, model, shapes, tmp_path):
    assert cli("discover", shapes, "-o", tmp_path, "--model", trained, "--method", "parts").refused("its own parts")
    assert cli("discover", shapes, "-o", tmp_path, "--model", model).refused("no templates")
