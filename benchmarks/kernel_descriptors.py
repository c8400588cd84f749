"""The four kernel descriptors: their error against the authors' package, and their speed beside it.

    python benchmarks/kernel_descriptors.py [KDES_FOLDER]

KDES_FOLDER is a copy of Bo's KDES 2.0, which needs Octave with its image package. Both sides use one thread.
"""

import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from fieldmark.describe.kdes import KINDS, kernel_descriptors
from helpers.running import best_time
from helpers.sets import DATA

FOLDER = DATA / "kdes-reference"


def main():
    cv2.setNumThreads(1)
    pixels = {
        kind: np.asarray(Image.open(FOLDER / ("colour.png" if "colour" in kind else "grey.png"))) for kind in KINDS
    }
    reference = np.load(FOLDER / "gram.npz")
    for kind, dimensions in zip(KINDS, (199, 162, 200, 200), strict=True):
        features = kernel_descriptors(kind, pixels[kind])
        vectors = features.vectors[
            (reference["y"] // 8 * features.grid[1] + reference["x"] // 8).astype(int), :dimensions
        ]
        error = np.linalg.norm(vectors @ vectors.T - reference[kind]) / np.linalg.norm(reference[kind])
        print(f"{kind}: relative error {error:.1e}")
    ours = best_time(lambda: [kernel_descriptors(kind, pixels[kind]) for kind in KINDS], 20)
    print(f"All four: {1000 * ours:.1f} ms")

    if sys.argv[1:]:
        # The package's functions get a basis of the right size; its values do not change their time.
        script = f"pkg load image; addpath('{Path(sys.argv[1], 'kdes')}'); total = 0;"
        for function, field, points, axes in (
            ("grad", "g", 100, 2),
            ("lbp", "lbp", 256, 8),
            ("rgb", "rgb", 125, 3),
            ("nrgb", "rgb", 125, 3),
        ):
            file = "colour" if field == "rgb" else "grey"
            script += f"""
                p.kdes = struct('ktype', 'rbf', 'kparam', 3 * ones(1, {axes} + 2), '{field}size', {points},
                                '{field}points', rand({axes}, {points}),
                                'spoints', rand(2, 25), 'eigvectors', rand(200, 25 * {points}));
                photo = imread('{FOLDER / file}.png'); tic; {function}kdes_dense(photo, p); total += toc;"""
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        command = ["octave-cli", "--eval", script + "disp(total)"]
        theirs = min(float(subprocess.check_output(command, env=one_thread, text=True)) for _ in range(2))
        print(f"The package: {theirs:.2f} s, {theirs / ours:.0f} times as long")


if __name__ == "__main__":
    main()
