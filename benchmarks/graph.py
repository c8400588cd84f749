"""The model's graph: its export, the interpreter's lock, and earlier releases' models. Run answers.py first.

python benchmarks/graph.py [export] [lock] [migration]

`export` makes a new environment with only onnxruntime and Pillow, and needs `npm install` and Chromium.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
from common import FIELDMARK, RESULTS, process, trained
from playwright.sync_api import sync_playwright
from sets import at_fifteen, at_most, labels

import fieldmark

ROOT = Path(__file__).parents[1]
EXAMPLES = dict(re.findall(r"```(python|html)\n(.*?)```", (ROOT / "docs/export.md").read_text(), re.DOTALL))
PHOTOS, IN_BROWSER = 300, 100


def in_browser(folder, photos):
    (folder / "node_modules").symlink_to(ROOT / "node_modules")
    (folder / "index.html").write_text(EXAMPLES["html"])
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"http://127.0.0.1:{server.server_port}")
        page.wait_for_selector("input:enabled")
        for photo in photos:
            page.evaluate("document.querySelector('output').textContent = ''")
            page.set_input_files("input", photo.path)
            yield page.wait_for_selector("output:not(:empty)").text_content().rpartition(" (")[0]
        server.shutdown()


def agreement(where, found, answers):
    same, ok = np.array(found) == [a.label for a in answers], np.array([a.status == "ok" for a in answers])
    print(f"{where}: the same label for {same[ok].sum()} of {ok.sum()} ok photos, {same.sum()} of {len(same)} in all")


def export(name="birds-uncropped"):
    model, photos = fieldmark.load(trained(name)), at_most(at_fifteen(name)[1], PHOTOS)
    answers = list(model.answers(photos))
    with tempfile.TemporaryDirectory() as place:
        fieldmark.export(model, (folder := Path(place)) / "model.onnx")
        print(f"The file has {(folder / 'model.onnx').stat().st_size / 1e6:.0f} MB")
        process(sys.executable, "-m", "venv", folder / "venv")
        process(folder / "venv/bin/pip", "install", "--quiet", "onnxruntime", "pillow")
        command = [folder / "venv/bin/python", "-I", "-c", EXAMPLES["python"], *(p.path.resolve() for p in photos)]
        lines = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout.splitlines()
        agreement("Python", [line.split()[-3] for line in lines], answers)
        every = PHOTOS // IN_BROWSER
        agreement("Chromium", [*in_browser(folder, photos[::every])], answers[::every])


def lock(name="birds200", rate=250):
    """py-spy counts the moments at which any thread holds the interpreter's lock, once the command is answering."""
    photos = [photo.path for photo in at_most(at_fifteen(name)[1], PHOTOS)]
    with tempfile.NamedTemporaryFile("r") as stacks:
        spy = [FIELDMARK[0].with_name("py-spy"), "record", "--format=raw", f"--rate={rate}", "--nonblocking"]
        counts = []
        for only in (["--gil"], []):
            subprocess.run(
                [*spy, *only, "-o", stacks.name, "--", *FIELDMARK, "predict", trained(name), *photos],
                capture_output=True,
            )
            lines = [line for line in Path(stacks.name).read_text().splitlines() if "importlib" not in line]
            counts.append(sum(int(line.split()[-1]) for line in lines if re.search("print_answers|_worker", line)))
    print(
        f"The lock is held in {counts[0]} samples, of {counts[1]} in which a thread works: {counts[0] / counts[1]:.1%}"
    )


def migration(record="released"):
    for name in ("birds-uncropped", "leaves", "cars"):
        photos, then = at_fifteen(name)[1][::2], np.load(RESULTS / f"{record}-{name}.npz")
        now, before = fieldmark.load(RESULTS / f"{record}-{name}.fieldmark").predict(photos), then["label"][::2]
        ok, truth = then["status"][::2] == "ok", labels(photos)
        print(
            f"{name}: {np.sum((now == before)[ok])} of {ok.sum()} ok labels stay; "
            f"{np.sum(before == truth)} of {len(photos)} were right, and {np.sum(now == truth)} are",
            flush=True,
        )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("export", "lock", "migration"):
        globals()[part]()
