import json
import re
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import onnx
import onnxruntime
import pytest
from pictures import card
from playwright.sync_api import expect

import fieldmark

ROOT = Path(__file__).parents[1]
EXAMPLES = dict(re.findall(r"```(python|html)\n(.*?)```", (ROOT / "docs/export.md").read_text(), re.DOTALL))


@pytest.fixture(scope="module")
def exported(shapes, backbone, tmp_path_factory):
    """The model, and a folder with model.onnx."""
    model = fieldmark.Recognizer(settings={"backbone": backbone}, with_photos=True).fit(fieldmark.read_labelled(shapes))
    fieldmark.export(model.name_parts({2: "stripe"}), (folder := tmp_path_factory.mktemp("export")) / "model.onnx")
    return model, folder


def nodes(graph):
    for node in graph.node:
        yield node
        yield from (inner for attribute in node.attribute for inner in nodes(attribute.g))


def test_the_file_is_standard_and_says_nothing_of_the_photos(exported, shapes):
    data = (exported[1] / "model.onnx").read_bytes()
    onnx.checker.check_model(file := onnx.load_from_string(data), full_check=True)
    assert {node.domain for node in nodes(file.graph)} == {""}
    assert not any(text in data for text in (str(shapes.parent).encode(), b".png", b"JFIF"))
    facts = {entry.key: json.loads(entry.value) for entry in file.metadata_props}
    assert facts["classes"] == ["a", "b", "c"] and facts["parts"][2] == "stripe"


@pytest.mark.parametrize("size", [(1, 1), (3, 500), (500, 2), (80, 64), (1900, 1400)])
def test_it_takes_a_picture_of_any_size(exported, size):
    session = onnxruntime.InferenceSession(exported[1] / "model.onnx")
    probabilities, novelty, boxes = session.run(["probabilities", "novelty", "boxes"], {"image": card(*size)})
    assert probabilities.sum() == pytest.approx(1) and 0 <= novelty <= 1 and 0 <= boxes.min() <= boxes.max() <= 1
    if max(size) <= 500:  # predict shrinks larger ones as it decodes them
        assert probabilities == pytest.approx(exported[0].predict_proba([card(*size)])[0], abs=0.02)


def test_the_manuals_python_gives_the_commands_answers(exported, shapes):
    model, folder = exported
    photos = sorted(shapes.glob("test/*/*"))
    code = EXAMPLES["python"] + "assert 'fieldmark' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", code, *photos], cwd=folder, capture_output=True, text=True, check=True)
    assert [line.split()[-3::2] for line in done.stdout.splitlines()] == [
        [a.label, a.status] for a in model.answers(photos)
    ]


def test_the_manuals_page_gives_the_commands_labels(exported, shapes, browser):
    runtime, folder = ROOT / "node_modules/onnxruntime-web", exported[1]
    if not runtime.exists():
        pytest.skip("needs 'npm install'")
    (folder / "node_modules").symlink_to(runtime.parent)
    (folder / "index.html").write_text(EXAMPLES["html"])
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (page := browser.new_page()).goto(f"http://127.0.0.1:{server.server_port}")
        expect(page.locator("input")).to_be_enabled()
        for label in "abc":
            page.locator("input").set_input_files(shapes / f"test/{label}/0.png")
            expect(page.locator("output")).to_have_text(re.compile(rf"^{label} \(\d+%\)$"))
        page.close()
        server.shutdown()


def test_another_method_is_refused_and_no_other_file_is_replaced(cli, model, exported, tmp_path):
    assert cli("export", model, "-o", tmp_path / "m.onnx").refused("kdes-pyramid", "parts")
    exported[0].save(saved := tmp_path / "parts.fieldmark")
    assert cli("export", saved, "-o", saved).refused("will not be replaced")
    assert cli("export", saved, "-o", tmp_path / "m.onnx").status == 0
    assert (tmp_path / "m.onnx").read_bytes() == (exported[1] / "model.onnx").read_bytes()
