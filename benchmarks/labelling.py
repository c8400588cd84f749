"""The labelling loop, with a scripted expert who answers from the true labels.

python benchmarks/labelling.py [labels_needed] [rare] [audits] [speed] [unlabelled]
"""

import shutil
import tempfile
import time
import warnings
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.linear_model import LogisticRegression

from fieldmark import Photo, Project, Recognizer, read_labelled
from fieldmark.core.arrays import unit
from fieldmark.core.threads import thread_map
from fieldmark.run import extractor
from helpers.probe import class_tokens
from helpers.running import RESULTS, in_own_process, print_processor_speed, run_named
from helpers.sets import DATA, first, labels, split

TARGETS = {"leaves": 0.95, "birds-uncropped": 0.95, "seedlings": 0.95, "cars": 0.85, "plankton-pile": 0.85}
SEEDS = 3


def pile(name):
    return (
        read_labelled(DATA / "plankton" / "pile.csv") if name == "plankton-pile" else [*split(name)[0], *split(name)[1]]
    )


class Expert:
    """Works on a new project of these photos, added in a random order."""

    def __init__(self, photos, seed):
        self.folder = tempfile.TemporaryDirectory()
        self.project, self.given = Project(Path(self.folder.name, "pile.db")), []
        self.project.add([photos[i] for i in np.random.default_rng(seed).permutation(len(photos))])
        self.truth = {photo.path.resolve(): photo.label for photo in photos}

    def label(self, photos):
        for photo in photos:
            self.given.append(self.truth[photo.path])
            self.project.label(photo, self.given[-1])

    def round(self):
        """Ten photos, or a tenth as many as have a label."""
        self.label(self.project.suggest(max(10, len(self.given) // 10)))

    def right(self):
        return np.mean([answer.label == self.truth[answer.photo.path] for answer in self.project.answers()])


def reached(curve, target):
    """Where a list of (labels, share right) that ends above the target crosses it."""
    (before, low), (after, high) = curve[-2:]
    return before + (after - before) * (target - low) / (high - low)


def probe_labels(name, photos, tokens, seed):
    """Random labels and the probe, with the better of two penalties at each step."""
    order, curve = np.random.default_rng(seed).permutation(len(photos)), [(0, 0)]
    X, y = tokens[order], labels(photos)[order]
    while curve[-1][1] < TARGETS[name]:
        n = min(curve[-1][0] + len(y) // (20 if curve[-1][1] > TARGETS[name] - 0.06 else 8), len(y) - 1)
        heads = (LogisticRegression(alpha=alpha, max_iter=300).fit(X[:n], y[:n]) for alpha in (10, 1))
        curve.append((n, (n + max(np.sum(head.predict(X[n:]) == y[n:]) for head in heads)) / len(y)))
    return reached(curve, TARGETS[name])


def labels_needed():
    warnings.simplefilter("ignore")
    for name in TARGETS:
        photos, ours, stops = pile(name), [], []
        for seed in range(SEEDS):
            expert, curve = Expert(photos, seed), [(0, 0)]
            while curve[-1][1] < TARGETS[name]:
                expert.round()
                curve.append((len(expert.given), expert.right()))
            ours.append(reached(curve, TARGETS[name]))
            if TARGETS[name] > 0.9:
                while expert.project.worth_more() and len(expert.given) < len(photos) - 20:
                    expert.round()
                stops.append(f"{len(expert.given)} at {expert.right():.1%}")
        theirs = thread_map(partial(probe_labels, name, photos, class_tokens(photos, f"probe-{name}")), range(SEEDS))
        print(
            f"{name}, {len(photos)} photos, {TARGETS[name]:.0%}: {np.mean(ours):.0f} labels {np.round(ours)}, probe "
            f"{np.mean(theirs):.0f} {np.round(theirs)}, ratio {np.mean(theirs) / np.mean(ours):.2f};",
            f"told to stop: {stops}",
            flush=True,
        )


def rare():
    """1,990 photos of the commonest classes, and 10 of another, which changes from trial to trial."""
    dogs = read_labelled(DATA / "dogs", None)
    for name, photos in (("plankton", pile("plankton-pile")), ("dogs", dogs)):
        sizes, rng = Counter(labels(photos).tolist()).most_common(), np.random.default_rng(0)
        count = np.searchsorted(np.cumsum([n for _, n in sizes]), 1990) + 1
        common = [photo for photo in photos if photo.label in dict(sizes[:count])]
        common, found = [common[i] for i in rng.permutation(len(common))[:1990]], []
        for trial, hidden in enumerate(rng.permutation([label for label, n in sizes[count:] if n >= 10])[:10]):
            expert = Expert(common + first([photo for photo in photos if photo.label == hidden], 10), trial)
            while len(expert.given) < 100 and hidden not in expert.given:
                expert.round()
            found.append(expert.given.index(hidden) + 1 if hidden in expert.given else None)
        print(f"{name}, {count} common classes: found in {sum(map(bool, found))} of 10, at labels {found}", flush=True)


def audits():
    """75 audits in each pile, after the labels given. Each starts from a copy of the same project."""
    for name, count in (("leaves", 40), ("seedlings", 60), ("birds-uncropped", 100), ("plankton-pile", 400)):
        expert = Expert(photos := pile(name), 0)
        while len(expert.given) < count:
            expert.round()
        start, truth, rows = expert.project.file.path, Counter(labels(photos).tolist()), []
        for seed in range(75):
            with Project(shutil.copy(start, start.with_name("copy.db"))) as expert.project:
                sample = expert.project.audit(seed=seed)
                expert.project.add_labels([replace(photo, label=expert.truth[photo.path]) for photo in sample])
                (low, high), counts = expert.project.accuracy()["interval"], expert.project.counts()
                found = np.array(
                    [[truth[k], v["count"], v["checked"] + v["guessed"], *v["interval"]] for k, v in counts.items()]
                )
                true, corrected, counted, lows, highs = found.T
                errors = np.abs(corrected - true).mean(), np.abs(counted - true).mean()
                rows.append(
                    [
                        low <= expert.right() <= high,
                        high - low,
                        np.mean((lows <= true) & (true <= highs)),
                        np.mean(highs - lows),
                        *errors,
                    ]
                )
        print(
            "{}: accuracy covered {:.1%}, {:.1%} wide; counts covered {:.1%}, {:.0f} wide; "
            "mean error {:.2f} corrected, {:.2f} counted".format(name, *np.mean(rows, axis=0)),
            flush=True,
        )


def generated(count):
    """What a round costs on generated vectors of 100 classes, with 1,000 labels, or 300 in a small pile."""
    rng = np.random.default_rng(0)
    y = rng.integers(0, 100, count)
    vectors = unit(rng.normal(size=(100, 256))[y] + 3 * rng.normal(size=(count, 256))).astype(np.float16)
    with tempfile.TemporaryDirectory(dir=RESULTS) as folder, Project(Path(folder, "pile.db")) as project:
        for n in range(count):
            Image.frombytes("L", (4, 1), n.to_bytes(4)).save(Path(folder, f"{n}.png"))
        project.add(folder)
        project.record.read(project.record.unread())
        entries = project.record.entries()
        project.pile.vectors = {each.object: v.tobytes() for each, v in zip(entries, vectors, strict=True)}
        project.pile.work, truth = lambda: (), dict(zip([each.photo.path for each in entries], y, strict=True))
        project.add_labels([Photo(path, label=truth[path]) for path in list(truth)[: 300 if count < 5000 else 1000]])
        clicks, rounds, photos = [], [], project.suggest(20)
        for _ in range(3):
            for photo in photos:
                start = time.perf_counter()
                project.label(photo, truth[photo.path])
                clicks.append(time.perf_counter() - start)
            start, photos = time.perf_counter(), project.suggest(20)
            _ = project.state().guesses.table  # the page also wants each photo's status
            rounds.append(time.perf_counter() - start)
        print(
            f"a label in {1000 * max(clicks):.0f} ms at most, the next suggestions in {np.median(rounds):.2f} s", end=""
        )


def speed():
    print_processor_speed()
    for count in (2000, 100_000):
        _, memory, out = in_own_process(generated, count)
        print(f"{count:,} photos: {out}, {memory:.1f} GB", flush=True)


def unlabelled():
    """Three labels a class, with and without the other training photos and half of the test photos as the pile."""
    for name in ("leaves", "seedlings", "birds-uncropped"):
        train, test = split(name)
        few, new = first(train, 3), test[::2]
        scores = [Recognizer().fit(few, unlabelled=rest).score(new, labels(new)) for rest in ([], train + test[1::2])]
        print(f"{name}: {scores[0]:.1%} without, {scores[1]:.1%} with", flush=True)


if __name__ == "__main__":
    extractor.WORTH_STORING = 10_000  # so that each pile goes through the backbone only once
    run_named(labels_needed, rare, audits, speed, unlabelled)
