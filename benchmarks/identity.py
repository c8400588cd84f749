"""What it costs to know pictures by their pixels, and how surely a turned one is told from another.

python benchmarks/identity.py [share] [rerun] [turns]

`rerun` also times the release whose `src` folder FIELDMARK_BEFORE names, if it names one.
"""

import io
import os
import sys
import time
from collections import Counter
from itertools import pairwise
from unittest.mock import patch

import numpy as np
from PIL import Image

from fieldmark import Photo, load
from fieldmark.photos.picture_hash import PictureHash, hash_of
from helpers.pictures import enlarge
from helpers.running import empty_cache, process, run_named, trained
from helpers.sets import DATA, NAMES, at_most, split

FILES, SAMPLE = 200_000, 300


def share(count=40):
    """Of the processor time that answering 12-megapixel JPEGs takes, whole and with a box."""
    model, spent, hashing = load(trained("birds-uncropped")).set_params(n_jobs=1), Counter(), PictureHash.of

    def timed(*values):
        start = time.thread_time()
        hashed = hashing(*values)
        spent["identity"] += time.thread_time() - start
        return hashed

    with empty_cache() as folder, patch.object(PictureHash, "of", timed):
        paths = [folder / f"{n}.jpg" for n in range(count)]
        for photo, path in zip(at_most(split("birds-uncropped")[1], count), paths, strict=True):
            enlarge(photo.path, path)
        print(f"Files of {np.mean([path.stat().st_size for path in paths]) / 1e6:.1f} MB")
        model.predict(paths[:2])
        for name, box in (("whole", None), ("with a box", (500, 500, 2000, 2000))):
            spent.clear()
            start = time.process_time()
            model.predict([Photo(path, box) for path in paths])
            each, identity = (1000 * seconds / count for seconds in (time.process_time() - start, spent["identity"]))
            print(f"{name}: {identity:.2f} of {each:.0f} ms a photo, {identity / each:.1%}")


def rerun():
    """`predict` again on unchanged files. They are tiny, and every folder holds the same thousand, so that the first
    folder's rows can stand for all: answering them is not what is timed."""
    with empty_cache() as folder:
        rng, cameras = np.random.default_rng(0), [folder / f"photos/camera-{n:03}" for n in range(FILES // 1000)]
        for camera in cameras:
            camera.mkdir(parents=True)
        for name in (f"IMG_{n:04}.JPG" for n in range(1000)):
            Image.fromarray(rng.integers(0, 255, (16, 16, 3), np.uint8)).save(cameras[0] / name)
            for camera in cameras[1:]:
                (camera / name).hardlink_to(cameras[0] / name)
        for name, source in (("now", os.environ.get("PYTHONPATH", "")), ("before", os.environ.get("FIELDMARK_BEFORE"))):
            if source is not None:
                with patch.dict(os.environ, PYTHONPATH=source):
                    again = _second_run(cameras, folder / f"{name}.fieldmark", folder / f"{name}.csv")
                print(f"{name}: {again.seconds:.1f} s and {again.gigabytes:.2f} GB")


def _second_run(cameras, model, answers):
    command = sys.executable, "-m", "fieldmark"
    settings = "--method", "pyramid", "--set", "words=4", "--set", "levels=1", "--set", "longest_side=45"
    process(*command, "train", DATA / "leaves", "-o", model, *settings)
    process(*command, "predict", model, cameras[0], "-o", answers)
    header, rows = answers.read_bytes().split(b"\n", 1)
    answers.write_bytes(header + b"\n" + b"".join(rows.replace(b"camera-000", each.name.encode()) for each in cameras))
    runs = [process(*command, "predict", model, cameras[0].parent, "-o", answers) for _ in range(2)]
    return runs[1]


def turns():
    """Each photo against itself and against its neighbour of the same class, turned and compressed anew."""

    def turned(path, turn):
        with Image.open(path) as image:
            image.convert("RGB").transpose(turn).save(data := io.BytesIO(), "JPEG", quality=85)
        return hash_of(data.getvalue())

    for name in NAMES:
        paths, known, mistaken = [photo.path for photo in split(name)[0]][: SAMPLE + 1], [], []
        for path, other in pairwise(paths):
            before = hash_of(path.read_bytes())
            for turn in (Image.Transpose.ROTATE_90, Image.Transpose.ROTATE_180):
                known.append(bool(before.turn_to(turned(path, turn))))
                mistaken.append(bool(before.turn_to(turned(other, turn))))
        print(f"{name}: {np.mean(known):.1%} of {len(known)} known again, and {sum(mistaken)} others taken for them")


if __name__ == "__main__":
    run_named(share, rerun, turns)
