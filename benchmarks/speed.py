"""The default method beside the PyTorch peer: whole processes on an empty cache, from JPEG files to the model or rows.

python benchmarks/speed.py [SET]
"""

import csv
import io
import os
import shutil
import sys
from pathlib import Path

import numpy as np
from common import CACHE, DATA, FIELDMARK, PEER, RESULTS, best_time, process

# Otherwise glibc hands each batch's memory back to the system, which slows the peer.
os.environ |= {"MALLOC_MMAP_THRESHOLD_": "1000000000", "MALLOC_TRIM_THRESHOLD_": "2000000000"}


def accuracy(rows):
    return np.mean([Path(row[0]).parent.name == row[1] for row in rows])


def main(name="birds200"):
    square = np.ones((2000, 2000), np.float32)
    print(f"A float32 matrix product: {2 * 2000**3 / best_time(lambda: square @ square) / 1e9:.0f} GFLOP/s")
    print(f"fieldmark --help: {min(process(*FIELDMARK, '--help')[0] for _ in range(5)):.2f} s")
    folder, model = DATA / name, RESULTS / "speed.fieldmark"
    runs = {
        "Fieldmark": ([*FIELDMARK, "train", folder, "-o", model], [*FIELDMARK, "predict", model]),
        "peer": ([*PEER, "train", folder / "train", RESULTS / "peer.npz"], [*PEER, "predict", RESULTS / "peer.npz"]),
    }
    times = {}
    shutil.rmtree(CACHE, ignore_errors=True)
    for who, (train, predict) in runs.items():
        trained, memory, _ = process(*train)
        predicted, predict_memory, out = process(*predict, folder / "test")
        rows = [row for row in csv.reader(io.StringIO(out)) if row[0] != "path"]
        times[who] = np.array([trained, predicted])
        print(
            f"{who}: train {trained:.1f} s in {memory:.2f} GB; predict {len(rows)} photos in {predicted:.1f} s "
            f"({len(rows) / predicted:.1f} a second) in {predict_memory:.2f} GB; accuracy {accuracy(rows):.1%}",
            flush=True,
        )
    print(f"The model is {model.stat().st_size / 1e6:.1f} MB")
    print(
        "Fieldmark is {:.2f} times as fast in train and {:.2f} in predict".format(*times["peer"] / times["Fieldmark"])
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
