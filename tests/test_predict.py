import csv
import os
import shutil
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from pictures import specimen, write_classes
from PIL import Image

import fieldmark
from fieldmark.formats.folders.sorting import folder_name

HEADER = "path,label,confidence,runner_up,novelty,status,message,x,y,width,height,model"


def test_rows_follow_the_contract(cli, model, shapes):
    outcome = cli("predict", model, shapes / "test", "--top", 9)
    later = ",label_2,confidence_2,label_3,confidence_3,checked,taken,burst,burst_label,file_hash"
    assert outcome.out.splitlines()[0] == HEADER + later
    assert [row["label"] for row in outcome.rows] == list("aaabbbccc")
    for row in outcome.rows:
        assert sum(float(row[name]) for name in row if "confidence" in name) == pytest.approx(1, abs=1e-3)
        assert row["runner_up"] == row["label_2"]


def test_bad_flat_and_tiny_pictures_keep_their_rows(cli, model, shapes, tmp_path):
    (tmp_path / "1.jpg").write_text("text")
    Image.new("L", (64, 64), 128).save(tmp_path / "2.png")
    Image.new("RGB", (1, 1), "red").save(tmp_path / "3.png")
    shutil.copy(shapes / "test/b/0.png", tmp_path / "4.jpg")
    before = sorted(tmp_path.iterdir())
    outcome = cli("predict", model, tmp_path)
    assert [row["status"] for row in outcome.rows] == ["error", "unknown", "unknown", "ok"] and outcome.rows[3][
        "label"
    ] == "b"
    assert "1.jpg" in outcome.err and "nan" not in outcome.out and sorted(tmp_path.iterdir()) == before


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_a_file_cut_anywhere_is_finished_with_no_row_twice(cli, model, shapes, tmp_path, suffix):
    out = tmp_path / f"out{suffix}"
    cli("predict", model, shapes / "test", "-o", out)
    whole = out.read_bytes()
    first = whole.index(b"\n")
    for cut in (0, 2, 7, first - 20, first, first + 1, len(whole) // 2, *range(len(whole) - 40, len(whole) + 1, 3)):
        out.write_bytes(whole[:cut])
        assert cli("predict", model, shapes / "test", "-o", out).status == 0
        assert out.read_bytes() == whole and list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize("text", ["my notes", "a,b\n1,2\n", '{"path": "x"}\n', "\xff\n"])
@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_any_other_file_needs_overwrite(cli, model, shapes, tmp_path, text, suffix):
    (out := tmp_path / f"out{suffix}").write_bytes(text.encode("latin-1"))
    assert cli("predict", model, shapes / "test", "-o", out).refused("UTF-8" if "\xff" in text else "--overwrite")
    assert out.read_bytes() == text.encode("latin-1")
    assert cli("predict", model, shapes / "test", "-o", out, "--overwrite").status == 0 and "0.png" in out.read_text()
    assert out.with_stem("out.old1").read_bytes() == text.encode("latin-1")


def test_names_stay_text_on_a_cp1252_console(quick, cli, tmp_path):
    names = ["=1+1", "Mésange 鳥", "<b>x<b>"]
    write_classes(tmp_path / "data", dict.fromkeys(names, 5))
    (tmp_path / "data/Mésange 鳥/0.png").rename(photo := tmp_path / "data/Mésange 鳥/鳥 [1],a.png")
    assert cli("train", tmp_path / "data", "-o", tmp_path / "m", *quick).status == 0
    for words in (["info", "m"], ["predict", "m", photo, "data/=1+1/1.png"]):
        command = [sys.executable, "-m", "fieldmark", *words]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True
        )
    rows = list(csv.reader(done.stdout.decode().splitlines()))
    assert [row[:2] for row in rows[1:]] == [[str(photo), "Mésange 鳥"], ["data/=1+1/1.png", "'=1+1"]]


def test_sorting_copies_and_never_overwrites(cli, model, shapes, tmp_path):
    shutil.copytree(shapes / "train/a", inbox := tmp_path / "inbox")
    shutil.copytree(shapes / "test/a", inbox / "more")
    Image.new("L", (9, 9)).save(inbox / "flat.png")
    (inbox / "sorted/a").mkdir(parents=True)
    (inbox / "sorted/a/0.png").write_text("mine")
    for _ in range(2):
        assert len(cli("predict", model, inbox, "--sort-into", inbox / "sorted").rows) == 12
    assert len(list(inbox.glob("sorted/*/*"))) == 13 and (inbox / "sorted/a/0.png").read_text() == "mine"
    assert (inbox / "sorted/unknown/flat.png").exists() and (inbox / "0.png").exists()


def test_no_label_leads_out_of_the_target_or_into_a_status_folder(tmp_path):
    labels = ["..", ".", "../x", "/etc", "a\\b", "a/b", "a%2Fb", "C:x", "Unknown", "nul", "x" * 400, ""]
    names = [folder_name(label) for label in labels]
    assert len(set(names)) == len(labels) and "unknown" not in map(str.lower, names)
    assert all((tmp_path / name).resolve().parent == tmp_path for name in names)


@pytest.mark.slow
def test_memory_does_not_grow_with_the_number_of_photos(model, shapes):
    recognizer, peaks = fieldmark.load(model), []
    for count in (200, 1000):
        tracemalloc.start()
        assert sum(answer.label == "a" for answer in recognizer.answers([shapes / "test/a/0.png"] * count)) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


def test_fifty_megapixels(model, rng, tmp_path):
    specimen(1, rng).resize((8000, 6400), Image.Resampling.NEAREST).save(tmp_path / "large.jpg")
    assert np.isfinite(fieldmark.load(model).predict_proba([tmp_path / "large.jpg"])).all()


def test_wildcards_are_expanded_on_windows(model, shapes):
    code = "import os, types, typer.core; from fieldmark.cli.app import main; "
    code += "typer.core.os = types.SimpleNamespace(**vars(os) | {'name': 'nt'}); main()"
    done = subprocess.run([sys.executable, "-c", code, "predict", model, shapes / "test/a/*.png"], capture_output=True)
    assert len(done.stdout.splitlines()) == 4
