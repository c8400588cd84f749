"""The page on birds200: its rate in Chromium beside the command's, one photo's wait, and the size of the report.

It needs the model that answers.py leaves. Each rate is from an empty cache, and leaves out the start of the process.
"""

import csv
import io
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager

import httpx2
import numpy as np
from common import DATA, FIELDMARK, RESULTS, process, trained
from PIL import Image
from playwright.sync_api import sync_playwright

model, folder = trained("birds200"), DATA / "birds200"
photos = sorted(folder.glob("test/*/*"))[::6]
batch, singles = photos[:-20], photos[-20:]


@contextmanager
def empty_cache():
    with tempfile.TemporaryDirectory() as os.environ["FIELDMARK_CACHE"]:
        yield


def by_command(paths):
    with empty_cache():
        seconds, _, text = process(*FIELDMARK, "predict", model, *paths)
        return text, seconds


def by_page(address):
    """From choosing the photos to the last row."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(address, wait_until="networkidle")
        seconds = page.evaluate_handle(
            """() => ({ taken: new Promise((done) => document.addEventListener("change", () => {
                const [start, button] = [performance.now(), document.getElementById("download")];
                setInterval(() => button.disabled || done((performance.now() - start) / 1000), 20);
            }, true)) })"""
        )
        page.set_input_files("#files", batch)
        taken = seconds.evaluate("(timer) => timer.taken")
        with page.expect_download() as download:
            page.click("#download")
        return download.value.path().read_text("utf-8-sig"), taken


def large(path):
    Image.open(path).resize((4000, 3000)).save(file := io.BytesIO(), "JPEG", quality=92)
    return file.getvalue()


def print_waits(client):
    sizes = {"224 pixels": [p.read_bytes() for p in singles[:10]], "12 megapixels": list(map(large, singles[10:]))}
    for size, files in sizes.items():
        for route, field in (("predict", "photos"), ("explain", "photo"), ("similar", "photo")):
            replies = [client.post(f"api/{route}", files={field: content}).raise_for_status() for content in files]
            waits = [1000 * reply.elapsed.total_seconds() for reply in replies]
            print(f"{size}, {route}: median {np.median(waits):.0f} ms, longest {max(waits):.0f} ms")


process(*FIELDMARK, "evaluate", model, folder, "--report", report := RESULTS / "birds200.html")
print(f"The report: {report.stat().st_size / 1e6:.1f} MB")
expected, seconds = by_command(batch)
command_rate = (len(batch) - 1) / (seconds - by_command(batch[:1])[1])
with empty_cache():
    server = subprocess.Popen([*FIELDMARK, "serve", model, "--port", "0"], stdout=subprocess.PIPE, text=True)
    try:
        address = re.search(r"http://\S+", server.stdout.readline())[0]
        with httpx2.Client(base_url=address, timeout=60, trust_env=False) as client:
            print_waits(client)
        found, seconds = by_page(address)
    finally:
        server.kill()
pairs = list(zip(*(csv.DictReader(io.StringIO(text)) for text in (found, expected)), strict=True))
same = sum((a["label"], a["status"]) == (b["label"], b["status"]) for a, b in pairs)
gap = max(abs(float(a["confidence"]) - float(b["confidence"])) for a, b in pairs)
print(f"{same} of {len(batch)} answers are the command's, confidence within {gap:.4f}")
rate = len(batch) / seconds
print(f"Photos a second: the page {rate:.1f}, the command {command_rate:.1f}; ratio {rate / command_rate:.2f}")
