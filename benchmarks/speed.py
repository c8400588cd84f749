"""The default method beside the PyTorch peer: whole processes on an empty feature cache, from files to model or rows.

    python benchmarks/speed.py [CLASSES] [SET...]

It takes up to CLASSES classes of each set, 40 by default, with 15 training photos a class, and 15 × CLASSES test photos
if there are so many. "large" is 12-megapixel JPEGs.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import FIELDMARK, PEER, best_time, process
from PIL import Image
from sets import NAMES, at_most, first, labels, split

# Otherwise glibc hands each batch's memory back to the system, which slows the peer.
os.environ |= {"MALLOC_MMAP_THRESHOLD_": "1000000000", "MALLOC_TRIM_THRESHOLD_": "2000000000"}
LARGE = 60


def lay_out(name, classes, folder):
    train, test = split("birds-uncropped" if name == "large" else name)
    kept = set(np.unique(labels(train))[:classes].tolist())
    train, test = ([photo for photo in photos if photo.label in kept] for photos in (first(train, 15), test))
    test = at_most(test, LARGE if name == "large" else 15 * classes)
    for part, photos in (("train", train), ("test", test)):
        for photo in photos:
            (path := folder / part / photo.label / photo.path.name).parent.mkdir(parents=True, exist_ok=True)
            if name == "large" and part == "test":
                enlarge(photo.path, path)
            else:
                shutil.copy(photo.path, path)
    (folder / "one").mkdir()
    shutil.copy(next(folder.glob("test/*/*")), folder / "one")
    return len(train), len(test)


def enlarge(source, target):
    """With a sensor's noise, which makes a JPEG of about 3 MB."""
    pixels = np.asarray(Image.open(source).convert("RGB").resize((4000, 3000)))
    noise = np.random.default_rng(0).integers(-6, 7, (3000, 4000, 1), np.int16)
    Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8)).save(target, quality=90)


def compare(name, classes, folder):
    counts, model, head = lay_out(name, classes, folder), folder / "m.fieldmark", folder / "peer.npz"
    os.environ["FIELDMARK_CACHE"] = str(folder / "cache")
    jobs = {
        f"train on {counts[0]}": (["train", folder / "train", "-o", model], ["train", folder / "train", head]),
        f"predict {counts[1]}": (["predict", model, folder / "test"], ["predict", head, folder / "test"]),
    }
    if name == "large":
        jobs |= {
            f"predict one, run {n}": (["predict", model, folder / "one"], ["predict", head, folder / "one"])
            for n in (1, 2, 3)
        }
    for job, (ours, theirs) in jobs.items():
        (seconds, memory, _), (peers, peer_memory, _) = process(*FIELDMARK, *ours), process(*PEER, *theirs)
        print(
            f"{name}, {job}: {seconds:.2f} s in {memory:.1f} GB; peer {peers:.2f} s in {peer_memory:.1f} GB; "
            f"ratio {peers / seconds:.2f}",
            flush=True,
        )


if __name__ == "__main__":
    square = np.ones((2000, 2000), np.float32)
    print(f"A float32 matrix product: {2 * 2000**3 / best_time(lambda: square @ square) / 1e9:.0f} GFLOP/s")
    for name in sys.argv[2:] or (*NAMES, "large"):
        with tempfile.TemporaryDirectory() as folder:
            compare(name, int(sys.argv[1]) if sys.argv[1:] else 40, Path(folder))
