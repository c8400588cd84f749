import io
import json
import re
import shutil
import subprocess
import sys
import zipfile
from importlib import import_module

import numpy as np
import pytest
from test_released_files import RECORDED, RELEASED

import fieldmark
from fieldmark.core.stage import with_settings
from fieldmark.describe import kdes
from fieldmark.locate.pyramid import Pyramid
from fieldmark.methods import METHODS
from fieldmark.model import file as model_file
from fieldmark.model import migrations, registry
from fieldmark.model.migrations.editing import add_to_stages


def rewritten(model, path, change):
    with zipfile.ZipFile(model) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return path


def edited(model, path, change):
    def apply(name, content):
        return json.dumps(change(tree := json.loads(content)) or tree) if name == "model.json" else content

    return rewritten(model, path, apply)


def test_broken_models_get_clear_errors(cli, model, shapes, tmp_path):
    (tmp_path / "cut").write_bytes(model.read_bytes()[:-500])
    np.save(objects := io.BytesIO(), np.array([{}], object))
    cases = {
        "cut off": tmp_path / "cut",
        "upgrade": edited(model, tmp_path / "later", lambda tree: tree.update(format=99)),
        "object array": rewritten(
            model, tmp_path / "objects", lambda name, old: objects.getvalue() if name == "0.npy" else old
        ),
        "Popen": edited(model, tmp_path / "stage", lambda tree: tree["stages"][0].update(stage="Popen")),
        "lacks a setting": edited(model, tmp_path / "default", lambda tree: tree["stages"][0]["settings"].clear()),
        "no model file": tmp_path / "absent",
    }
    for cause, path in cases.items():
        assert cli("predict", path, shapes / "test").refused(cause)


def test_a_model_past_the_limit_is_not_unpacked(cli, model, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_UNPACKED", 1000)
    assert cli("info", model).refused("unpacks to more")


def test_drift_in_the_features_is_an_error(model, monkeypatch):
    monkeypatch.setattr(kdes, "CONTRAST_FLOOR", 5.0)
    with pytest.raises(fieldmark.InputError, match="other features"):
        fieldmark.load(model)


def test_a_model_holds_no_pixels_or_absolute_paths(cli, shapes, backbone, tmp_path):
    cli("train", shapes, "-o", tmp_path / "m", "--backbone", backbone)
    tree = model_file.read(tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m") as archive:
        assert str(tmp_path.parent)[1:] not in archive.read("model.json").decode()
    assert tree["examples"]["thumbnails"].size == 0 and tree["settings"]["backbone"].startswith("local@")


def test_a_colleague_names_the_folder_of_local_weights(cli, shapes, backbone, tmp_path, monkeypatch):
    cli("train", shapes, "-o", tmp_path / "m", "--backbone", backbone)
    monkeypatch.setenv("FIELDMARK_WEIGHTS", str(tmp_path / "elsewhere"))
    assert cli("predict", tmp_path / "m", shapes / "test").refused("--backbone")
    assert len(cli("predict", tmp_path / "m", shapes / "test", "--backbone", backbone).rows) == 9


@pytest.mark.parametrize("with_photos", [False, True])
def test_a_moved_model_predicts_and_explains(cli, shapes, quick, tmp_path, with_photos):
    shutil.copytree(shapes, tmp_path / "home/photos")
    cli("train", tmp_path / "home/photos", "-o", tmp_path / "home/m", *quick, *["--with-photos"] * with_photos)
    (tmp_path / "home").rename(tmp_path / "moved")
    assert fieldmark.load(tmp_path / "moved/m").predictor_.examples.picture(0).size == (80, 64)

    alone = (tmp_path / "moved/m").rename(tmp_path / "m")
    assert (fieldmark.load(alone).predictor_.examples.picture(0) is not None) == with_photos
    outcome = cli("explain", alone, shapes / "test/a/0.png", "-o", tmp_path / "why.png")
    assert outcome.out.startswith("a (") and ("--photos" in outcome.err) != with_photos
    assert fieldmark.load(alone, photos=tmp_path / "moved/photos").predictor_.examples.folders == [
        tmp_path / "moved/photos/train"
    ]


def test_a_stage_can_gain_a_setting_and_old_files_still_open(monkeypatch):
    @with_settings
    class Wider(Pyramid):
        overlap: float = 0.5

    def from_now(tree):
        add_to_stages(tree, "Pyramid", "settings", overlap=0.0)

    path, photo = RELEASED / "pyramid.fieldmark", RELEASED.parent / "a.png"
    monkeypatch.setattr("fieldmark.locate.pyramid.Pyramid", Wider)
    with pytest.raises(fieldmark.InputError, match="lacks a setting, overlap"):
        fieldmark.load(path)
    monkeypatch.setitem(migrations.MIGRATIONS, model_file.FORMAT, from_now)
    monkeypatch.setattr(model_file, "FORMAT", model_file.FORMAT + 1)
    model = fieldmark.load(path)
    assert model.recipe_.locator.overlap == 0
    assert model.predict_proba([photo])[0] == pytest.approx(
        RECORDED[RELEASED]["pyramid"]["a.png"]["probabilities"], abs=0.005
    )


def test_the_registry_holds_every_stage_of_every_method():
    assert all(registry.is_registered(stage) for method in METHODS.values() for stage in method.recipe().stages)
    assert all(hasattr(import_module(module), name) for name, module in registry.MODULES.items())


def test_predicting_imports_no_training_and_no_other_methods_stages():
    code = "import sys, fieldmark; fieldmark.load(sys.argv[1]).predict(sys.argv[2:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, RELEASED / "pyramid.fieldmark", RELEASED.parent / "a.png"]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "fieldmark.model.predictor" in modules
    assert not [
        m for m in modules if re.match(r"fieldmark\.(training|trust|methods|classify\.(parts|rivals|themes))", m)
    ]
