import subprocess
import sys

import numpy as np
import pytest
from pictures import specimen

import fieldmark
from fieldmark.core.arrays import mean_and_deviation, unit
from fieldmark.describe.backbone.looks import object_box
from fieldmark.describe.backbone.merging import clusters
from fieldmark.describe.backbone.transformer import cubic_weights
from fieldmark.graph import forms, session
from fieldmark.graph.session import run_each
from fieldmark.run.graphs import SHELF

BYTES = np.random.default_rng(0).integers(-127, 128, (5, 3), np.int8)
FUNCTIONS = {
    "arithmetic": lambda x: (2 * x - 1) / 3 + np.sqrt(np.abs(x)) ** 1.5 - np.exp(-np.square(x)).clip(0.2, 0.8),
    "indexing": lambda x: x[1:, None, ::-1][..., np.array([0, 2])] + x[x.argmax(axis=0)[0], -1],
    "joining": lambda x: np.concatenate([np.stack([x[0], x[1]], axis=-1), np.ones((1, 2))]).reshape(3, -1).T,
    "logic": lambda x: np.where((x > 0) & ~(x >= 1) | (x == x.min()), x, -1) + (x < 0).cumsum(axis=1),
    "statistics": lambda x: np.stack(mean_and_deviation(np.abs(x), unit(x.T))),
    "softmax": lambda x: forms.softmax(x, 0),
    "largest": lambda x: forms.largest(x, 2),
    "ranks": lambda x: forms.ranks(np.rint(x[0])),
    "sum_columns": lambda x: forms.sum_columns(x, np.array([2, 0, 2, 0, 0]), 4),
    "branch": lambda x: forms.branch(x.sum() > 0, lambda: {"y": x + 1}, lambda: {"y": x[:, ::-1]})["y"],
    "cubic": lambda x: cubic_weights(9, x.shape[1], True) + cubic_weights(9, x.shape[1], False),
    "clusters": lambda x: clusters(unit(x), np.abs(x[:, 0]), 4),
    "object_box": lambda x: object_box(x**4),
    "pick_each": lambda x: forms.pick_each(x, (-x).argmax(axis=1)),
    "rows_at": lambda x: forms.rows_at(np.eye(5, 3, dtype=np.float32), x.argmax(axis=1)),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_traced_code_gives_what_numpy_gives(name, rng):
    items = rng.normal(size=(20, 6, 5)).astype(np.float32)
    found = run_each(lambda x: {"y": FUNCTIONS[name](x)}, items)["y"]
    assert found == pytest.approx(np.stack([FUNCTIONS[name](x) for x in items]), abs=1e-4)


def test_a_product_with_bytes_is_within_its_rounding(rng):
    items = rng.normal(size=(20, 6, 5)).astype(np.float32)
    found = run_each(lambda x: {"y": forms.times_bytes(x, BYTES)}, items)["y"]
    assert (
        np.abs(found - items @ BYTES) <= np.abs(items).max(axis=2, keepdims=True) / 126 * np.abs(BYTES).sum(0)
    ).all()


@pytest.mark.parametrize("function", [bool, np.asarray, np.sin, np.median, lambda x: np.einsum("ij,jk->ik", x, x)])
def test_what_cannot_be_traced_is_an_error_and_never_a_wrong_graph(function):
    with pytest.raises(TypeError):
        run_each(lambda x: {"y": function(x)}, np.ones((1, 2, 2), np.float32))


@pytest.fixture(scope="module")
def parts(shapes, backbone):
    rng, kinds = np.random.default_rng(0), [0, 1, 2] * 14
    model = fieldmark.Recognizer(settings={"backbone": backbone, "doubt": 0.5})
    model.fit([specimen(kind, rng) for kind in kinds], ["abc"[kind] for kind in kinds])
    model.save(shapes.parent / "graph.fieldmark")
    return model, shapes.parent / "graph.fieldmark"


def test_the_graph_looks_again_only_in_doubt_and_then_answers_as_the_stages_do(parts, rng):
    predictor, runner, looked_again = parts[0].predictor_, parts[0].runner, []
    for photo in (fieldmark.Photo(specimen(kind, rng, (80, 64))) for kind in [0, 1, 2] * 4 + [3, 4]):
        (encoded, found), (terms, seen) = predictor.graph.judge(photo, "cpu"), predictor.graph.explain(photo, "cpu")
        looked_again.append(len(seen.main.patches) > 256)
        if not looked_again[-1]:
            assert np.ptp(np.sort(found["scores"])[-2:]) >= predictor.calibration.doubt_below
            assert found["novelty"] <= 0.5
        else:
            (staged,) = predictor.recipe.extractor.extract([photo], runner, "")
            assert encoded.vectors == pytest.approx(staged.vectors, abs=0.01)
            assert encoded.regions.boxes == pytest.approx(staged.regions.boxes, abs=0.01)
        amends = None if looked_again[-1] else predictor.calibration.first_look
        for name, value in predictor.judge([encoded], amends)[0].items():
            assert found[name] == pytest.approx(value, abs=0.15 if name == "clearance" else 0.03)
        assert terms.sum(axis=0) == pytest.approx(found["scores"], abs=1e-5)
    assert not all(looked_again) and all(looked_again[-2:]) and predictor.calibration.first_look["gain"] != 1


def test_predicting_imports_no_heavy_library(parts, shapes, tmp_path):
    """The first process compiles the graph, and the second finds it."""
    code = """if True:
        import sys, fieldmark, fieldmark.cli.app
        assert fieldmark.cli.app.run(["predict", *sys.argv[1:3], "-o", sys.argv[3], "--overwrite"]) == 0
        assert fieldmark.load(sys.argv[1]).predict(fieldmark.read_unlabelled(sys.argv[2]))[0] == "a"
        print(*{name.partition(".")[0] for name in sys.modules})"""
    for path in (SHELF.root() / SHELF.name).rglob("*.*"):
        path.unlink()
    for compiles in (True, False):
        command = [sys.executable, "-c", code, parts[1], shapes / "test", tmp_path / "out.csv"]
        modules = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
        assert not modules & {"sklearn", "scipy", "numba", "cv2", "matplotlib"} and ("onnx" in modules) == compiles


def test_a_damaged_compiled_graph_is_made_again(parts, shapes, monkeypatch):
    photos = fieldmark.read_unlabelled(shapes / "test")
    monkeypatch.setattr(session, "_open", {})
    before = fieldmark.load(parts[1]).predict_proba(photos)
    stored = [*(SHELF.root() / SHELF.name).rglob("*.*")]
    assert stored
    for path in stored:
        path.write_bytes(path.read_bytes()[:5000])
    monkeypatch.setattr(session, "_open", {})
    assert fieldmark.load(parts[1]).predict_proba(photos) == pytest.approx(before)
