"""Each backbone in 8 bits beside float32: the class token's cosine on real photos, and the time on one thread.

python benchmarks/eight_bits.py [cosines] [accuracy]
"""

import sys
import time

import numpy as np
from PIL import Image
from sets import labels, split
from threadpoolctl import threadpool_limits

from fieldmark import Recognizer
from fieldmark.core.arrays import unit
from fieldmark.describe.backbone.describer import Backbone
from fieldmark.describe.backbone.precision import SHARED_SCALE
from fieldmark.describe.backbone.weights import PUBLISHED


def cosines():
    """Ten training photos of each of five sets. The precisions take turns, photo by photo."""
    sets = [split(name)[0] for name in ("birds-uncropped", "leaves", "cars", "plankton", "seedlings")]
    photos = [photos[i] for photos in sets for i in np.linspace(0, len(photos) - 1, 10).astype(int)]
    pixels = [np.asarray(Image.open(photo.path).convert("RGB").resize((224, 224))) for photo in photos]
    for name in PUBLISHED:
        models = [Backbone(backbone=name, precision=p).transformer() for p in ("float32", "int8", SHARED_SCALE)]
        tokens, seconds = [], []
        with threadpool_limits(1):
            for picture in pixels:
                tokens.append([unit(model.run(picture, [12]).summary) for model in models])
                for model in models:
                    start = time.perf_counter()
                    model.run(picture, Backbone().layers, Backbone().kept)
                    seconds.append(time.perf_counter() - start)
        exact, ours, shared = np.swapaxes(tokens, 0, 1)
        ours, shared = (np.sum(exact * each, axis=1) for each in (ours, shared))
        ms = 1000 * np.median(np.reshape(seconds, (-1, 3)), axis=0)
        print(
            f"{name}: cosine {ours.mean():.4f}, least {ours.min():.4f}; with one scale {shared.mean():.3f}; "
            f"float32 {ms[0]:.1f} ms, int8 {ms[1]:.1f} ms, {ms[1] / ms[2] - 1:+.1%} over one scale",
            flush=True,
        )


def accuracy():
    for name, precisions in (("birds-uncropped", ("int8", "float32")), ("cars", ("int8",))):
        train, test = split(name)
        for precision in precisions:
            model = Recognizer(settings={"backbone": "dinov2-base", "precision": precision}).fit(train)
            print(f"{name}, dinov2-base, {precision}: {model.score(test, labels(test)):.1%}", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("cosines", "accuracy"):
        globals()[part]()
