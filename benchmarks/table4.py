"""The paper's Table 4, on the full Stanford Dogs split. It needs 14 GB of memory.

    python benchmarks/table4.py [sift] [paper] [parts-classic] [parts]

`paper` trains `templates` through the command. Its edge maps, descriptors and vocabularies then also serve
the rows of the pyramid and of the texture templates.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import FIELDMARK, RESULTS, paired, process
from paper import COMMAND_HEADER, DOGS, SharedRows, by_command, labels, right

from fieldmark import Recognizer, load, read_labelled
from fieldmark.classify.svm import LinearSVM
from fieldmark.core.types import CUE, MIRRORED_CUE
from fieldmark.describe.edges.cue import DIMENSIONS
from fieldmark.describe.kdes import kernel_descriptors
from fieldmark.describe.resizing import fitted
from fieldmark.methods import recipe_for
from fieldmark.photos.decode import decode

FOLDER = Path(os.environ["FIELDMARK_DOGS"])
train, test = (read_labelled(FOLDER, part) for part in ("train", "test"))


class WithTexture(SharedRows):
    """Also gives each photo the cue of `cue=texture`, on the figure that the edge cue found."""

    def look(self, photo):
        description, grey = super().look(photo), np.asarray(fitted(decode(photo).image, 300).convert("L"))
        cues = {
            name: replace(
                kernel_descriptors("lbp", np.ascontiguousarray(grey[:, ::step]), DIMENSIONS["texture"]),
                salience=description.channels[name].salience,
            )
            for name, step in ((CUE, 1), (MIRRORED_CUE, -1))
        }
        object.__setattr__(description, "texture", replace(description, channels=cues))
        return description

    def regions(self, name, description):
        return super().regions(name, description.texture if name == "Texture templates" else description)


def paper_rows():
    path = RESULTS / "dogs-templates.fieldmark"
    memory = process(*FIELDMARK, "train", FOLDER, "-o", path, "--method", "templates")[1]
    print(f"Training templates takes {memory:.1f} GB", flush=True)
    recipe, texture = load(path).recipe_, recipe_for("templates").locator
    rows = WithTexture(
        {"Kernel descriptors": recipe_for("kdes-pyramid").locator, "Texture templates": texture}, recipe.encoder
    )
    texture.learn(list(rows.runner.map(lambda photo: texture.gather(rows.look(photo).texture), train[::6], "Looking")))
    machines = {name: LinearSVM().fit(vectors, labels(train)) for name, vectors in rows.encode(train).items()}
    machines["Edge templates"], rows.locators["Edge templates"] = recipe.classifier, recipe.locator
    recipe.classifier.classes_ = np.unique(labels(train))
    found = {name: right(machines[name], vectors, test) for name, vectors in rows.encode(test).items()}
    for name, published in {"Kernel descriptors": 36.0, "Edge templates": 38.0, "Texture templates": 36.9}.items():
        lead = paired(found["Edge templates"], found[name])
        print(f"| {name} | {published} | {100 * found[name].mean():.1f} | edge templates lead by {lead} |", flush=True)


print(f"{DOGS}\n\n{COMMAND_HEADER}")
for row in sys.argv[1:] or ("sift", "paper", "parts-classic", "parts"):
    if row == "sift":
        for step in (8, 4):
            accuracy = Recognizer("pyramid", settings={"step": step}).fit(train).score(test, labels(test))
            print(f"| SIFT (`pyramid`, `step={step}`) | 22.0 | {100 * accuracy:.1f} |", flush=True)
    elif row == "paper":
        paper_rows()
    else:
        print(f"| `{row}` | | {by_command(FOLDER, row)} |", flush=True)
