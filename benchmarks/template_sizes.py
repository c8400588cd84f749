"""Accuracy by the templates' size and number, as in Yang et al.'s Table 1.

python benchmarks/template_sizes.py [single] [combined]
"""

import numpy as np

from fieldmark.locate.windows import WindowTemplates
from helpers.running import run_named
from helpers.scoring import paired
from helpers.sets import of_classes, split
from helpers.template_rows import SharedRows

COUNTS = (1, 4, 9, 16, 25, 36)
COMBINED = [((2,), (9,)), ((1, 2), (1, 9)), ((2, 3), (9, 25)), ((1, 2, 3, 4), (1, 9, 25, 25))]
"""Sizes, and how many templates of each."""


def compare(rows, classes):
    locators = {row: WindowTemplates(sizes=row[0], counts=row[1], mirror_features=False) for row in rows}
    train, test = (of_classes(photos, np.s_[:classes]) for photos in split("birds200"))
    found = SharedRows(locators).learn(train).compare(train, test)
    for (sizes, counts), own in found.items():
        name = " + ".join(f"{count} of 1/{size}" for size, count in zip(sizes, counts, strict=True))
        print(f"{name}: {own.mean():.1%}; lead over the first {paired(own, found[rows[0]])}")


def single():
    compare([((1,), (1,)), *(((size,), (count,)) for size in (2, 3, 4) for count in COUNTS)], 20)


def combined():
    compare(COMBINED, 200)


if __name__ == "__main__":
    run_named(single, combined)
