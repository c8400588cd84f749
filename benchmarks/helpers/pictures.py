"""Photos made harder than the training photos, as a new day's are, and as large as a camera's."""

import shutil
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from helpers.sets import DATA


def blur(picture, rng):
    """Out of focus, by a Gaussian of 0.5 to 1.2% of the longer side."""
    return picture.filter(ImageFilter.GaussianBlur(rng.uniform(0.005, 0.012) * max(picture.size)))


@cache
def _scenes():
    return sorted((DATA / "scene15" / "train").glob("*/*"))


def backdrop(picture, rng):
    """Its corners and edges give way to a scene, around the ellipse that fits the frame."""
    scene = Image.open(_scenes()[rng.integers(len(_scenes()))]).convert("RGB").resize(picture.size)
    mask = Image.new("L", picture.size)
    ImageDraw.Draw(mask).ellipse(np.multiply(picture.size * 2, (0.02, 0.02, 0.98, 0.98)).tolist(), 255)
    return Image.composite(picture, scene, mask.filter(ImageFilter.GaussianBlur(0.01 * max(picture.size))))


def light(picture, rng):
    """Darker and warmer, as under a lamp."""
    values = (np.asarray(picture) / 255) ** rng.uniform(1.2, 1.7) * rng.uniform(0.6, 0.9) * (1.15, 1, 0.7)
    return Image.fromarray(np.rint(255 * values.clip(0, 1)).astype(np.uint8))


SHIFTS = (blur, backdrop, light)


def shifted_copies(photos, shift):
    rng = np.random.default_rng(0)
    return [shift(Image.open(photo.path).convert("RGB"), rng) for photo in photos]


def enlarge(source, target):
    """As a 12-megapixel JPEG. A sensor's noise makes it about 3 MB."""
    pixels = np.asarray(Image.open(source).convert("RGB").resize((4000, 3000)))
    noise = np.random.default_rng(0).integers(-6, 7, (3000, 4000, 1), np.int16)
    Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8)).save(target, "JPEG", quality=90)


def lay_out(photos, folder, write=shutil.copy):
    """In a folder for each class."""
    for photo in photos:
        (folder / photo.label).mkdir(parents=True, exist_ok=True)
        write(photo.path, folder / photo.label / photo.path.name)
