"""A trained `parts` model as one graph, from a picture's pixels to its answer.

It is the stages' own code, traced. Predicting, the pages and `export` all run it.
"""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from fieldmark.classify.base import ClassScores
from fieldmark.core.trees import Tree, fingerprint
from fieldmark.core.types import Array, Description, Regions
from fieldmark.graph.forms import Outputs
from fieldmark.graph.session import Session, shared
from fieldmark.model.calibration import UNKNOWN, Calibration, margins
from fieldmark.model.examples import remoteness
from fieldmark.model.registry import is_registered, stage_to_tree
from fieldmark.photos.photo import Photo
from fieldmark.recipe import Recipe
from fieldmark.run.extractor import Encoded
from fieldmark.run.features import picture_of
from fieldmark.run.graphs import is_stored, open_graph

STAGES = ["Backbone", "PartTemplates", "Pooling", "PartKernels"]
"""Those of `parts`, all of which can be traced."""
JUDGEMENT = ("scores", "probabilities", "novelty", "clearance")


def has_graph(recipe: Recipe) -> bool:
    return [type(stage).__name__ for stage in recipe.stages] == STAGES and all(map(is_registered, recipe.stages))


def in_doubt(calibration: Calibration, found: Outputs) -> Array:
    """Whether one photo's judgement calls for a second look."""
    return (margins(found["scores"][None])[0] < calibration.doubt_below) | (found["novelty"] > UNKNOWN)


def judgement(
    calibration: Calibration, verdict: ClassScores, distances: Array, amends: Mapping | None = None
) -> Outputs:
    """The arrays named in `JUDGEMENT`, each with a first axis of photos. `amends` is the calibration's `first_look`."""
    scores, clues = verdict.scores, verdict.novelty_features
    if amends:
        scores, clues, distances = scores * amends["gain"], clues + amends["clues"], distances * amends["remoteness"]
    return {
        "scores": scores,
        "probabilities": calibration.probabilities(scores),
        "novelty": calibration.novelty(clues, distances),
        "clearance": calibration.clearance(scores, clues),
    }


@dataclass
class ModelGraph:
    recipe: Recipe
    calibration: Calibration
    means: Array
    """Of the training photos' vectors."""

    def trace(self, image: Array, device: str = "cpu") -> Outputs:
        backbone, locator, encoder, classifier = self.recipe.stages
        backbone, size = backbone.on(device), (image.shape[1], image.shape[0])

        def answer(looks: list) -> Outputs:
            description = Description(backbone.features(tokens := backbone.joined(looks)), size)
            regions = locator.regions(description)
            vectors = encoder.encode(description, regions)[None]
            sums = classifier.by_regions(len(locator.names()), len(description.channels))
            verdict, terms = classifier.weigh(vectors, sums)
            amends = self.calibration.first_look if len(looks) == 1 + backbone.mirror else None
            judged = judgement(self.calibration, verdict, remoteness(vectors, self.means), amends)
            terms = terms * amends["gain"] if amends else terms
            batched = judged | {"vectors": vectors, "contributions": terms}
            located = {"boxes": regions.boxes, "votes": regions.weights, "fitness": regions.fitness}
            return tokens | located | {name: value[0] for name, value in batched.items()}

        return backbone.trace(image, answer, partial(in_doubt, self.calibration))

    @cached_property
    def key(self) -> str:
        """From the content: a file's own fingerprint could claim to be another model's."""
        tree: Tree = {"stages": [*map(stage_to_tree, self.recipe.stages)], "means": self.means}
        return fingerprint(tree | vars(self.calibration), digits=32)

    def session(self, device: str) -> Session:
        return shared(f"{self.key} {device}", lambda: open_graph(self.key, partial(self.trace, device=device), device))

    def open_meanwhile(self) -> None:
        """Open a stored graph on another core, while the caller finds and decodes its photos."""
        if is_stored(self.key):
            threading.Thread(target=self.session, args=["cpu"]).start()

    def judge(self, photo: Photo, device: str) -> tuple[Encoded, Outputs]:
        """The photo's vectors, and its `JUDGEMENT`."""
        frame, picture = picture_of(photo, self.recipe.describers[0].detail)
        found = self.session(device)(np.asarray(picture), only=[*JUDGEMENT, "vectors", "boxes", "votes", "fitness"])
        regions = Regions(found["boxes"], found["votes"], None, found["fitness"], whole=0)
        return Encoded(frame, regions, found["vectors"].astype(np.float16)), {name: found[name] for name in JUDGEMENT}

    def explain(self, photo: Photo, device: str) -> tuple[Array, Description]:
        """Each region's term in each class's score, and the tokens that those rest on."""
        backbone = self.recipe.stages[0]
        picture = picture_of(photo, backbone.detail)[1]
        found = self.session(device)(np.asarray(picture))
        return found["contributions"], Description(backbone.features(found), picture.size)
