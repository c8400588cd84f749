"""Whether the manual's two examples give an exported model's photos the labels that `predict` gives.

It makes a new environment with only onnxruntime and Pillow, and needs `npm install` and Chromium.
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
from playwright.sync_api import sync_playwright

import fieldmark
from helpers.running import process, trained
from helpers.sets import at_fifteen, at_most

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


def main(name="birds-uncropped"):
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


if __name__ == "__main__":
    main()
