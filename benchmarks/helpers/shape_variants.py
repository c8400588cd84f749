"""Another reading of Yang et al.: each window has several templates, and a photo uses exactly one of them.

A template then stands for a shape that only some photos show, so W can be sparse. It gains no accuracy, and so is
here and not among the methods.
"""

from dataclasses import replace

import numpy as np

from fieldmark.core.stage import with_settings
from fieldmark.kmeans import kmeans
from fieldmark.locate.detection import detect
from fieldmark.locate.template_model import fitness, relate
from fieldmark.locate.windows import WindowTemplates, _layout, _regions

ROUNDS, ITERATIONS = 4, 7
"""Of the templates' support for each other in one photo, and of learning. Both have settled by then."""


@with_settings
class ShapeVariants(WindowTemplates):
    shapes: int = 5
    mirror: bool = False
    max_iter: int = 3
    """Of the plain templates, whose regions are clustered to start from."""

    def find(self, photo):
        """Each window's place, and the template that it uses."""
        windows = np.arange(sum(self.counts))
        scores = fitness(self.templates_, replace(photo, allowed=np.repeat(photo.allowed, self.shapes, axis=0)))
        scores = supported = scores.reshape(len(windows), self.shapes, -1)
        for _ in range(ROUNDS):
            used = windows * self.shapes + supported.max(axis=2).argmax(axis=1)
            support = self.relations_[:, used].sum(axis=1) * np.float32(self.coupling / (len(windows) - 1))
            supported = scores + support.reshape(len(windows), -1, 1)
        unrelated = np.zeros((len(windows),) * 2, np.float32)
        places = detect(supported.max(axis=1), photo.places, unrelated, self.rules, at_least=len(windows))
        return places, windows * self.shapes + supported[windows, :, places].argmax(axis=1)

    def learn(self, gathered):
        super().learn(gathered)
        photos, rng = [self.candidates(*each)[0] for each in gathered], np.random.default_rng(0)
        place = {"relations": self.relations_, "rules": self.rules, "at_least": sum(self.counts)}
        regions = np.stack([p.features[detect(fitness(self.templates_, p), p.places, **place)] for p in photos], axis=1)
        self.templates_ = np.concatenate([kmeans(window, self.shapes, rng) for window in regions])
        self.relations_ = np.zeros((len(self.templates_),) * 2, np.float32)
        for _ in range(ITERATIONS):
            sums, self.used_ = np.zeros_like(self.templates_), np.zeros((len(photos), len(self.templates_)), bool)
            for photo, used in zip(photos, self.used_, strict=True):
                places, templates = self.find(photo)
                sums[templates] += photo.features[places]
                used[templates] = True
            self.templates_ = sums / np.maximum(self.used_.sum(axis=0, dtype=np.float32), 1)[:, None]
            self.relations_ = relate(self.used_, self.sparsity)

    def regions(self, description):
        views, extent = self.gather(description)
        windows = _layout(tuple(self.sizes), tuple(self.counts), extent, self.alpha)[0]
        return _regions(windows[self.find(self.candidates(views, extent)[0])[0]])

    def related_sets(self):
        """Sets of templates that are all related to each other, grown greedily; the largest tend to come first."""
        related, left = self.relations_ > 0, np.ones(len(self.relations_), bool)
        while left.any():
            chosen, fitting = [], left.copy()
            while fitting.any():
                chosen.append(np.argmax(np.where(fitting, related[:, fitting].sum(axis=1), -1)))
                fitting &= related[chosen[-1]]
            left[chosen] = False
            yield chosen
