"""The page's server on birds200: one photo's wait, eight clients at once, and the size of the report.

It needs the model that table3.py leaves.
"""

import csv
import io
import os
import re
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import numpy as np
from common import DATA, FIELDMARK, RESULTS, process
from PIL import Image

model, folder = RESULTS / "birds200-parts.fieldmark", DATA / "birds200"
process(*FIELDMARK, "evaluate", model, folder, "--report", report := RESULTS / "birds200.html")
print(f"The report: {report.stat().st_size / 1e6:.1f} MB")
photos = sorted(folder.glob("test/*/*"))[::7][:420]
expected = list(csv.DictReader(io.StringIO(process(*FIELDMARK, "predict", model, *photos[:400])[2])))


def large(path):
    Image.open(path).resize((4000, 3000)).save(file := io.BytesIO(), "JPEG", quality=92)
    return file.getvalue()


def post(client, route, field, content):
    start = time.perf_counter()
    return client.post(f"api/{route}", files={field: content}).raise_for_status().json(), time.perf_counter() - start


def visitor(paths):
    with httpx2.Client(base_url=address, timeout=60, trust_env=False) as client:
        return [post(client, "predict", "photos", path.read_bytes())[0][0] for path in paths]


with tempfile.TemporaryDirectory() as os.environ["FIELDMARK_CACHE"]:
    server = subprocess.Popen([*FIELDMARK, "serve", model, "--port", "0"], stdout=subprocess.PIPE, text=True)
    try:
        address = re.search(r"http://\S+", server.stdout.readline())[0]
        with httpx2.Client(base_url=address, trust_env=False) as client:
            sizes = {
                "224 pixels": [p.read_bytes() for p in photos[400:410]],
                "12 megapixels": list(map(large, photos[410:])),
            }
            for size, files in sizes.items():
                for route, field in (("predict", "photos"), ("explain", "photo"), ("similar", "photo")):
                    waits = [1000 * post(client, route, field, content)[1] for content in files]
                    print(f"{size}, {route}: median {np.median(waits):.0f} ms, longest {max(waits):.0f} ms")
        start = time.perf_counter()
        with ThreadPoolExecutor(8) as pool:
            rows = [row for each in pool.map(visitor, [photos[i : i + 50] for i in range(0, 400, 50)]) for row in each]
        speed = 400 / (time.perf_counter() - start)
    finally:
        server.kill()
same = sum((a["label"], a["status"]) == (b["label"], b["status"]) for a, b in zip(rows, expected, strict=True))
gap = max(abs(a["confidence"] - float(b["confidence"])) for a, b in zip(rows, expected, strict=True))
print(f"8 clients: {same} of 400 answers are the command's, confidence within {gap:.4f}; {speed:.0f} photos a second")
