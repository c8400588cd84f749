"""Errors of `burst_label` against those of single frames, on bursts made from still photos.

    python benchmarks/bursts.py [SET...]

Each photo becomes five frames, shifted, some blurred and some half hidden.
"""

import sys

import numpy as np
from PIL import Image, ImageFilter

import fieldmark
from helpers.sets import first, labels, of_classes, split

FRAMES, CLASSES, PER_CLASS = 5, 25, 8


def frames(photo: fieldmark.Photo, rng: np.random.Generator) -> list[Image.Image]:
    with Image.open(photo.source) as file:
        image = file.convert("RGB")
    (width, height), burst = image.size, []
    for _ in range(FRAMES):
        x, y = rng.uniform(0, 0.12, 2) * image.size
        frame = image.resize(image.size, box=(x, y, x + 0.88 * width, y + 0.88 * height))
        if rng.random() < 0.5:
            frame = frame.filter(ImageFilter.GaussianBlur(rng.uniform(0.004, 0.016) * width))
        if rng.random() < 0.4:
            halves = [(0, 0, 1, 2), (1, 0, 2, 2), (0, 0, 2, 1), (0, 1, 2, 2)]
            half = np.multiply(halves[rng.integers(4)], image.size * 2) // 2
            frame.paste(tuple(rng.integers(30, 110, 3).tolist()), half.tolist())
        burst.append(frame)
    return burst


def main(name):
    (train, test), rng = (of_classes(photos, np.s_[:CLASSES]) for photos in split(name)), np.random.default_rng(0)
    photos = [
        fieldmark.Photo(frame, label=still.label, sequence=still.name)
        for still in first(test, PER_CLASS)
        for frame in frames(still, rng)
    ]
    rows = fieldmark.rows(fieldmark.Recognizer().fit(first(train, 15)).answers(photos))
    alone, pooled = (np.sum([row[column] for row in rows] != labels(photos)) for column in ("label", "burst_label"))
    print(f"{name}: of {len(rows)} frames, {alone} are wrong alone and {pooled} pooled", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or ("leaves", "birds-uncropped", "cars", "plankton"):
        main(name)
