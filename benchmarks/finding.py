"""Finding and counting objects, learned from a few marked photos.

    python benchmarks/finding.py [SET...] [--photos 10] [--on more|test] [--most 25] [--points] [--draw FOLDER]
    python benchmarks/finding.py --scan

Settings are chosen on `more`; `test` is only for reporting. Beyond ten, training photos come from the end of `more`.
Times are those of one core, whatever else the machine is doing. `--scan` counts a drawn scan of 100 megapixels.
"""

import argparse
import csv
import resource
import time
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from fieldmark.core.threads import thread_limit
from fieldmark.find.boxes import around, centres, certain
from fieldmark.find.learning import learn
from fieldmark.find.marks import Marked
from fieldmark.find.metrics import match, measure
from fieldmark.photos.decode import decode
from fieldmark.photos.photo import Photo
from helpers.sets import DATA

SETS = ("blood", "chess", "whitefly", "colonies", "aquarium", "weeds")


def print_core_speed():
    square, start = np.ones((2000, 2000), np.float32), time.process_time()
    for _ in range(3):
        square @ square
    print(f"A float32 matrix product on one core: {3 * 2 * 2000**3 / (time.process_time() - start) / 1e9:.0f} GFLOP/s")


def picture(path):
    return decode(Photo(path)).image


def read(name, split):
    boxes = {}
    with (DATA / name / f"{split}.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            x, y, width, height = (float(row[key]) for key in ("x", "y", "width", "height"))
            boxes.setdefault(DATA / name / row["path"], []).append((x, y, x + width, y + height))
    return [
        Marked(path.name, partial(picture, path), picture(path).size, np.array(marks)) for path, marks in boxes.items()
    ]


def draw(photo, found, path):
    """Marks are yellow, right finds green and false ones red."""
    image = photo.open()
    image.thumbnail((1200, 1200))
    pen, zoom = ImageDraw.Draw(image), image.width / photo.size[0]
    for box in photo.boxes:
        pen.rectangle((box * zoom).tolist(), outline="yellow")
    for box, mark in zip(found.boxes, match(found.boxes, found.confidences, photo.boxes), strict=True):
        pen.rectangle((box * zoom).tolist(), outline="lime" if mark >= 0 else "red", width=2)
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def one_set(name, options):
    train, tested = read(name, "train")[: options.photos], read(name, options.on)[: options.most]
    if options.photos > len(train):
        spare = [photo for photo in read(name, "more") if photo.name not in {each.name for each in tested}]
        train += spare[::-1][: options.photos - len(train)]
    if options.points:
        train = [Marked(photo.name, photo.open, photo.size, points=centres(photo.boxes)) for photo in train]

    start = time.process_time()
    learned = learn(train, seed=options.seed)
    finder, learning = learned.finder, time.process_time() - start
    print(f"{name}: {len(train)} photos in {learning:.0f} s; blocks {finder.layers_}, {np.round(finder.scales_, 2)}×")
    expected = (f"{key} {value:.1%} ({low:.0%} to {high:.0%})" for key, (value, low, high) in learned.estimates.items())
    print(f"  held out: ap50 {learned.ap50:.1%}, {', '.join(expected)}; {sum(map(len, learned.unmarked))} unmarked")

    start = time.process_time()
    found = [finder.find(photo.open(), threshold=0) for photo in tested]
    seconds = (time.process_time() - start) / len(tested)
    measures = measure(found, [certain(photo.boxes) for photo in tested], finder.threshold_)
    figures = ", ".join(f"{key} {value:.1%}" for key, value in measures.items())
    print(f"  {len(tested)} of {options.on}: {figures}; {seconds:.2f} s a photo", flush=True)
    if options.draw:
        for photo, each in zip(tested, found, strict=True):
            draw(photo, each[each.confidences >= finder.threshold_], options.draw / name / f"{photo.name}.png")


def drawn_scan(side, rng):
    """A square with one disc in each 100×100 pixels."""
    image = Image.new("RGB", (side, side), (225, 215, 190))
    corners = np.mgrid[:side:100, :side:100].reshape(2, -1).T
    boxes = around(corners + rng.uniform(25, 75, corners.shape), rng.uniform(25, 50, (len(corners), 1)))
    pen = ImageDraw.Draw(image)
    for box in boxes:
        pen.ellipse(box.tolist(), fill=tuple(rng.integers(60, 160, 3).tolist()))
    return Marked("scan", lambda: image, image.size, boxes)


def scan():
    rng = np.random.default_rng(0)
    finder = learn([drawn_scan(1000, rng) for _ in range(10)], effort=0.3).finder
    for side in (2500, 5000, 10000):
        photo, start = drawn_scan(side, rng), time.process_time()
        found = finder.find(photo.open())
        seconds, gigabytes = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        right = (match(found.boxes, found.confidences, photo.boxes) >= 0).sum()
        counts = f"{len(found)} found and {right} right, of {photo.count}"
        print(f"{side**2 / 1e6:.0f} megapixels: {counts}; {seconds:.1f} s, a peak of {gigabytes:.2f} GB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--photos", type=int, default=10)
    parser.add_argument("--on", choices=("more", "test"), default="more")
    parser.add_argument("--most", type=int, default=25)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--points", action="store_true")
    parser.add_argument("--draw", type=Path)
    parser.add_argument("--scan", action="store_true")
    options = parser.parse_args()
    with thread_limit(1):
        print_core_speed()
        if options.scan:
            scan()
        else:
            for name in options.sets:
                one_set(name, options)
