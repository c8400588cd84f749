"""Models and projects that releases have saved. Never renew them."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from scipy.optimize import brentq
from scipy.special import softmax

import fieldmark

HERE = Path(__file__).parent
RELEASED = HERE / "format1" / "0.2.0"
RECORDED = {file.parent: json.loads(file.read_text()) for file in sorted(HERE.glob("format*/*/answers.json"))}


@pytest.mark.parametrize(("method", "tolerance"), [("templates", 0.005), ("parts", 0.05)])
def test_models_of_format_1_give_their_recorded_answers(method, tolerance, request):
    """Release 0.1.0 saved the models and gave the answers. 8 bits round differently on each CPU."""
    if method == "parts":
        request.getfixturevalue("data")  # it needs the real weights
    folder = Path(__file__).with_name("format1")
    model = fieldmark.load(folder / f"{method}.fieldmark")
    for name, recorded in json.loads((folder / "answers.json").read_text())[method].items():
        (answer,), why = model.answers([folder / name]), model.explain(folder / name)
        assert (answer.label, answer.status) == (recorded["label"], recorded["status"])
        assert answer.probabilities == pytest.approx(recorded["probabilities"], abs=tolerance)
        assert why.margin == pytest.approx(recorded["margin"], abs=tolerance) and why.parts[0].examples


@pytest.mark.parametrize(
    ("folder", "name"),
    [pytest.param(folder, name, id=f"{folder.name}-{name}") for folder in RECORDED for name in RECORDED[folder]],
)
def test_a_released_model_of_every_method_answers_and_explains_as_it_did(folder, name, backbone, tmp_path):
    """The release that a folder is named for saved these and gave the answers. They hold again after saving anew."""
    fieldmark.load(folder / f"{name}.fieldmark", backbone=backbone).save(tmp_path / "again")
    merges_tokens = name in ("parts", "parts-landmarks")  # any rounding then moves some of a random backbone's boxes
    close = {"abs": 0.08 if merges_tokens else 0.005}  # 8 bits round differently on each CPU
    in_place = []
    for model in (fieldmark.load(folder / f"{name}.fieldmark"), fieldmark.load(tmp_path / "again")):
        for photo, recorded in RECORDED[folder][name].items():
            (answer,), why = model.answers([RELEASED.parent / photo]), model.explain(RELEASED.parent / photo)
            assert (answer.label, answer.status) == (recorded["label"], recorded["status"])
            expected = [*recorded["probabilities"], recorded["novelty"], recorded["margin"]]
            assert [*answer.probabilities, answer.novelty, why.margin] == pytest.approx(expected, rel=0.01, **close)
            assert {part.name for part in why.parts} == recorded["parts"].keys() and why.parts[0].examples
            for part in why.parts:
                box, contribution = recorded["parts"][part.name]
                assert part.contribution == pytest.approx(contribution, rel=0.01, **close)
                in_place.append(list(part.box or []) == pytest.approx(box or [], abs=3))
    assert np.mean(in_place) >= (0.6 if merges_tokens else 1)


def test_a_model_with_the_old_8_bits_says_that_retraining_will_improve_it(cli, backbone, shapes):
    path, photo = RELEASED / "parts.fieldmark", RELEASED.parent / "a.png"
    assert "training it again" in cli("predict", path, photo, "--backbone", backbone).err
    assert fieldmark.load(path).fit(fieldmark.read_labelled(shapes)).recipe_.settings()["precision"] == "int8"


def test_a_project_of_format_1_opens_whole_and_goes_on(backbone, tmp_path):
    """Release 0.3.0 saved it elsewhere, with an import, a renaming, a correction, an undo, a skip and an audit."""
    folder = shutil.copytree(HERE / "project1", tmp_path / "moved")
    recorded = json.loads((folder / "decisions.json").read_text(encoding="utf-8"))
    with fieldmark.Project(folder / "survey.db", backbone=backbone) as project:
        found = [
            {
                "name": answer.photo.path.relative_to(folder / "pile").name,
                "box": answer.box and list(answer.box),
                "details": answer.photo.details,
                "checked": answer.label if answer.status == "checked" else None,
                "history": project.history(answer.photo),
            }
            for answer in project.answers()
        ]
        assert found == recorded and project.accuracy()["audited"] == 10
        project.label(project.suggest(1)[0], "new")
        assert sum(row["checked"] for row in project.counts().values()) == 19
    assert len(fieldmark.read_labelled(folder / "survey.db")) == 19


def test_a_released_model_calls_no_coin_flip_ok_in_its_answers_counts_or_export(cli, backbone, tmp_path):
    """The file has the lowest threshold that 0.3.0 saved, 0.6, and a temperature that makes the photo's answer 0.7."""
    model = fieldmark.load(HERE / "format2" / "0.3.0" / "parts.fieldmark", backbone=backbone)
    photo, rules = RELEASED.parent / "a.png", model.predictor_.calibration
    logs = np.log(model.predict_proba([photo])[0])
    rules.temperature /= brentq(lambda power: softmax(power * logs).max() - 0.7, 1e-3, 1e3)
    rules.unsure_below, rules.least_margin, rules.unknown_above = 0.6, -1e9, 1e9
    model.save(path := tmp_path / "released.fieldmark")

    answers = tmp_path / "answers.csv"
    assert cli("predict", path, photo, "--backbone", backbone, "-o", answers).status == 0
    (row,) = csv.DictReader(answers.read_text(encoding="utf-8-sig").splitlines())
    assert float(row["confidence"]) == pytest.approx(0.7, abs=0.03) and row["status"] == "unsure"
    assert row["model"] != model.fingerprint_  # so rows that the release wrote are answered again
    counted = json.loads(cli("counts", answers, "--json").out)
    assert [(line["status"], line["bursts"]) for line in counted if line["photos"]] == [("unsure", 1)]

    fieldmark.export(opened := fieldmark.load(path, backbone=backbone), tmp_path / "model.onnx")
    facts = {entry.key: json.loads(entry.value) for entry in onnx.load(tmp_path / "model.onnx").metadata_props}
    assert facts["unsure_below"] == 0.8
    opened.save(tmp_path / "again.fieldmark")
    assert fieldmark.load(tmp_path / "again.fieldmark").fingerprint_ == row["model"]
