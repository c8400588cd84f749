"""Parts: templates of single tokens, free to go anywhere on the object."""

import numpy as np

from fieldmark.core.arrays import as_float32, lengths, mean_and_deviation, squared_lengths, unit
from fieldmark.core.protocols import Traceable
from fieldmark.core.stage import Locator, learned, require, with_settings
from fieldmark.core.types import WHOLE_BOX, WHOLE_PHOTO, Array, Description, LocalFeatures, Regions
from fieldmark.graph.forms import softmax
from fieldmark.locate.detection import UNUSED, Rules, detect, fitness_at
from fieldmark.locate.template_model import Candidates, fitness, learn

STARTING_TOKENS = 10_000
"""The templates start as the k-means of about this many salient tokens, which is hundreds for each."""
SMALLEST = 0.06
"""A part's box reaches at least this share of the longer side from its centre."""
BOX_DEVIATIONS = 1.6
"""Otherwise it reaches this many of its tokens' standard deviations, which holds nine tenths of them on each axis."""


@with_settings
class PartTemplates(Locator, Traceable):
    """The whole photo, then templates learned by Algorithm 1 on one channel.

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
    least_parts : this many are placed in any photo, however poorly they fit
    softness : the temperature at which parts share a token
    vote_power : a part counts as its share of the attention to this power
    channel : the one to learn on; by default the description's main one
    max_iter : the most iterations of learning
    seed : for the starting templates
    """

    sample_size = 600
    has_templates = True

    parts: int = 16
    beta: float = 0.04
    sparsity: float = 0.1
    coupling: float = 0.1
    salience: float = 0.5
    reach: float = 1.5
    least_parts: int = 4
    softness: float = 0.08
    vote_power: float = 0.5
    channel: str = ""
    max_iter: int = 15
    seed: int = 0

    templates_: Array = learned()
    """T, shape (templates, dimensions)."""
    relations_: Array = learned()
    """W: 1 where two templates often occur together, shape (templates, templates)."""
    usage_: Array = learned()
    """The share of the training photos in which each template was used, shape (templates,)."""

    def validate(self) -> None:
        require(self, "parts", 1 <= self.parts <= 64, "from 1 to 64")
        for name in ("reach", "softness"):
            require(self, name, getattr(self, name) > 0, "above 0")
        for name in ("least_parts", "beta", "sparsity", "coupling", "salience", "vote_power", "max_iter"):
            require(self, name, getattr(self, name) >= 0, "0 or more")

    def names(self) -> list[str]:
        return [WHOLE_PHOTO] + [f"part {k + 1}" for k in range(self.parts)]

    def _tokens(self, description: Description) -> tuple[LocalFeatures, Array]:
        """The channel, and its salience."""
        require(self, "channel", self.channel in ("", *description.evidence), f"one of {list(description.evidence)}")
        features = description.evidence.get(self.channel) or description.main
        return features, np.ones(len(features.points), np.float32) if features.salience is None else features.salience

    def gather(self, description: Description, rng: object = None) -> Candidates:
        features, salience = self._tokens(description)
        tokens = as_float32(features.vectors)
        centred = tokens - salience @ tokens / salience.sum()
        return Candidates(unit(centred), features.points * description.extent, self.salience * (salience - 1))

    def learn(self, gathered: list[Candidates]) -> None:
        from fieldmark.kmeans import kmeans  # it imports SciPy, which predicting does without

        rng, per_photo = np.random.default_rng(self.seed), max(self.parts, STARTING_TOKENS // len(gathered))
        samples = []
        for photo in gathered:
            salience = 1 + photo.bias.astype(float) / max(self.salience, 1e-9)
            chances = salience**2 + 1e-9
            samples.append(photo.features[rng.choice(len(chances), per_photo, p=chances / chances.sum())])
        start = kmeans(np.concatenate(samples), self.parts, rng)
        start = np.resize(start, (self.parts, start.shape[1]))
        self.templates_, self.relations_, self.usage_ = learn(start, gathered, self.rules, max_iter=self.max_iter)

    @property
    def rules(self) -> Rules:
        return Rules(self.beta, self.sparsity, self.coupling)

    def regions(self, description: Description) -> Regions:
        features, salience = self._tokens(description)
        photo = self.gather(description)
        scores = fitness(self.templates_, photo)
        chosen = detect(scores, photo.places, self.relations_, self.rules, at_least=self.least_parts)
        used = chosen > UNUSED
        visible = used.astype(np.float32)

        size = lengths(mean_and_deviation(np.square(salience)[None], photo.places)[1])[0] + 1e-3
        remoteness = squared_lengths(photo.places[chosen][:, None] - photo.places) / (2 * (self.reach * size) ** 2)
        logits = unit(self.templates_) @ photo.features.T / self.softness - remoteness
        members = softmax(np.where(used[:, None], logits, np.float32(-1e9)), axis=0) * visible[:, None]

        attended = members * (salience if features.weights is None else features.weights) + 1e-12
        votes = (attended.sum(axis=1) / attended.sum() * self.parts) ** self.vote_power * visible
        centres, deviations = mean_and_deviation(attended * members + 1e-12, features.points)
        half = np.maximum(BOX_DEVIATIONS * deviations, SMALLEST / description.extent)
        boxes = np.concatenate([centres - half, centres + half], axis=1).clip(0, 1) * visible[:, None]
        return Regions(
            np.concatenate([np.array([WHOLE_BOX], np.float32), boxes]),
            np.concatenate([np.ones(1, np.float32), votes]),
            np.concatenate([np.ones_like(salience)[None], members]),
            np.concatenate([np.full(1, np.nan, np.float32), fitness_at(scores, chosen)]),
            whole=0,
        )
