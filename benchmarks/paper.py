"""What the paper's tables share: one set of descriptors and vocabularies under many sets of regions."""

import json

import numpy as np
from common import DATA, FIELDMARK, RESULTS, process

from fieldmark import read_labelled
from fieldmark.classify.svm import LinearSVM
from fieldmark.core.scratch import in_strips
from fieldmark.core.types import Regions
from fieldmark.locate.windows import WindowTemplates
from fieldmark.methods import recipe_for
from fieldmark.run.features import describe, feature_shelf
from fieldmark.run.runner import Runner

BIRDS = (
    "Our birds are 224-pixel square crops in a split that is not confirmed as the official one; "
    "the paper used boxes of up to 300 pixels."
)
DOGS = "Our dogs are the official split's box crops, stretched to 224 x 224; the paper kept each box's shape."


def birds(classes=200):
    """The training and test photos of the first species. The paper does not say which 20 it used."""
    train, test = (read_labelled(DATA / "birds200", part) for part in ("train", "test"))
    names = sorted({photo.label for photo in train})[:classes]
    return [[photo for photo in photos if photo.label in names] for photos in (train, test)]


def labels(photos):
    return np.array([photo.label for photo in photos])


class SharedRows:
    """The `templates` recipe with a locator for each row. A photo's kernel values, the costly part, serve all."""

    def __init__(self, locators, encoder=None):
        self.locators, self.recipe, self.cache = locators, recipe_for("templates"), feature_shelf()
        self.encoder, self.runner = encoder or self.recipe.encoder, Runner(verbose=True)

    def look(self, photo):
        return describe(self.recipe.describers, photo, self.cache)[1]

    def regions(self, name, description):
        return self.locators[name].regions(description)

    def learn(self, photos):
        """Returns what the templates learned from."""

        def gather(numbered):
            description = self.look(numbered[1])
            return WindowTemplates().gather(description), self.encoder.gather(
                description, np.random.default_rng(numbered[0])
            )

        cues, samples = map(list, zip(*self.runner.map(gather, list(enumerate(photos)), "Describing"), strict=True))
        for locator in self.locators.values():
            locator.learn(cues)
        self.encoder.learn(samples)
        return cues

    def encode(self, photos):
        """Each row's vectors, shape (photos, regions, dimensions)."""

        def one(photo):
            description = self.look(photo)
            found = [self.regions(name, description) for name in self.locators]
            every = np.concatenate([np.c_[r.boxes, r.weights, np.full(len(r.boxes), r.mirrored)] for r in found])
            distinct, back = np.unique(every[:, ::-1], axis=0, return_inverse=True)  # those not mirrored first
            sides = [side for flag in (0, 1) if len(side := distinct[distinct[:, 0] == flag, ::-1])]
            regions = [Regions(side[:, :4], side[:, 4], mirrored=bool(side[0, 5])) for side in sides]
            return np.concatenate([self.encoder.encode(description, each) for each in regions])[back]

        ends = np.cumsum([len(locator.names()) for locator in self.locators.values()])
        vectors = None
        for i, result in enumerate(self.runner.map(one, photos, "Encoding")):
            if vectors is None:
                vectors = np.empty((len(photos), *result.shape), result.dtype)
            vectors[i] = result
        return dict(zip(self.locators, np.split(vectors, ends[:-1], axis=1), strict=True))


def right(classifier, vectors, photos):
    return in_strips(classifier.predict, vectors, 256) == labels(photos)


def compare(locators, train, test):
    """For each row, which test photos its linear SVM gets right."""
    rows = SharedRows(locators)
    rows.learn(train)
    machines = {name: LinearSVM().fit(vectors, labels(train)) for name, vectors in rows.encode(train).items()}
    return {name: right(machines[name], vectors, test) for name, vectors in rows.encode(test).items()}


def by_command(folder, method):
    """A table's cells for `fieldmark train` and `fieldmark evaluate`, each as a whole process."""
    model = RESULTS / f"{folder.name}-{method}.fieldmark"
    seconds, memory, _ = process(*FIELDMARK, "train", folder, "-o", model, "--method", method)
    testing, _, out = process(*FIELDMARK, "evaluate", model, folder, "--json")
    found = json.loads(out)
    return (
        f"{100 * found['accuracy']:.1f} | {seconds:.0f} | {memory:.1f} | {found['photos'] / testing:.0f} | "
        f"{model.stat().st_size / 1e6:.0f}"
    )


COMMAND_HEADER = (
    "| Method | Published | Ours | Train, s | Train, GB | Photos a second | Model, MB |\n" + "|---" * 7 + "|"
)
