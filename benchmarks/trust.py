"""Explanations, novelty, calibration and the estimate. Run answers.py first, for its models.

python benchmarks/trust.py [marks] [masking] [novelty] [calibration] [copies] [overhead]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import best_time, trained
from PIL import Image
from sets import first, split

from fieldmark import Photo, Recognizer, load, read_labelled
from fieldmark.demo.birds import write_birds
from fieldmark.methods import configured
from fieldmark.photos.decode import decode
from fieldmark.photos.signature import Signature
from fieldmark.training.encoded_set import EncodedSet
from fieldmark.training.fitting import fit_predictor


def placed(explanation):
    return [part for part in explanation.parts if part.box]


def marks():
    """The top part covers a mark if it holds the mark's centre."""
    with tempfile.TemporaryDirectory() as folder:
        truth, test = write_birds(Path(folder)), read_labelled(folder, "test")
        for method in ("templates", "parts-classic", "parts"):
            model, covered, counts = Recognizer(method).fit(read_labelled(folder)), [], []
            for photo in test:
                if (why := model.explain(photo)).label == photo.label:
                    (x, y, width, height), mark = placed(why)[0].box, truth[photo.path]
                    covered.append(x <= mark[0] + mark[2] / 2 <= x + width and y <= mark[1] + mark[3] / 2 <= y + height)
                    counts.append(len(placed(why)))
            print(
                f"{method}: the top part covers the mark in {sum(covered)} of {len(covered)} right answers "
                f"({len(test)} photos); at least {min(counts)} parts are shown"
            )


def masking():
    """A grey box of the top part's size, on the top part and on another part chosen at random."""
    model, rng, margins = load(trained("birds200")), np.random.default_rng(0), []
    for photo in first(split("birds200")[1], 1):
        parts, pictures = placed(why := model.explain(photo)), []
        for x, y, width, height in (parts[0].box, parts[rng.integers(1, len(parts))].box):
            left, top = x + (width - parts[0].box[2]) // 2, y + (height - parts[0].box[3]) // 2
            pictures.append(Image.open(photo.path).convert("RGB"))
            pictures[-1].paste((128, 128, 128), (left, top, left + parts[0].box[2], top + parts[0].box[3]))
        best, rival = np.searchsorted(model.classes_, [why.label, why.rival])
        logs = np.log(model.predict_proba(pictures)) * model.predictor_.calibration.temperature
        margins.append([why.margin, *(logs[:, best] - logs[:, rival])])
    before, top, other = np.transpose(margins)
    reach = 1.96 * np.std(other - top) / np.sqrt(len(top))
    print(
        f"Mean margin on {len(top)} photos {before.mean():.3f}; "
        f"it falls by {np.mean(before - top):.3f} under the top part's "
        f"mask and {np.mean(before - other):.3f} under a random part's; "
        f"difference {np.mean(other - top):.3f} ± {reach:.3f}"
    )


def novelty():
    model = load(trained("birds200"))
    for name, photos in (("leaves", split("leaves")[1]), ("scene15", first(split("scene15")[1], 40))):
        print(f"{name}: {np.mean([a.status == 'unknown' for a in model.answers(photos)]):.1%} of {len(photos)} unknown")


def report(name, model):
    answers = list(model.answers(split(name)[1]))
    right, confidence = np.array([(a.label == a.photo.label, a.confidence) for a in answers]).T
    error = np.abs(np.bincount((confidence * 15).astype(int).clip(max=14), right - confidence)).sum() / len(right)
    ok, (low, high) = np.array([a.status == "ok" for a in answers]), model.estimate_["interval"]
    print(
        f"{name}: estimate {model.estimate_['accuracy']:.1%} ({low:.1%} to {high:.1%}), test {right.mean():.1%}; "
        f"ECE {error:.3f}; {ok.mean():.0%} ok, of which {right[ok].mean():.1%} right"
    )


def calibration():
    for name in ("birds200", "leaves", "birds-uncropped"):
        report(name, load(trained(name)))


def copies():
    """Each training photo three times: itself, a renamed copy, and for the smaller sets a resized one."""
    for name in ("birds200", "leaves", "birds-uncropped"):
        train = split(name)[0]
        third = [Photo(photo.path.read_bytes(), label=photo.label) for photo in train]
        if name != "birds200":
            third = [
                Photo(i.resize((i.width * 3 // 4, i.height * 3 // 4)), label=p.label)
                for p in train
                for i in [Image.open(p.path)]
            ]
        report(name, Recognizer().fit(train + train + third))


def overhead():
    """The seconds that all this adds on birds200, to set beside speed.py's totals."""
    model, train = Recognizer(), split("birds200")[0]
    (recipe := configured("parts")).extractor.learn(train, model.runner, 0)
    (data := EncodedSet()).append(train, recipe.extractor.extract(train, model.runner, ""))
    pictures = [decode(photo) for photo in train[:300]]
    signatures = 10 * best_time(lambda: [Signature.of(picture).blank for picture in pictures], 1)
    plain = best_time(lambda: recipe.classifier.fit(data.vectors, data.labels), 1)
    start = time.perf_counter()
    model.predictor_ = fit_predictor(recipe, data, model.runner, 0)[0]
    print(f"train: {time.perf_counter() - start - plain + signatures:.1f} s")

    batch = data.vectors[:30]
    verdict, calibration = recipe.classifier.verdict(batch), model.predictor_.calibration
    judging = best_time(lambda: calibration.novelty(verdict.clues, model.predictor_.examples.remoteness(batch)))
    judging += best_time(lambda: calibration.probabilities(verdict.scores))
    print(f"predict, 3,000 photos: {100 * judging + signatures:.1f} s")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("marks", "masking", "novelty", "calibration", "copies", "overhead"):
        globals()[name]()
