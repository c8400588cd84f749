"""The model's graph: its export, the time outside it, and earlier releases' models. Run answers.py first.

python benchmarks/graph.py [export] [lock] [migration]

`export` makes a new environment with only onnxruntime and Pillow, and needs `npm install` and Chromium.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import redirect_stdout
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
from common import RESULTS, process, trained
from playwright.sync_api import sync_playwright
from sets import at_fifteen, at_most, labels

import fieldmark
from fieldmark.cli.app import run
from fieldmark.graph.session import Session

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


def lock(name="birds200"):
    """The graph runs without the interpreter's lock, so all other time is a bound on the time that holds it."""
    inside, plain = [], Session.__call__

    def timed(*arguments, **options):
        start = time.thread_time()
        found = plain(*arguments, **options)
        inside.append(time.thread_time() - start)
        return found

    def outside(photos):
        inside.clear()
        start = time.process_time()
        with tempfile.TemporaryFile("w") as rows, redirect_stdout(rows):
            run(["predict", str(trained(name)), *(str(photo.path) for photo in photos)])
        return np.array([time.process_time() - start - sum(inside), sum(inside)])

    Session.__call__, photos = timed, at_most(at_fifteen(name)[1], PHOTOS + 2)
    outside(photos[:2])
    python, graph = (outside(photos) - outside(photos[:2])) * 1000 / PHOTOS
    print(f"A photo takes {graph:.1f} ms in the graph and {python:.2f} outside: {python / (python + graph):.1%}")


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
