"""Whether confidence, status, the estimate and a batch's likely accuracy keep their promises.

python benchmarks/calibration.py [other_things] [confidence] [least_confident] [copies] [small] [shifted]
"""

import numpy as np
from PIL import Image, ImageOps

from fieldmark import Photo, Recognizer, load
from fieldmark.trust.thresholds import right_in_least_confident_fifth
from helpers.pictures import SHIFTS, shifted_copies
from helpers.running import RESULTS, run_named, trained
from helpers.sets import NAMES, at_fifteen, at_most, first, labels, split

DRAWS, SAMPLE = 20, 300


def outcome(model, photos, truths):
    answers = list(model.answers(photos))
    return answers, np.array([a.label for a in answers]) == truths, np.array([a.status for a in answers])


def other_things():
    model = load(trained("birds200"))
    for name in ("leaves", "scene15"):
        answers = model.answers(at_most(split(name)[1], SAMPLE))
        print(f"{name}: {np.mean([answer.status == 'unknown' for answer in answers]):.1%} of {SAMPLE} unknown")


def confidence():
    """The expected calibration error, over 15 bins, from the records of record_answers.py."""
    for name in NAMES:
        record = np.load(RESULTS / f"new-{name}.npz")
        gaps = (record["label"] == record["truth"]) - record["confidence"]
        bins = (record["confidence"] * 15).astype(int).clip(max=14)
        print(f"{name}: calibration error {np.abs(np.bincount(bins, gaps)).sum() / len(gaps):.3f}")


def least_confident():
    """The `ok` answers and their least confident fifth, in each record of record_answers.py, whatever its release."""
    for name in NAMES:
        for path in sorted(RESULTS.glob(f"*-{name}.npz")):
            record = np.load(path)
            ok = record["status"] == "ok"
            right, confidences = (record["label"] == record["truth"])[ok], record["confidence"][ok]
            print(
                f"{path.stem}: {ok.mean():.1%} of {len(ok)} ok, of which {right.mean():.1%} right; "
                f"of their least confident fifth, {right_in_least_confident_fifth(confidences, right):.1%}; "
                f"of those under 80%, {right[confidences < 0.8].sum()} of {np.sum(confidences < 0.8)}"
            )


def copies():
    """The estimate with each training photo three times: twice itself, and once resized."""
    for name in ("leaves", "seedlings"):
        train, test = at_fifteen(name)
        resized = [Photo(ImageOps.scale(Image.open(photo.path), 0.75), label=photo.label) for photo in train]
        for how, model in (("once", load(trained(name))), ("with copies", Recognizer().fit(2 * train + resized))):
            estimate, tested = model.estimate_["accuracy"], model.score(test, labels(test))
            print(f"{name}, {how}: estimated {estimate:.1%}, and {tested:.1%} of the test photos right")


def small():
    """Look-alikes are neighbours in the sets' own order, which keeps each family of birds, dogs or cars together."""
    sets = [split(name) for name in ("birds200", "cars", "dogs", "leaves")]
    for count, each in ((2, 2), (2, 5), (12, 5)):
        rights, statuses = [], []
        for draw in range(DRAWS):
            rng = np.random.default_rng(draw)
            train, test = sets[draw % (4 if count < 10 else 3)]  # there are only ten kinds of leaf
            names = np.unique(labels(train))
            chosen = names[(start := rng.integers(len(names) - count + 1)) : start + count]
            rows = np.concatenate([rng.permutation(np.flatnonzero(labels(train) == name))[:each] for name in chosen])
            new = first([photo for photo in test if photo.label in chosen], 25 if count < 10 else 12)
            _, right, status = outcome(Recognizer(seed=draw).fit([train[row] for row in rows]), new, labels(new))
            rights += [*right]
            statuses += [*status]
        right, ok = np.array(rights), np.equal(statuses, "ok")
        print(
            f"{count}×{each}: {right.mean():.1%} of {len(right)} right; {ok.sum()} ok, of which {right[ok].sum()} "
            f"right; {np.equal(statuses, 'unknown').mean():.1%} unknown",
            flush=True,
        )


def shifted():
    """A sample of the test photos, as they are and under each shift."""
    for name in NAMES:
        model, test = load(trained(name)), split(name)[1]
        sample = [test[row] for row in np.random.default_rng(0).permutation(len(test))[:SAMPLE]]
        print(f"{name}: estimate {model.estimate_['accuracy']:.1%}")
        for shift in (None, *SHIFTS):
            photos, truths = shifted_copies(sample, shift) if shift else sample, labels(sample)
            answers, right, status = outcome(model, photos, truths)
            print(
                f"    {shift.__name__ if shift else 'as taken'}: {right.mean():.1%} right, likely "
                f"{model.likely_accuracy(answers):.1%}; {np.mean(ok := status == 'ok'):.1%} ok, of which "
                f"{right[ok].sum() / max(ok.sum(), 1):.1%} right",
                flush=True,
            )


if __name__ == "__main__":
    run_named(other_things, confidence, least_confident, copies, small, shifted)
