"""What the tables of templates share: one set of descriptors and vocabularies under many sets of regions."""

import numpy as np

from fieldmark.classify.svm import LinearSVM
from fieldmark.core.types import Regions
from fieldmark.locate.windows import WindowTemplates
from fieldmark.methods import recipe_for
from fieldmark.run.features import describe, feature_shelf
from fieldmark.run.runner import Runner
from helpers.scoring import right
from helpers.sets import labels


class SharedRows:
    """The `templates` recipe with a locator for each row. A photo's kernel values, the costly part, serve all."""

    def __init__(self, locators):
        self.locators, self.recipe, self.cache = locators, recipe_for("templates"), feature_shelf()
        self.encoder, self.runner = self.recipe.encoder, Runner(verbose=True)

    def look(self, photo):
        return describe(self.recipe.describers, photo, self.cache)[1]

    def learn(self, photos):
        def gather(numbered):
            description = self.look(numbered[1])
            return WindowTemplates().gather(description), self.encoder.gather(
                description, np.random.default_rng(numbered[0])
            )

        cues, samples = map(list, zip(*self.runner.map(gather, list(enumerate(photos)), "Describing"), strict=True))
        for locator in self.locators.values():
            locator.learn(cues)
        self.encoder.learn(samples)
        return self

    def encode(self, photos):
        """Each row's vectors, shape (photos, regions, dimensions)."""

        def one(photo):
            description = self.look(photo)
            found = [locator.regions(description) for locator in self.locators.values()]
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

    def compare(self, train, test):
        """For each row, which test photos its linear SVM gets right."""
        machines = {name: LinearSVM().fit(vectors, labels(train)) for name, vectors in self.encode(train).items()}
        return {name: right(machines[name], vectors, test) for name, vectors in self.encode(test).items()}
