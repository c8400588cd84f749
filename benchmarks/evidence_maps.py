"""Whether the evidence map shows what decided.

python benchmarks/evidence_maps.py [marks] [greying]
"""

import io
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from fieldmark import Recognizer, load, read_labelled
from fieldmark.demo.birds import SPECIES, draw_bird, write_birds
from fieldmark.model.evidence.grid import lay
from fieldmark.photos.decode import decode
from helpers.running import run_named, trained
from helpers.sets import at_most, split

PHOTOS = 200
GREY = (128, 128, 128)


def on(box, why, cells=0.0):
    """Whether the peak lies in the box, or within so many cells of it."""
    reach = cells * why.box[2] / why.evidence.shape[1]
    return all(box[i] - reach <= why.peak[i] <= box[i] + box[i + 2] + reach for i in (0, 1))


def as_in_the_demo(drawing):
    drawing.picture.save(file := io.BytesIO(), "JPEG", quality=92)
    return file.getvalue()


def marks():
    """The demo's own test photos, and more birds drawn the same way. The rules were chosen on yet others."""
    rng = np.random.default_rng(2)
    birds = [(species, draw_bird(species, rng)) for species in SPECIES * (PHOTOS // len(SPECIES))]
    with tempfile.TemporaryDirectory() as folder:
        truth = write_birds(Path(folder))
        sets = {
            "the demo": [(photo.label, truth[photo.path], photo) for photo in read_labelled(folder, "test")],
            "more birds": [(species, bird.mark, as_in_the_demo(bird)) for species, bird in birds],
        }
        for method in ("parts", "parts-classic"):
            model = Recognizer(method).fit(read_labelled(folder))
            for name, photos in sets.items():
                right = [(mark, why) for label, mark, photo in photos if (why := model.explain(photo)).label == label]
                print(
                    f"{method}, {name}: of {len(right)} right answers, the peak's cell has its centre on the mark in "
                    f"{sum(on(*each) for each in right)}, and touches it in {sum(on(*each, 0.5) for each in right)}",
                    flush=True,
                )


def greyed(image, priority):
    """With the tenth of the cells that have the highest priority in grey."""
    mask = np.zeros(priority.size, bool)
    mask[np.argsort(-priority.ravel(), kind="stable")[: round(priority.size / 10)]] = True
    image = image.copy()
    image.paste(GREY, mask=Image.fromarray(mask.reshape(priority.shape)).resize(image.size, Image.Resampling.NEAREST))
    return image


def centrality(shape):
    """Falling in rectangles of the frame's shape."""
    y, x = np.abs((np.indices(shape) + 0.5) / np.reshape(shape, (2, 1, 1)) - 0.5)
    return -np.maximum(x, y) - (x + y) / 1000


def attention(model, photo, shape):
    """The class token's, in the last block, over the looks on which the answer rests."""
    tokens = model.predictor_.graph.explain(photo, "cpu")[1].main
    return lay(tokens.patches, (tokens.weights / np.bincount(tokens.owners))[tokens.owners], shape)


def greying():
    """The margin is always between the two classes that led before the greying."""
    for name in ("birds-uncropped", "cars", "leaves"):
        model, falls, margins, errors = load(trained(name)), [], [], []
        for photo in at_most(split(name)[1], PHOTOS):
            why, image = model.explain(photo), decode(photo).image
            maps = why.evidence, centrality(why.evidence.shape), attention(model, photo, why.evidence.shape)
            logs = np.log(model.predict_proba([greyed(image, priority) for priority in maps]))
            best, rival = np.searchsorted(model.classes_, [why.label, why.rival])
            falls.append(why.margin - (logs[:, best] - logs[:, rival]) * model.predictor_.calibration.temperature)
            margins.append(why.margin)
            errors.append(abs(why.evidence.sum() - why.margin))
        evidence, centre, attended = np.transpose(falls)
        reach = 1.96 * np.std(evidence - attended, ddof=1) / np.sqrt(PHOTOS)
        print(
            f"{name}: mean margin {np.mean(margins):.3f}; it falls by {evidence.mean():.3f} under the map's top tenth, "
            f"{centre.mean():.3f} under the centre ({evidence.mean() / centre.mean():.1f} times), and "
            f"{attended.mean():.3f} under the most attended (difference {np.mean(evidence - attended):.3f} ± "
            f"{reach:.3f}); the map's sum is at most {max(errors):.0e} from the margin",
            flush=True,
        )


if __name__ == "__main__":
    run_named(marks, greying)
