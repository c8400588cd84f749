"""A person's corrections in the file of answers and in sorted folders: never lost, and never confused with guesses."""

import csv
import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
from pictures import specimen, write_classes

from fieldmark import InputError, read_labelled

OUT = Path("a.csv")


@pytest.fixture(autouse=True)
def _inbox(shapes, tmp_path, monkeypatch):
    """Nine photos, named inbox/a/0.png and so on."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(shapes / "test", "inbox")


@pytest.fixture
def predict(cli, model):
    def run(*more, model=model, photos="inbox", out=OUT):
        outcome = cli("predict", model, photos, "-o", out, *more)
        assert outcome.status == 0, outcome.err
        return outcome

    return run


@pytest.fixture(scope="module")
def renamed(shapes, tmp_path_factory):
    """Another model, which calls the classes x, y and z."""
    import fieldmark

    photos, path = read_labelled(shapes), tmp_path_factory.mktemp("renamed") / "m"
    labels = ["xyz"["abc".index(photo.label)] for photo in photos]
    fieldmark.Recognizer("kdes-pyramid", settings={"words": 16, "levels": (1, 2)}).fit(photos, labels).save(path)
    return path


def rows(path=OUT, delimiter=","):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def edit(changes, delimiter=",", path=OUT):
    """As a spreadsheet would save it."""
    table = [row | changes.get(i, {}) for i, row in enumerate(rows(path))]
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list({name: 0 for row in table for name in row}), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(table)


def labels(*sources):
    return Counter(photo.label for photo in read_labelled(sources))


def sorted_files(folder="sorted"):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).glob("*/*"))


def test_only_checked_rows_are_labels(predict, cli, model, shapes, quick):
    predict()
    assert "24 photos of 3 classes" in cli("train", shapes, OUT, "-o", "m", *quick).out
    assert cli("evaluate", model, OUT).refused("'checked'")
    marks = {0: "x", 1: "TRUE", 2: "no", 3: "FALSE", 4: "0"}
    edit({i: {"checked": mark, "label": "'=new", "status": "unsure" if i else "ok"} for i, mark in marks.items()})
    assert labels(OUT) == {"=new": 2}
    OUT.write_text(OUT.read_text("utf-8").replace(",model,", ",which,"), "utf-8")
    assert labels(OUT) == {"=new": 2}


@pytest.mark.parametrize("note", ['a 5" bird', "fine"])
@pytest.mark.parametrize("ending", [b"", b"\r\n", b"\r\n\r\n"])
def test_a_rerun_keeps_changed_labels(predict, shapes, note, ending):
    predict()
    lines = OUT.read_bytes().splitlines()
    lines[2] = lines[2].replace(b",a,", f",{note},".encode(), 1)
    lines[-1] = lines[-1].replace(b",c,", b",corrected,", 1)
    OUT.write_bytes(edited := b"\r\n".join(lines) + ending)
    shutil.copy(shapes / "train/a/0.png", "inbox/new.png")
    predict()
    assert [row["label"] for row in rows()] == ["a", note, *"abbbcc", "corrected", "a"]
    assert Path("a.old1.csv").read_bytes() == edited and rows()[9]["path"] == str(Path("inbox/new.png"))


def test_a_quote_that_would_swallow_rows_is_named_and_nothing_changes(predict, cli, model):
    predict()
    OUT.write_bytes(edited := OUT.read_bytes().replace(b",b,", b',"maybe b,', 1))
    assert cli("predict", model, "inbox", "-o", OUT).refused("row", "quote") and OUT.read_bytes() == edited


def test_a_last_line_of_a_persons_is_never_lost(predict, shapes):
    predict()
    OUT.write_bytes(edited := OUT.read_bytes() + b"to do: the rest")
    shutil.copy(shapes / "train/a/0.png", "inbox/new.png")
    predict()
    assert Path("a.old1.csv").read_bytes() == edited and len(rows()) == 10


@pytest.mark.parametrize("delimiter", [",", ";"])
def test_checked_rows_and_notes_survive_a_new_model(predict, renamed, delimiter):
    predict()
    edit(
        {0: {"label": "mine", "checked": "yes"}, 1: {"Notes": "blurred, I think"}, 2: {"label": "unmarked"}}, delimiter
    )
    predict()
    assert rows(delimiter=delimiter)[0]["burst_label"] == "mine"
    Path("a.old1.csv").unlink()
    before = OUT.read_bytes()
    predict()
    assert OUT.read_bytes() == before
    assert "a.old1.csv" in predict("--top", 2, model=renamed).err and Path("a.old1.csv").read_bytes() == before
    found = rows(delimiter=delimiter)
    assert [row["label"] for row in found] == ["mine", *"xxyyyzzz"] and found[1]["Notes"] == "blurred, I think"
    assert found[1]["label_2"] and labels(OUT) == {"mine": 1}


def test_a_checked_line_of_json_survives_too(predict, renamed):
    predict(out=(out := Path("a.jsonl")))
    first, *rest = out.read_text().splitlines()
    out.write_text("\n".join([json.dumps(json.loads(first) | {"label": "mine", "checked": True}), *rest]))
    predict(model=renamed, out=out)
    assert [json.loads(line)["label"] for line in out.read_text().splitlines()] == ["mine", *"xxyyyzzz"]


def test_overwriting_sets_aside_a_file_with_checked_rows(predict):
    predict(), predict("--overwrite")
    assert not Path("a.old1.csv").exists()
    for n in (1, 2):
        edit({0: {"label": f"mine {n}", "checked": "yes"}})
        predict("--overwrite")
    assert labels("a.old1.csv") == {"mine 1": 1} and labels("a.old2.csv") == {"mine 2": 1} and len(rows()) == 9


def test_a_file_with_fewer_columns_is_finished(predict):
    predict()
    whole = OUT.read_bytes()
    OUT.write_text("".join(line.rsplit(",", 2)[0] + "\n" for line in OUT.read_text("utf-8-sig").splitlines()[:5]))
    predict()
    assert OUT.read_bytes() == whole


def test_a_row_belongs_to_a_files_content_and_place(predict, shapes, tmp_path, monkeypatch):
    Path("inbox/c/2.png").write_text("cut off")
    predict("--sort-into", "sorted")
    edit({1: {"label": "mine", "checked": "yes"}})
    for name in ("a/0", "a/1", "c/2"):
        shutil.copy(shapes / f"train/b/{name[-1]}.png", f"inbox/{name}.png")
    predict("--sort-into", "sorted")
    assert [row["label"] for row in rows()] == [*"bbabbbccb", "mine"]
    new = Path("inbox/a/0.png").read_bytes()
    assert {path.parent.name for path in Path("sorted").glob("*/*") if path.read_bytes() == new} <= {"b", "unsure"}
    assert len(sorted_files()) == 11  # the copies of the photos that were replaced are the last ones, and stay
    with pytest.raises(InputError, match="changed since it was checked"):
        read_labelled(OUT)
    before = OUT.read_bytes()
    Path("link").symlink_to("inbox")
    for spelling in (tmp_path / "inbox", "link", "sorted/../inbox"):
        predict(photos=spelling)
    monkeypatch.chdir("inbox")
    predict(photos=".", out=tmp_path / OUT)
    assert (tmp_path / OUT).read_bytes() == before


def test_a_later_table_overrides_a_class_folder(cli, quick, tmp_path):
    Path("fix.csv").write_text(f"path,label\n{tmp_path}/inbox/a/0.png,b\ninbox/c/0.png,c\n")
    assert labels("inbox", "fix.csv") == {"a": 2, "b": 4, "c": 3} and labels("fix.csv", "inbox")["a"] == 3
    assert "1 photos take the label of a later source" in cli("train", "inbox", "fix.csv", "-o", "m", *quick).err


def test_a_status_that_rejects_a_label_is_left_out_and_a_strange_one_is_refused():
    statuses = ["OK", "", "wrong", "No", "reject", "?"]
    Path("t.csv").write_text("path,label,status\n" + "".join(f"{n}.jpg,{n},{s}\n" for n, s in enumerate(statuses)))
    assert set(labels("t.csv")) == {"0", "1"}
    Path("t.csv").write_text("path,label,status\n1.jpg,a,nope\n")
    with pytest.raises(InputError, match="row 2: the status 'nope'"):
        labels("t.csv")


def test_sorting_again_keeps_one_copy_a_photo_and_leaves_a_persons_files(predict, renamed, rng):
    predict("--sort-into", "inbox/sorted")
    first = sorted_files("inbox/sorted")
    assert sorted(name.split("/")[1] for name in first) == [f"{c}_{n}.png" for c in "abc" for n in range(3)]
    Path("inbox/sorted/mine").mkdir()
    Path("inbox/sorted", first[0]).rename("inbox/sorted/mine/moved.png")
    specimen(3, rng).save("inbox/sorted/b/added.png")
    predict("--sort-into", "inbox/sorted", model=renamed)
    now = sorted_files("inbox/sorted")
    assert len(now) == 10 and {"mine/moved.png", "b/added.png"} <= set(now)
    assert {name.split("/")[0] for name in now} <= {"mine", "b", "x", "y", "z", "unsure"}
    for row in rows(Path("inbox/sorted/fieldmark-sorted.csv")):
        copy = Path("inbox/sorted", row["copy"])
        assert not copy.exists() or copy.read_bytes() == Path(row["source"]).read_bytes()
    assert "--sort-into made" in predict(out=Path("b.csv")).err and len(rows(Path("b.csv"))) == 9
    assert labels("inbox") == dict.fromkeys("abc", 3)


def test_a_sorted_folder_gives_only_a_persons_labels(predict, rng):
    predict()
    edit({0: {"label": "checked", "checked": "x"}})
    predict("--sort-into", "sorted")
    Path("sorted/unsure").mkdir(exist_ok=True)
    specimen(3, rng).save("sorted/unsure/added.png")
    Path("sorted/moved").mkdir()
    next(Path("sorted/b").iterdir()).rename("sorted/moved/1.png")
    next(Path("sorted/c").iterdir()).rename("sorted/c/renamed.png")
    assert labels("sorted") == {"checked": 1, "moved": 1}


def test_a_users_own_class_may_be_called_empty():
    write_classes(Path("traps"), {"empty": 1, "unknown": 1})
    assert set(labels("traps")) == {"empty", "unknown"}


def test_excel_can_tell_that_the_file_is_utf_8(predict):
    predict()
    assert OUT.read_bytes().startswith(b"\xef\xbb\xbfpath,")


@pytest.mark.parametrize(
    ("known", "saved"),
    [("007", "7"), ("1.10", "1.1"), ("2E5", "2.00E+05"), ("true", "TRUE"), ("3-4", "04-Mar"), ("Mésange", "MÃ©sange")],
)
def test_a_label_that_a_spreadsheet_changed_is_named_with_its_twin(known, saved):
    write_classes(Path("g"), {known: 1, "other": 1})
    Path("t.csv").write_text(f"path,label\ninbox/a/0.png,{saved}\n", "utf-8")
    with pytest.raises(InputError) as error:
        labels("g", "t.csv")
    assert repr(known) in str(error.value) and repr(saved) in str(error.value)


def test_a_person_is_never_empty(cli, model):
    def found(*kinds):
        return [{"category": kind, "conf": 0.9 if kind == "1" else 0.5, "bbox": [0, 0, 1, 1]} for kind in kinds]

    frames = [{"file": f"inbox/a/{n}.png", "detections": found(*kinds)} for n, kinds in enumerate(["2", "12", "3"])]
    Path("md.json").write_text(json.dumps({"images": frames}))
    alone, beside, car = cli("predict", model, "md.json", "--min-confidence", 0.8, "--sort-into", "sorted").rows
    assert (alone["status"], beside["label"], car["status"]) == ("person", "a", "vehicle")
    assert "person" in beside["message"] and "person/0.png" in sorted_files() and not Path("sorted/empty").exists()
