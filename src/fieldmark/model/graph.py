"""A trained model as one graph, from a picture's pixels to its answer.

It is the stages' own code, traced. Predicting, the pages and `export` all run it.
"""

import threading
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
from PIL import Image

from fieldmark.classify.base import ClassScores
from fieldmark.core.errors import InputError
from fieldmark.core.protocols import Traceable, TraceableClassifier, TraceableDescriber, offers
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

JUDGEMENT = ("scores", "probabilities", "novelty", "clearance")
DESCRIBED = "described_"
"""Starts the name of each output that is the describer's, so that it may call its arrays anything."""


def has_graph(recipe: Recipe) -> bool:
    return (
        len(recipe.describers) == 1
        and offers(recipe.describers[0], TraceableDescriber)
        and offers(recipe.locator, Traceable)
        and offers(recipe.encoder, Traceable)
        and offers(recipe.classifier, TraceableClassifier)
    )


def in_doubt(calibration: Calibration, found: Outputs) -> Array:
    """Whether one photo's judgement calls for a second look."""
    return (margins(found["scores"][None])[0] < calibration.doubt_below) | (found["novelty"] > UNKNOWN)


def judgement(
    calibration: Calibration, found: ClassScores, distances: Array, correction: Mapping | None = None
) -> Outputs:
    """The arrays named in `JUDGEMENT`, with a first axis of photos. `correction` is the calibration's `first_look`."""
    scores, features = found.scores, found.novelty_features
    if correction:
        scores = scores * correction["gain"]
        features = features + correction["clues"]
        distances = distances * correction["remoteness"]
    probabilities, novelty = calibration.probabilities(scores), calibration.novelty(features, distances)
    if calibration.against_background:  # the one class is certain, and what looks like background is unknown
        novelty = np.maximum(novelty, probabilities[:, 1])
        probabilities = probabilities[:, :1] * 0 + 1
    return {
        "scores": scores,
        "probabilities": probabilities,
        "novelty": novelty,
        "clearance": calibration.clearance(scores, features),
    }


def _regions_to_outputs(regions: Regions) -> Outputs:
    whole = None if regions.whole is None else np.array(regions.whole)
    outputs = {"boxes": regions.boxes, "votes": regions.weights, "fitness": regions.fitness, "whole": whole}
    return {name: value for name, value in outputs.items() if value is not None}


def _regions_from_outputs(found: Outputs) -> Regions:
    whole = int(found["whole"]) if "whole" in found else None
    return Regions(found["boxes"], found["votes"], fitness=found.get("fitness"), whole=whole)


@dataclass
class ModelGraph:
    """For a recipe that `has_graph`."""

    recipe: Recipe
    calibration: Calibration
    means: Array
    """Of the training photos' vectors."""
    _own_key: str = field(default_factory=lambda: uuid.uuid4().hex, init=False)

    def trace(self, image: Array, device: str = "cpu") -> Outputs:
        describer, classifier = self.recipe.describers[0].on(device), self.recipe.classifier
        assert offers(describer, TraceableDescriber) and offers(classifier, TraceableClassifier)
        locator, encoder = self.recipe.locator, self.recipe.encoder
        size = (image.shape[1], image.shape[0])

        def answer(described: Outputs, first_look: bool) -> Outputs:
            description = _description(describer, described, size)
            regions = locator.regions(description)
            vectors = encoder.encode(description, regions)[None]
            scores, features, terms = classifier.trace_scores(vectors, len(locator.names()), len(description.evidence))
            correction = self.calibration.first_look if first_look else None
            distances = remoteness(vectors, self.means)
            batched = judgement(self.calibration, ClassScores(scores, features), distances, correction)
            batched |= {"vectors": vectors, "contributions": terms * correction["gain"] if correction else terms}
            outputs = {name: value[0] for name, value in batched.items()} | _regions_to_outputs(regions)
            return outputs | {DESCRIBED + name: value for name, value in described.items()}

        return describer.trace_answer(image, answer, partial(in_doubt, self.calibration))

    @property
    def storable(self) -> bool:
        """The code of a user's stage could change with no change to any key, so its graph is never kept on disk."""
        return all(map(is_registered, self.recipe.stages))

    @cached_property
    def key(self) -> str:
        """From the content: a file's own fingerprint could claim to be another model's."""
        if not self.storable:
            return self._own_key
        tree: Tree = {"stages": [*map(stage_to_tree, self.recipe.stages)], "means": self.means}
        return fingerprint(tree | vars(self.calibration), digits=32)

    def session(self, device: str) -> Session:
        trace = partial(self.trace, device=device)
        return shared(f"{self.key} {device}", lambda: open_graph(self.key, trace, device, keep=self.storable))

    def open_meanwhile(self) -> None:
        """Open a stored graph on another core, while the caller finds and decodes its photos."""

        def open_quietly() -> None:
            with suppress(InputError, OSError):  # the caller meets the same error, and reports it
                self.session("cpu")

        if is_stored(self.key):
            threading.Thread(target=open_quietly).start()

    def judge(self, photo: Photo, device: str) -> tuple[Encoded, Outputs]:
        """The photo's vectors, and its `JUDGEMENT`."""
        frame, picture = picture_of(photo, self.recipe.describers[0].detail)
        session = self.session(device)
        wanted = [name for name in session.names if name != "contributions" and not name.startswith(DESCRIBED)]
        found = session(np.asarray(picture), only=wanted)
        encoded = Encoded(frame, _regions_from_outputs(found), found["vectors"].astype(np.float16))
        return encoded, {name: found[name] for name in JUDGEMENT}

    def judge_picture(self, picture: Image.Image, device: str) -> Outputs:
        """Only the `JUDGEMENT`, of a picture that is already cut to its box."""
        return self.session(device)(np.asarray(picture), only=JUDGEMENT)

    def explain(self, photo: Photo, device: str) -> tuple[Array, Description]:
        """Each region's term in each class's score, and the features that those rest on."""
        describer = self.recipe.describers[0]
        assert offers(describer, TraceableDescriber)
        _, picture = picture_of(photo, describer.detail)
        found = self.session(device)(np.asarray(picture))
        described = {name.removeprefix(DESCRIBED): found[name] for name in found if name.startswith(DESCRIBED)}
        return found["contributions"], _description(describer, described, picture.size)


def _description(describer: TraceableDescriber, described: Outputs, size: tuple[int, int]) -> Description:
    return Description(dict(sorted(describer.features(described).items())), size)
