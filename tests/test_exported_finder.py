import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image

import fieldmark
from fieldmark.demo.trays import draw_tray
from fieldmark.find import whole_graph
from fieldmark.find.merging import merge
from fieldmark.graph.file import to_onnx
from fieldmark.graph.session import Session

EXAMPLE = re.search(r"```py\n(.*?)```", (Path(__file__).parents[1] / "docs/export.md").read_text(), re.DOTALL)[1]


@pytest.fixture(scope="module")
def exported(seed_finder, tmp_path_factory):
    fieldmark.export(model := fieldmark.load(seed_finder), path := tmp_path_factory.mktemp("finder") / "model.onnx")
    return model, path


def test_the_manuals_python_gives_the_commands_boxes(exported, rng, tmp_path):
    model, path = exported
    draw_tray(rng, (610, 370), filled=0.4)[0].save(photo := tmp_path / "tray.png")  # several tiles each way
    code = EXAMPLE + "assert 'fieldmark' not in sys.modules"
    done = subprocess.run(
        [sys.executable, "-c", code, photo], cwd=path.parent, capture_output=True, text=True, check=True
    )
    rows, answers = [line.split(",") for line in done.stdout.splitlines()], list(model.answers([photo]))
    assert len(rows) == len(answers) > 15
    for answer in answers:
        [(label, *_, found)] = [row for row in rows if np.abs(np.array(row[1:5], int) - answer.box).max() <= 1]
        assert float(found) == pytest.approx(answer.found, abs=0.05)
        assert label == answer.label or answer.status != "ok"


def test_the_file_is_standard_and_takes_a_picture_with_nothing_in_it(exported):
    onnx.checker.check_model(exported[1], full_check=True)
    session = onnxruntime.InferenceSession(exported[1])
    for size in ((1, 1), (3, 500), (300, 240)):
        blank = Image.new("RGB", size, (222, 214, 196))
        objects, probabilities = session.run(["objects", "probabilities"], {"image": np.asarray(blank)})
        boxes = [list(answer.box) for answer in exported[0].answers([blank]) if answer.box]
        assert objects.tolist() == boxes and probabilities.shape == (len(boxes), 2)
    assert not boxes


def test_the_graph_merges_crowded_boxes_as_the_finder_does(rng):
    starts = rng.uniform(0, 100, (200, 2))
    boxes, scores = np.hstack([starts, starts + rng.uniform(8, 40, (200, 2))]), rng.random(200)
    inputs = {"all": (np.float32, ("count", 4)), "given": (np.float32, ("count",))}
    graph = to_onnx(lambda *given: {name: whole_graph._merge(*given)[name] for name in ("boxes", "scores")}, inputs)
    found = Session(graph)(boxes.astype(np.float32), scores.astype(np.float32))
    order, (merged, left) = np.argsort(-found["scores"]), merge(boxes, scores)
    assert len(merged) < 180 and not np.isin(left, scores).all()
    assert found["boxes"][order] == pytest.approx(merged, abs=1e-3) and found["scores"][order] == pytest.approx(left)
