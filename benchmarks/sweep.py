"""Every command and method through each interface, on few, large and many photos.

python benchmarks/sweep.py [first] [commands] [methods]
"""

import io
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import DATA, FIELDMARK, RESULTS, process
from fastapi.testclient import TestClient
from PIL import Image

from fieldmark import load
from fieldmark.methods import METHODS
from fieldmark.web.app import create_app

HOME = RESULTS / "sweep"
FEW, LARGE, MANY, MODEL = HOME / "few", HOME / "large", DATA / "birds200" / "train", HOME / "model.fieldmark"


def prepare():
    """Two classes of five, as they are and as grainy 12-megapixel JPEGs of about 3 MB."""
    shutil.rmtree(HOME, ignore_errors=True)
    grain = 4 * np.random.default_rng(0).standard_normal((3000, 4000, 1), np.float32)
    for source in sorted((DATA / "leaves" / "train").iterdir())[:2]:
        for folder in (FEW, LARGE):
            (folder / source.name).mkdir(parents=True)
        for number, path in enumerate(sorted(source.iterdir())[:5]):
            shutil.copy(path, FEW / source.name / f"{number}.jpg")
            pixels = (Image.open(path).resize((4000, 3000)) + grain).clip(0, 255).astype(np.uint8)
            Image.fromarray(pixels).save(LARGE / source.name / f"{number}.jpg", quality=92)


def photos(folder):
    return sorted(folder.glob("*/*"))


def cold(*command, empty=("FIELDMARK_CACHE",)):
    """Seconds of a whole process for which these caches are empty."""
    with tempfile.TemporaryDirectory() as folder:
        return process("env", *(f"{name}={folder}/{name}" for name in empty), *command)[0]


def compiled(*command):
    """`cold`, once an earlier run has compiled the kernels and converted the weights."""
    return min(cold(*command), cold(*command))


def first():
    """No compiled kernels and no converted weights; the download is not counted."""
    for words in (["train", FEW, "-o", MODEL], ["demo", HOME / "demo"]):
        seconds = cold(*FIELDMARK, *words, empty=("FIELDMARK_CACHE", "FIELDMARK_WEIGHTS", "NUMBA_CACHE_DIR"))
        print(f"{words[0]}: {seconds:.1f} s the first time, then {compiled(*FIELDMARK, *words):.1f} s", flush=True)


def uses(folder):
    photo = photos(folder)[0]
    return {
        "train": [folder, "-o", MODEL],
        "check": [folder],
        "predict": [MODEL, folder],
        "evaluate": [MODEL, folder, "--report", HOME / "report.html"],
        "explain": [MODEL, photo, "-o", HOME / "why.png"],
        "search": [photo, "--in", folder, "--model", MODEL, "-o", HOME / "alike.png"],
        "discover": [folder, "-o", HOME / "found"],
        "info": [MODEL],
    }


def commands():
    """With many photos the features are in the cache, so that what each command adds to the backbone shows."""
    process(*FIELDMARK, "train", MANY, "-o", MODEL)
    shutil.rmtree(Path(os.environ["FIELDMARK_CACHE"], "search"), ignore_errors=True)
    columns = [
        {
            name: cold(*FIELDMARK, name, *words, empty=() if folder == MANY else ("FIELDMARK_CACHE",))
            for name, words in uses(folder).items()
        }
        for folder in (FEW, LARGE, MANY)
    ]
    print("| Command, s | 10 small | 10 large | 3,000 cached |\n|---|---|---|---|")
    for name in columns[0]:
        print(f"| `{name}` | " + " | ".join(f"{column[name]:.1f}" for column in columns) + " |", flush=True)


def wait(work, folder):
    """The median milliseconds for one photo that the cache does not hold."""
    times = []
    with tempfile.TemporaryDirectory() as os.environ["FIELDMARK_CACHE"]:
        for path in photos(folder)[:5]:
            start = time.perf_counter()
            work(path)
            times.append(1000 * (time.perf_counter() - start))
    return f"{np.median(times):.0f}"


def one_method(name):
    trained = compiled(*FIELDMARK, "train", FEW, "-o", MODEL, "--method", name)
    predicted, model = cold(*FIELDMARK, "predict", MODEL, photos(LARGE)[0]), load(MODEL)
    with TestClient(create_app(model), base_url="http://127.0.0.1") as page:

        def upload(path):
            page.post("/api/predict", files={"photos": path.read_bytes()}).raise_for_status()

        def answer(path):
            model.predict([path])

        waits = [wait(answer, FEW), wait(answer, LARGE), wait(upload, LARGE)]
    print(f"| `{name}` | {trained:.1f} | {predicted:.1f} | {' | '.join(waits)} |", flush=True)


def methods():
    def draft(path):
        image = Image.open(io.BytesIO(path.read_bytes()))
        image.draft(None, (500, 375))
        image.load()

    print("| Method | train 10, s | predict 1 large, s | API, small, ms | API, large, ms | Page, large, ms |")
    print("|---" * 6 + "|")
    for name in METHODS:
        one_method(name)
    print(f"Decoding a large photo at an eighth of its size: {wait(draft, LARGE)} ms")
    print(f"Importing the libraries: {cold(sys.executable, '-c', 'import numba, sklearn.base, cv2'):.1f} s")


if __name__ == "__main__":
    prepare()
    for name in sys.argv[1:] or ("first", "commands", "methods"):
        globals()[name]()
