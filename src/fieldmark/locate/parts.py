"""Parts: templates of single tokens, free to go anywhere on the object."""

import numpy as np
from scipy.special import softmax

from fieldmark.kmeans import kmeans
from fieldmark.locate.template_model import Candidates, Rules, detect, fitness, learn
from fieldmark.stage import Locator, require
from fieldmark.types import Array, Description, LocalFeatures, Regions, single, spread, unit

AT_LEAST = 4
"""This many parts are placed in any photo, however poorly they fit."""
SOFTNESS = 0.15
SMALLEST = 0.06
"""A part's box reaches at least this share of the longer side from its centre."""


class PartTemplates(Locator):
    """The whole photo, then templates learned by Algorithm 1 on the last channel.

    R(x) is a token less its photo's object mean, so that tokens group by part and not by class. The
    templates that detection uses share the tokens among them, by likeness and by nearness; the others are
    not visible.

    Parameters
    ----------
    parts : how many templates to learn
    beta : how close two parts may come, as a share of the longer side
    sparsity : λ, the share of photos in which two templates must co-occur to be related
    coupling : the most that co-occurrence adds to a template's score
    salience : what a token loses for lying wholly off the object
    reach : how far a part spreads from its best token, as a share of the object's size
    max_iter : the most iterations of learning
    seed : for the starting templates
    """

    sample_size = 600

    def __init__(
        self,
        *,
        parts: int = 16,
        beta: float = 0.04,
        sparsity: float = 0.1,
        coupling: float = 0.1,
        salience: float = 0.5,
        reach: float = 0.6,
        max_iter: int = 15,
        seed: int = 0,
    ) -> None:
        self.parts = parts
        self.beta = beta
        self.sparsity = sparsity
        self.coupling = coupling
        self.salience = salience
        self.reach = reach
        self.max_iter = max_iter
        self.seed = seed

    def validate(self) -> None:
        require(self, "parts", 1 <= self.parts <= 64, "from 1 to 64")
        require(self, "reach", self.reach > 0, "above 0")
        for name in ("beta", "sparsity", "coupling", "salience", "max_iter"):
            require(self, name, getattr(self, name) >= 0, "0 or more")

    def names(self) -> list[str]:
        return ["whole photo"] + [f"part {k + 1}" for k in range(self.parts)]

    def gather(self, description: Description, rng: object = None) -> Candidates:
        features, salience = _last(description)
        tokens = single(features.vectors)
        centred = tokens - salience @ tokens / salience.sum()
        return Candidates(unit(centred), features.points * description.extent, self.salience * (salience - 1))

    def learn(self, gathered: list[Candidates]) -> None:
        rng, count = np.random.default_rng(self.seed), max(self.parts, 10_000 // len(gathered))
        chances = [(1 + photo.bias.astype(float) / max(self.salience, 1e-9)) ** 2 + 1e-9 for photo in gathered]
        tokens = np.concatenate(
            [p.features[rng.choice(len(c), count, p=c / c.sum())] for p, c in zip(gathered, chances, strict=True)]
        )
        start = kmeans(tokens, self.parts, rng)
        start = np.resize(start, (self.parts, start.shape[1]))
        self.templates_, self.relations_, self.usage_ = learn(start, gathered, self.rules, max_iter=self.max_iter)

    @property
    def rules(self) -> Rules:
        return Rules(self.beta, self.sparsity, self.coupling)

    def regions(self, description: Description) -> Regions:
        (features, salience), photo = _last(description), self.gather(description)
        scores = fitness(self.templates_, photo)
        chosen = detect(scores, photo.places, self.relations_, self.rules, at_least=AT_LEAST)
        visible = np.flatnonzero(chosen >= 0)

        size = np.linalg.norm(spread(salience[None] ** 2, photo.places)[1]) + 1e-3
        distance = np.square(photo.places[chosen[visible], None] - photo.places).sum(axis=2)
        logits = unit(self.templates_[visible]) @ photo.features.T / SOFTNESS - distance / (
            2 * (self.reach * size) ** 2
        )
        members = np.zeros((self.parts + 1, len(salience)), np.float32)
        members[0], members[visible + 1] = 1, softmax(logits, axis=0)

        attended = members[visible + 1] * (salience if features.weights is None else features.weights) + 1e-12
        weights, boxes = np.zeros(self.parts + 1, np.float32), np.zeros((self.parts + 1, 4), np.float32)
        weights[0], weights[visible + 1] = 1, (attended.sum(axis=1) / attended.sum() * self.parts) ** 0.25
        centres, deviations = spread(attended * members[visible + 1] + 1e-12, features.points)
        half = np.maximum(1.6 * deviations, SMALLEST / description.extent)
        boxes[0], boxes[visible + 1] = (0, 0, 1, 1), np.hstack([centres - half, centres + half]).clip(0, 1)
        fits = np.where(chosen >= 0, scores[np.arange(self.parts), chosen], -np.inf)
        return Regions(boxes, weights, members, np.r_[np.nan, fits])


def _last(description: Description) -> tuple[LocalFeatures, Array]:
    features = list(description.evidence.values())[-1]
    return features, np.ones(len(features.points), np.float32) if features.salience is None else features.salience
