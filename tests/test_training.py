import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from pictures import backdrop, specimen, write_classes
from PIL import Image, ImageEnhance

from fieldmark import Photo
from fieldmark.photos.decode import decode
from fieldmark.photos.duplicates import find_duplicates
from fieldmark.photos.signature import Signature


def info(cli, path):
    return json.loads(cli("info", path, "--json").out)


def test_train_ends_with_an_estimate_that_info_keeps(cli, model):
    facts = info(cli, model)
    assert (facts["method"], facts["classes"], facts["format"], facts["settings"]["words"]) == (
        "kdes-pyramid",
        list("abc"),
        3,
        16,
    )
    assert facts["estimated_interval"][0] < 0.9 < facts["estimated_accuracy"] <= facts["estimated_interval"][1]


def test_unreadable_photos_are_listed_and_a_rare_class_is_trained(cli, quick, tmp_path):
    write_classes(tmp_path / "data", {"0": 15, "007": 15, "NA": 1})
    (tmp_path / "data/0/bad.jpg").touch()
    outcome = cli("train", tmp_path / "data", "-o", tmp_path / "m", *quick)
    assert "bad.jpg" in outcome.err and "not evaluated, since each has only one independent photo: NA" in outcome.out
    write_classes(tmp_path / "new", {"0": 1, "007": 1, "NA": 3}, seed=5)
    assert json.loads(cli("evaluate", tmp_path / "m", tmp_path / "new", "--json").out)["per_class"] == {
        "0": 1,
        "007": 1,
        "NA": 1,
    }


@pytest.mark.parametrize("method", ["kdes-pyramid", "parts"])
def test_one_photo_of_each_of_two_classes_trains_with_no_estimate(cli, shapes, backbone, method, tmp_path):
    write_classes(tmp_path / "data", {"a": 1, "b": 1})
    options = ["--backbone", backbone] if method == "parts" else []
    assert "none" in cli("train", tmp_path / "data", "-o", tmp_path / "m", "--method", method, *options).out
    assert info(cli, tmp_path / "m")["estimated_accuracy"] is None is info(cli, tmp_path / "m")["estimated_interval"]
    assert all(row["status"] != "ok" for row in cli("predict", tmp_path / "m", shapes / "test/c").rows)


def test_classes_match_by_name(cli, model, shapes, tmp_path):
    for name, source in (("b", "b"), ("c", "c"), ("d", "a")):
        shutil.copytree(shapes / "test" / source, tmp_path / name)
    result = json.loads(cli("evaluate", model, tmp_path, "--json").out)
    assert (
        result["per_class"] == {"a": None, "b": 1, "c": 1}
        and result["never_trained"] == {"d": 3}
        and result["accuracy"] == 1
    )
    assert "no data  a" in cli("evaluate", model, tmp_path).out
    assert "were trained on" in cli("evaluate", model, shapes / "train").err


def test_copies_and_groups_do_not_flatter_the_estimate(cli, quick, rng, tmp_path):
    """The labels mean nothing, so only a photo's twin in another fold could predict it."""
    rows = ["path,label,group"]
    for n in range(30):
        picture = Image.fromarray(np.dstack([backdrop(rng)[..., 0] for _ in range(3)]))
        twins = (
            (picture, picture, picture.resize((160, 128)))
            if n < 15
            else (picture, picture.rotate(3), picture.rotate(-3))
        )
        for k, twin in enumerate(twins):
            twin.save(tmp_path / f"{n}-{k}.png")
            rows.append(f"{n}-{k}.png,{n % 3},{n if n >= 15 else ''}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    cli("train", tmp_path / "labels.csv", "-o", tmp_path / "m", *quick)
    facts = info(cli, tmp_path / "m")
    assert facts["estimated_accuracy"] < 0.6 and np.ptp(facts["estimated_interval"]) > 0.22


def test_copies_and_bursts_join_and_look_alikes_on_one_backdrop_do_not(rng):
    scene = specimen(0, rng, (420, 420))
    frame = scene.crop((10, 10, 400, 400))
    burst = ImageEnhance.Brightness(scene.crop((16, 13, 406, 403))).enhance(1.05)
    marked = [frame.copy(), frame.copy()]
    marked[0].paste((255, 255, 255), (100, 100, 116, 116))
    marked[1].paste((0, 0, 255), (300, 200, 316, 216))
    signatures = [Signature.of(decode(Photo(p))) for p in (frame, frame.resize((200, 200)), burst, *marked)]
    copies, groups = find_duplicates(signatures, np.zeros(5))
    assert copies.tolist() == [0, 0, 1, 2, 3] and groups.tolist() == [0, 0, 0, 1, 2]


def test_check_finds_each_fault_and_changes_nothing(cli, tmp_path):
    write_classes(tmp_path, {"a": 15, "b": 15, "c": 15, "rare": 2})
    shutil.copy(tmp_path / "a/0.png", tmp_path / "a/copy.png")
    shutil.copy(tmp_path / "b/0.png", tmp_path / "c/twice.png")
    (tmp_path / "a/1.png").rename(tmp_path / "b/wrong.png")
    (tmp_path / "c/bad.jpg").write_text("text")
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    findings = json.loads(cli("check", tmp_path, "--json", "--method", "bow").out)
    found = {(f["kind"], path.removeprefix(f"{tmp_path}/")) for f in findings for path in f["paths"]}
    expected = {
        ("duplicate", "a/0.png"),
        ("duplicate", "a/copy.png"),
        ("conflict", "b/0.png"),
        ("conflict", "c/twice.png"),
    }
    expected |= {
        ("wrong_label", "b/wrong.png"),
        ("unreadable", "c/bad.jpg"),
        ("rare_class", "rare/0.png"),
        ("rare_class", "rare/1.png"),
    }
    assert found - {("wrong_label", "c/twice.png")} == expected
    assert before == {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}


def test_a_model_of_boxes_refuses_whole_photos(cli, quick, shapes, tmp_path):
    rows = [f"{path},{path.parent.name},10,5,60,99" for path in shapes.glob("train/*/*")]
    (table := tmp_path / "boxes.csv").write_text("\n".join(["path,label,x,y,width,height", *rows]))
    cli("train", table, "-o", model := tmp_path / "m", *quick)
    photo = shapes / "test/a/0.png"
    for words in (("predict", model, photo), ("evaluate", model, shapes), ("explain", model, photo)):
        assert cli(*words).refused("give boxes", "retrain", "--no-boxes") and cli(*words, "--no-boxes").status == 0
    rows = cli("predict", model, table, photo).rows
    assert rows[0]["height"] == "59" and rows[-1]["status"] == "error"
    assert cli("explain", model, photo, "--box", "10,5,60,59").status == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--method", "magic"], "choose from"),
        (["--method", "bow", "--set", "wrods=3"], "wrods"),
        (["--method", "bow", "--set", "words=many"], "whole number"),
        (["--method", "bow", "--set", "words=0"], "from 1"),
        (["--method", "templates", "--set", "alpha=nan"], "a number"),
        (["--set", "words"], "KEY=VALUE"),
        (["--backbone", "resnet"], "dinov2-small"),
        (["--jobs", "0"], "--jobs"),
        (["--colour"], "--colour"),
        (["nowhere"], "does not exist"),
    ],
)
def test_a_bad_argument_gets_one_line(cli, shapes, tmp_path, words, cause):
    assert cli("train", shapes, "-o", tmp_path / "m", *words).refused(cause)


def test_a_single_class_is_an_error(cli, tmp_path):
    write_classes(tmp_path, {"a": 3})
    assert cli("train", tmp_path, "-o", tmp_path / "m").refused("two classes")


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")], ids=repr)
def test_a_failed_save_leaves_the_old_model(cli, model, shapes, quick, tmp_path, monkeypatch, failure):
    def fail(*args, **kwargs):
        raise failure

    shutil.copy(model, old := tmp_path / "m.fieldmark")
    monkeypatch.setattr(np.lib.format, "write_array", fail)
    assert cli("train", shapes, "-o", old, *quick).status in (2, 130)
    assert old.read_bytes() == model.read_bytes() and list(tmp_path.iterdir()) == [old]


def test_only_a_model_is_replaced_by_a_model(cli, shapes, quick, tmp_path):
    (notes := tmp_path / "labels.csv").write_text("mine")
    assert cli("train", shapes, "-o", notes, *quick).refused("not a model") and notes.read_text() == "mine"


def test_help_imports_nothing_heavy():
    code = "import sys; from fieldmark.cli.app import run; run(['--help']); "
    code += "print({'numpy', 'numba', 'onnxruntime'} & set(sys.modules))"
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "predict" in out and out.endswith("set()\n")


def test_photos_that_were_trained_on_do_not_flatter_the_accuracy(cli, model, shapes, tmp_path):
    for name, wrong in (("a", "b"), ("b", "a")):
        shutil.copytree(shapes / "train" / name, tmp_path / name)
        shutil.copy(shapes / "test" / wrong / "0.png", tmp_path / name / "new.png")
    outcome = cli("evaluate", model, tmp_path, "--json", "--report", tmp_path / "report.html")
    found = json.loads(outcome.out)
    assert (found["accuracy"], found["photos"], found["seen_in_training"]) == (0, 2, 16)
    assert "Left out 16 photos" in outcome.err
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("the model was trained on it") == 16
