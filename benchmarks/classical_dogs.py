"""The classical methods on the whole of Stanford Dogs, as in Yang et al.'s Table 4. It needs 14 GB of memory.

python benchmarks/classical_dogs.py [sift] [templates] [parts_classic]
"""

from dataclasses import replace

import numpy as np

from fieldmark import load
from fieldmark.classify.svm import LinearSVM
from fieldmark.core.types import CUE, MIRRORED_CUE
from fieldmark.describe.edges.cue import DIMENSIONS
from fieldmark.describe.kdes import kernel_descriptors
from fieldmark.describe.resizing import fitted
from fieldmark.methods import recipe_for
from fieldmark.photos.decode import decode
from helpers.running import FIELDMARK, RESULTS, process, run_named
from helpers.scoring import by_command, paired, right
from helpers.sets import DATA, labels, whole_split
from helpers.template_rows import SharedRows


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


def templates():
    """The edge maps, descriptors and vocabularies of `templates` also serve the pyramid and the texture templates."""
    path, (train, test) = RESULTS / "dogs-templates.fieldmark", whole_split("dogs")
    memory = process(FIELDMARK, "train", DATA / "dogs", "-o", path, "--method", "templates").gigabytes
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
    for name, own in found.items():
        print(f"{name}: {own.mean():.1%}; edge templates lead by {paired(found['Edge templates'], own)}")


def sift():
    print(by_command("dogs", "pyramid"))


def parts_classic():
    print(by_command("dogs", "parts-classic"))


if __name__ == "__main__":
    run_named(sift, templates, parts_classic)
