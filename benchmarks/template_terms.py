"""Yang et al.'s system built up term by term, and pictures of what its templates catch.

    python benchmarks/template_terms.py [birds200] [dogs]

All rows share descriptors and vocabularies. Birds are the even-numbered species, since the settings were chosen on
training photos of the others. Dogs are 15 and 15 photos of every breed.
"""

import sys
from itertools import islice

import numpy as np
from PIL import Image

from fieldmark.locate.windows import Windows, WindowTemplates
from fieldmark.methods import recipe_for
from fieldmark.photos.decode import decode
from fieldmark.views.canvas import cut_out
from helpers.running import RESULTS
from helpers.scoring import paired
from helpers.sets import of_classes, split
from helpers.shape_variants import ShapeVariants
from helpers.template_rows import SharedRows


def gallery(rows, photos, path):
    boxes = [rows.locators["mirroring"].regions(rows.look(photo)).boxes for photo in photos]
    tiles = [
        [cut_out(decode(photo).image, box).resize((80, 80)) for box in own]
        for photo, own in zip(photos, boxes, strict=True)
    ]
    Image.fromarray(np.hstack([np.vstack(column) for column in tiles])).save(path)


def poses(locator, photos, path):
    """A line for each set of related templates, with photos that use most of it."""
    lines = []
    for templates in islice(locator.related_sets(), 6):
        rows = np.argsort(-locator.used_[:, templates].sum(axis=1), kind="stable")[:60:5]
        lines.append(np.hstack([decode(photos[row]).image.resize((100, 100)) for row in rows]))
    Image.fromarray(np.vstack(lines)).save(path)


def table(name):
    train, test = split(name)
    if name == "birds200":
        train, test = of_classes(train, np.s_[1::2]), of_classes(test, np.s_[1::2])
    rows = SharedRows(
        {
            "kdes-pyramid": recipe_for("kdes-pyramid").locator,
            "fixed windows": Windows(),
            "fitness": WindowTemplates(mirror=False, beta=0.0, coupling=0.0),
            "diversity": WindowTemplates(mirror=False, coupling=0.0),
            "co-occurrence": WindowTemplates(mirror=False),
            "mirroring": WindowTemplates(),
            "the whole photo": recipe_for("templates").locator,
            "five shapes a window": ShapeVariants(coupling=0.0),
            "their co-occurrence": ShapeVariants(coupling=0.15),
        }
    )
    rows.learn(train)
    learned = rows.locators["mirroring"]
    print(
        f"{name}: a photo uses {learned.usage_.sum():.1f} of 34 templates while learning; "
        f"{learned.relations_.sum() / 34 / 33:.0%} of pairs are related"
    )
    gallery(rows, train[:: len(train) // 16], RESULTS / f"templates-{name}.png")
    variants = rows.locators["their co-occurrence"]
    print(f"With five shapes, {variants.relations_.mean():.0%} of pairs are related")
    poses(variants, train, RESULTS / f"poses-{name}.png")
    found = rows.compare(train, test)
    print("| Regions | Test, % | Lead over the row above |\n|---|---|---|")
    for above, row in zip([None, *found], found, strict=False):
        print(f"| {row} | {100 * found[row].mean():.1f} | {paired(found[row], found[above]) if above else ''} |")
    print(f"Five shapes lead one by {paired(found['five shapes a window'], found['diversity'])}")
    print(f"templates leads kdes-pyramid by {paired(found['the whole photo'], found['kdes-pyramid'])}", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or ("birds200", "dogs"):
        table(name)
