"""Running `predict` again gives what a fresh run would, plus what people wrote."""

import builtins
import io
import json
import shutil
from pathlib import Path

import pytest
from pictures import detections, retag, rotate, shoot, specimen
from test_corrections import edit, rows

import fieldmark

OUT, CORRECTION = Path("a.csv"), {"label": "badger", "checked": "yes"}
LEFT, RIGHT = (4, 8, 30, 40), (44, 10, 32, 36)


@pytest.fixture(autouse=True)
def _card(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    for n in range(6):
        shoot(Path(f"card/{n}.jpg"), specimen(n % 3, rng))


@pytest.fixture
def predict(cli, model):
    def run(source="card", *more, out=OUT):
        outcome = cli("predict", model, source, "-o", out, *more)
        assert outcome.status == 0, outcome.err
        return outcome

    return run


@pytest.fixture
def differences(predict):
    """Runs again, and gives the cells in which each row differs from a fresh run's."""

    def run(*words):
        predict(*words)
        Path("fresh.csv").unlink(missing_ok=True)
        predict(*words, out="fresh.csv")
        found, fresh = rows(), rows(Path("fresh.csv"))
        assert len(found) == len(fresh) and [name for name in found[0] if name != "note"] == list(fresh[0])
        changes = (
            {name: cell for name, cell in row.items() if cell != other.get(name, "") and name != "burst_label"}
            for row, other in zip(found, fresh, strict=True)
        )
        return {i: cells for i, cells in enumerate(changes) if cells}

    return run


def test_corrections_outlast_keywords_and_a_corrected_clock(predict, differences):
    predict()
    edit({1: CORRECTION, 2: {"note": "blurred"}})
    for n in range(6):
        retag(Path(f"card/{n}.jpg"), taken=f"2024:05:01 1{n}:00:00")
    assert [photo.label for photo in fieldmark.read_labelled(OUT)] == ["badger"]
    assert differences() == {1: CORRECTION, 2: {"note": "blurred"}} and rows()[1]["taken"] == "2024-05-01T11:00:00"


@pytest.mark.parametrize("turn", [rotate, lambda path: retag(path, orientation=6)], ids=["pixels", "tag"])
def test_a_checked_box_turns_with_its_photo(predict, turn):
    predict(detections(Path("md.json"), {"card/0.jpg": [LEFT]}))
    edit({0: CORRECTION})
    turn(Path("card/0.jpg"))
    assert [photo.box for photo in fieldmark.read_labelled(OUT)] == [(16, 4, 40, 30)]
    Path("t.csv").write_text("path,x_px,y,width,height\ncard/0.jpg,16,4,40,30\n")
    predict("t.csv")
    assert [(row["label"], row["x"], row["width"]) for row in rows()] == [("badger", "16", "40")]


def test_a_box_that_moves_a_little_keeps_its_correction(predict, cli):
    predict(detections(Path("md.json"), {f"card/{n}.jpg": [LEFT] for n in range(3)}))
    edit(dict.fromkeys(range(3), CORRECTION))
    predict(detections(Path("md.json"), {f"card/{n}.jpg": [(5, 10, 30, 39)] for n in range(3)}))
    assert [(row["label"], row["x"]) for row in rows()] == [("badger", "5")] * 3
    assert [line["photos"] for line in json.loads(cli("counts", OUT, "--json").out)] == [3]


def test_boxes_that_a_detector_has_dropped_go_unless_a_person_wrote_in_their_rows(predict, cli):
    predict(detections(Path("md.json"), {f"card/{n}.jpg": [LEFT] for n in range(3)}))
    edit({1: CORRECTION, 2: {"note": "a leaf?"}})
    predict("md.json", "--min-confidence", 0.95)
    found = [(row["path"][-5], row["label"] or row["status"], row["note"]) for row in rows()]
    assert found == [("0", "empty", ""), ("1", "badger", ""), ("2", "empty", ""), ("2", "gone", "a leaf?")]
    assert [(line["label"], line["photos"]) for line in json.loads(cli("counts", OUT, "--json").out)] == [
        ("badger", 1),
        (None, 2),
    ]
    predict("md.json")
    assert [(bool(row["label"]), row["note"]) for row in rows()] == [(True, ""), (True, ""), (True, "a leaf?")]


def test_rows_follow_their_table_and_the_number_of_guesses(predict, differences):
    def table(site, day, count=3):
        lines = [f"card/{n}.jpg,{site if n else 'west'},2024-05-{day} 1{n}:00:00" for n in range(count)]
        Path("t.csv").write_text("\n".join(["path,site,datetime", *lines]))

    table("north", 10)
    predict("t.csv", "--top", 3)
    edit({0: {"site": "east"}, 1: CORRECTION})
    table("south", 11)
    assert differences("t.csv") == {0: {"site": "east"}, 1: CORRECTION}
    table("south", 11, count=2)
    assert differences("t.csv", "--top", 2)[0] == {"site": "east"} and rows()[0]["label_2"]


@pytest.mark.parametrize("folder", ["card", "archive"], ids=["renamed", "moved"])
def test_rows_follow_files_that_are_renamed_or_moved(predict, differences, folder):
    predict()
    edit({1: CORRECTION})
    Path("card").rename(folder)
    for n in range(6):
        Path(folder, f"{n}.jpg").rename(Path(folder, f"north {9 - n}.jpg"))
    Path(folder, "north 9.jpg").unlink()
    assert differences(folder) == {4: CORRECTION}
    assert [photo.path for photo in fieldmark.read_labelled(OUT)] == [Path(folder, "north 8.jpg")]


def test_files_that_swap_names_keep_their_own_rows(predict, differences):
    predict()
    edit({0: CORRECTION})
    for old, new in (("0", "x"), ("1", "0"), ("x", "1")):
        Path(f"card/{old}.jpg").rename(f"card/{new}.jpg")
    assert differences() == {1: CORRECTION}


def test_another_cards_rows_stay_while_it_is_away(predict, cli, rng):
    predict()
    edit({0: CORRECTION})
    shutil.move("card", "drawer")
    predict(shoot(Path("second/0.jpg"), specimen(0, rng)).parent)
    assert [row["path"][0] for row in rows()] == list("ccccccs") and "missing" in rows()[0]["message"]


@pytest.mark.parametrize("source", ["card", "md.json"])
def test_a_rerun_reads_no_unchanged_file(predict, monkeypatch, source):
    detections(Path("md.json"), {f"card/{n}.jpg": [LEFT, RIGHT][: n % 3] for n in range(6)})
    predict(source)
    before, opened, real = OUT.read_bytes(), [], io.open

    def spy(file, *more, **options):
        opened.append(str(file))
        return real(file, *more, **options)

    for module in (builtins, io):
        monkeypatch.setattr(module, "open", spy)
    predict(source)
    assert str(OUT) in opened and not [name for name in opened if name.endswith(".jpg")] and OUT.read_bytes() == before


def test_a_persons_title_remarks_and_odd_columns_stay(predict):
    predict()
    header, first, *rest = OUT.read_text("utf-8-sig").splitlines()
    lines = ["Spring survey", header + ",note,note,", first + ",one,two,three,four", "ask about this one", *rest]
    OUT.write_text("\n".join(lines) + "\n")
    Path("card/0.jpg").rename("card/9.jpg")
    predict("card", "--top", 2)
    title, header, *_, last, remark = OUT.read_text("utf-8-sig").splitlines()
    assert (title, remark) == ("Spring survey", "ask about this one") and header.endswith("file_hash,note,note,")
    assert last.startswith(str(Path("card/9.jpg"))) and last.endswith(",one,two,three,four")
