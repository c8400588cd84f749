"""Errors of `burst_label` against those of single frames, on bursts made from still photos.

    python benchmarks/bursts.py SET [tune]

Each photo becomes five frames, shifted, some blurred and some half hidden. With `tune`, the bursts are made from
a third of the training photos, the model from the rest, and other ways to pool are compared.
"""

import sys

import numpy as np
from common import DATA
from PIL import Image, ImageFilter

import fieldmark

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


def by_class(split: str) -> list[list[fieldmark.Photo]]:
    photos = fieldmark.read_labelled(DATA / sys.argv[1], split)
    return [[p for p in photos if p.label == label] for label in sorted({p.label for p in photos})[:CLASSES]]


tuning, rng, classes = sys.argv[2:] == ["tune"], np.random.default_rng(0), by_class("train")
train = [photo for own in classes for photo in own[: 10 if tuning else None]]
stills = [own[10:] for own in classes] if tuning else [own[:PER_CLASS] for own in by_class("test")]
photos = [
    fieldmark.Photo(frame, label=still.label, sequence=still.name)
    for own in stills
    for still in own
    for frame in frames(still, rng)
]
answers = list(fieldmark.Recognizer().fit(train).answers(photos))
rows, truth = fieldmark.rows(answers), np.array([photo.label for photo in photos])
guesses = {name: np.array([row[name] for row in rows]) for name in ("label", "burst_label")}
if tuning:
    chances = np.array([answer.probabilities for answer in answers]).reshape(-1, FRAMES, len(classes))
    for name, pooled in {"mean": chances.mean(1), "product": np.log(chances).sum(1), "best": chances.max(1)}.items():
        guesses[name] = answers[0].classes[pooled.argmax(1)].repeat(FRAMES)
errors = {name: int((labels != truth).sum()) for name, labels in guesses.items()}
print(f"{sys.argv[1]}: {len(rows)} frames; errors {errors}; {1 - errors['burst_label'] / errors['label']:.0%} fewer")
