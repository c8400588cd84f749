"""The rows of a model that finds objects: resuming, corrections and counts."""

import json
import shutil
from pathlib import Path

import pytest
from pictures import retag
from test_corrections import edit, rows

from fieldmark.demo.trays import draw_tray
from fieldmark.output.view import View

OUT = Path("a.csv")


@pytest.fixture
def predict(cli, seed_finder, trays, rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("new").mkdir()
    for name in ("01.jpg", "02.jpg"):
        shutil.copy(trays / "test" / name, "new")
    draw_tray(rng, (240, 180), filled=0)[0].save("new/bare.png")
    return lambda *more: cli("predict", seed_finder, "new", *more)


def test_a_stopped_run_is_finished_with_the_rows_of_a_fresh_one(predict, monkeypatch):
    put = View.put

    def until_second(view, job, answers):
        if job.photo.path.stem == "02":
            raise MemoryError
        put(view, job, answers)

    with monkeypatch.context() as patch:
        patch.setattr(View, "put", until_second)
        assert predict("-o", OUT).refused("memory")
    assert "answers for 1 photos; 2 are left" in predict("-o", OUT).err and "0 are left" in predict("-o", OUT).err
    *objects, bare = found = rows()
    assert found == predict().rows and list(bare)[-1] == "found" and (bare["status"], bare["found"]) == ("empty", "")
    assert len(objects) > 10 and all(0 < float(row["found"]) <= 1 and row["width"] for row in objects)
    assert not list(Path().glob("*.old*"))


def test_corrections_deletions_and_additions_outlast_a_rerun(predict):
    predict("-o", OUT)
    count = len(rows())
    edit({0: {"label": "mine", "checked": "yes"}, 1: {"note": "chipped"}})
    lines = OUT.read_text("utf-8").splitlines()
    del lines[3]
    OUT.write_text("\n".join([*lines, "new/bare.png,missed,,,,,,10,10,20,20,,yes"]) + "\n", "utf-8")
    Path("new/01.jpg").rename("new/00.jpg")
    assert "0 are left" in predict("-o", OUT).err and len(rows()) == count - 1
    assert "3 are left" not in predict("-o", OUT).err and len(rows()) == count - 1
    predict("-o", OUT, "--top", 2)  # which looks at the photos again
    first, second, *_, last = found = rows()
    assert (first["path"], first["label"], second["note"]) == (str(Path("new/00.jpg")), "mine", "chipped")
    assert (last["label"], last["x"]) == ("missed", "10") and len(found) == count and second["label_2"]


def test_photos_taken_one_after_another_show_different_individuals(predict, cli):
    for n in (1, 2):
        retag(Path(f"new/0{n}.jpg"), taken=f"2024:05:01 10:00:0{n}")
    predict("-o", OUT)
    total, same_scene = (
        sum(line["individuals"] for line in json.loads(cli("counts", OUT, "--json", *options).out))
        for options in ([], ["--event-gap", 30])
    )
    assert total == len(rows()) - 1 > same_scene
