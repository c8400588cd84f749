"""The default method beside the PyTorch peer: whole processes on an empty feature cache, from files to model or rows.

    python benchmarks/speed.py [CLASSES] [SET...]

It takes up to CLASSES classes of each set, 15 by default, with 15 training photos a class, and 15 × CLASSES test photos
if there are so many. "large" is 12-megapixel JPEGs.
"""

import os
import shutil
import sys

import numpy as np

from helpers.pictures import enlarge, lay_out
from helpers.running import FIELDMARK, PEERS, empty_cache, print_processor_speed, process
from helpers.sets import NAMES, at_most, first, of_classes, split

# Otherwise glibc hands each batch's memory back to the system, which slows the peer.
os.environ |= {"MALLOC_MMAP_THRESHOLD_": "1000000000", "MALLOC_TRIM_THRESHOLD_": "2000000000"}
LARGE = 60
PEER = [sys.executable, PEERS / "dinov2_probe.py"]


def prepare(name, classes, folder):
    train, test = (
        of_classes(photos, np.s_[:classes]) for photos in split("birds-uncropped" if name == "large" else name)
    )
    train, test = first(train, 15), at_most(test, LARGE if name == "large" else 15 * classes)
    lay_out(train, folder / "train")
    lay_out(test, folder / "test", enlarge if name == "large" else shutil.copy)
    (folder / "one").mkdir()
    shutil.copy(next(folder.glob("test/*/*")), folder / "one")
    return len(train), len(test)


def compare(name, classes, folder):
    counts, model, head = prepare(name, classes, folder), folder / "m.fieldmark", folder / "peer.npz"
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
        (seconds, memory, _), (peers, peer_memory, _) = process(FIELDMARK, *ours), process(*PEER, *theirs)
        print(
            f"{name}, {job}: {seconds:.2f} s in {memory:.1f} GB; peer {peers:.2f} s in {peer_memory:.1f} GB; "
            f"ratio {peers / seconds:.2f}",
            flush=True,
        )


if __name__ == "__main__":
    print_processor_speed()
    for name in sys.argv[2:] or (*NAMES, "large"):
        with empty_cache() as folder:
            compare(name, int(sys.argv[1]) if sys.argv[1:] else 15, folder)
