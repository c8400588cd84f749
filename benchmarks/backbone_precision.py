"""Each backbone in 8 bits beside float32: the class token's cosine on real photos, and the time on one thread.

python benchmarks/backbone_precision.py [BACKBONE...]
"""

import sys
import time

import numpy as np
from PIL import Image

from fieldmark.core.arrays import unit
from fieldmark.describe.backbone.weights import PUBLISHED
from fieldmark.methods import configured
from helpers.sets import split

PRECISIONS = ("int8", "float32")


def cosines(names):
    """Ten training photos of each of five sets. The precisions take turns, photo by photo."""
    sets = [split(name)[0] for name in ("birds-uncropped", "leaves", "cars", "plankton", "seedlings")]
    photos = [photos[i] for photos in sets for i in np.linspace(0, len(photos) - 1, 10).astype(int)]
    pictures = [Image.open(photo.path).convert("RGB") for photo in photos]
    for name in names:
        models = [
            configured("parts", {"backbone": name, "precision": p, "second_look": 0}).describers[0] for p in PRECISIONS
        ]
        tokens, seconds = [], []
        for picture in pictures:
            for model in models:
                start = time.perf_counter()
                tokens.append(unit(model.apply(picture).main.summary))
                seconds.append(time.perf_counter() - start)
        ours, exact = np.reshape(tokens, (len(pictures), 2, -1)).swapaxes(0, 1)
        cosines = np.sum(exact * ours, axis=1)
        quick, slow = 1000 * np.median(np.reshape(seconds, (-1, 2)), axis=0)
        print(f"{name}: cosine {cosines.mean():.4f}, least {cosines.min():.4f}; {quick:.0f} against {slow:.0f} ms")


if __name__ == "__main__":
    cosines(sys.argv[1:] or PUBLISHED)
