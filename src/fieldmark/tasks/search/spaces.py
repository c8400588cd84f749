"""What a search compares: a row of numbers for each photo, and a way to score stored rows against one."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from fieldmark.core.arrays import as_float32, strips, unit
from fieldmark.core.errors import InputError, PhotoError
from fieldmark.core.scratch import in_strips
from fieldmark.core.types import Array
from fieldmark.describe.backbone.describer import QUICK_LOOKS
from fieldmark.encode.inverted_file import InvertedFile
from fieldmark.encode.pooling import Summary
from fieldmark.locate.pyramid import Pyramid
from fieldmark.methods import configured
from fieldmark.model.part_names import find_region
from fieldmark.photos.photo import Photo
from fieldmark.recognizer import Recognizer
from fieldmark.run.extractor import Encoded, Extractor

Entry = tuple[Array, Encoded]
"""A photo's row, and what it was made from."""
Scorer = Callable[[Array], Array]
HALF = 0.5**0.5
"""The length of each of the two halves of a `ModelSpace`'s row."""
NEIGHBOURS = 6
"""Of a query's expansion: fewer than a class usually has photos."""


class Space:
    """With no model: the cosine of class tokens, less the folder's mean, to the query or to its expansion.

    The expansion is the mean of the query and its nearest photos, weighted by their cosines cubed
    (Radenović, Tolias and Chum 2018).
    """

    def __init__(self, model: Recognizer) -> None:
        self.model = model
        describers = configured(model.method, QUICK_LOOKS | dict(model.settings or {})).describers
        self.extractor, self.key = (
            Extractor(describers, Pyramid(levels=(1,)), Summary()),
            str(describers[0].cache_key()),
        )

    def entries(self, photos: Sequence[Photo]) -> Iterator[Entry | PhotoError]:
        for found in self.extractor.extract(photos, self.model.runner, "Indexing"):
            yield found if isinstance(found, PhotoError) else (unit(found.vectors[0]).astype(np.float16), found)

    def region(self, part: Any) -> int:
        raise InputError("Searching by part needs a model, whose parts they are; give --model.")

    def scorer(self, rows: Array, region: int | None) -> Scorer:
        """What scores a query's row against each of these, from about 0 for unrelated to 1 for the same."""
        mean = as_float32(rows).sum(axis=0) / (len(rows) + 20)  # a few photos say little of what is common
        rows = in_strips(lambda strip: unit(as_float32(strip) - mean), rows)

        def score(query: Array) -> Array:
            cosines = rows @ (query := unit(as_float32(query) - mean))
            nearest = np.argpartition(-cosines, min(NEIGHBOURS, len(rows) - 1))[:NEIGHBOURS]
            return np.maximum(cosines, rows @ unit(query + cosines[nearest].clip(0) ** 3 @ rows[nearest]))

        return score


class ModelSpace(Space):
    """Half the agreement of two photos' class probabilities, Σ √(p q), and half the likeness of their parts."""

    def __init__(self, model: Recognizer) -> None:
        self.model, self.key = model, model.fingerprint_

    def row(self, probabilities: Array, encoded: Encoded) -> Array:
        sketch = self.model.predictor_.examples.sketch(encoded.vectors[None])[0]
        return blend(probabilities, sketch, encoded.regions.weights)

    def entries(self, photos: Sequence[Photo]) -> Iterator[Entry | PhotoError]:
        self.model.predictor_.require_boxes(photos, unless_found=False)
        for answer, encoded in self.model.predictor_.answers(photos, self.model.runner):
            yield (
                (self.row(answer.probabilities, encoded), encoded)
                if encoded
                else answer.error or PhotoError(answer.message)
            )

    def region(self, part: Any) -> int:
        """`part` is a name that `explain` gives, or its number; unnumbered regions count from 1."""
        return find_region(self.model.part_names_, part)

    def scorer(self, rows: Array, region: int | None) -> Scorer:
        if region is None:
            return lambda query: in_strips(lambda strip: as_float32(strip) @ as_float32(query), rows, 512)
        _, regions, width = self.model.predictor_.examples.sketches.shape
        columns = np.arange(width) + (region - regions) * width  # counted from the end, where the parts lie
        parts = unit(as_float32(rows.take(columns, axis=1)))
        return lambda query: parts @ unit(as_float32(query[columns]))


class ExampleSpace(ModelSpace):
    """For the model's own training photos. Each one's class is certain, so its row holds only its parts."""

    def scorer(self, rows: Array, region: int | None) -> Scorer:
        parts, labels = super().scorer(rows, region), self.model.predictor_.examples.labels
        if region is not None:
            return parts
        start = -rows.shape[1]  # the 0 is for the boxes of background that a model of one class keeps
        return lambda query: HALF * as_float32(np.append(query[:start], 0))[labels] + parts(query[start:])


class WordSpace(ModelSpace):
    """For bags of words: Nistér and Stewénius's inverted file, over each region's words and their ancestors."""

    def row(self, probabilities: Array, encoded: Encoded) -> Array:
        return (1000 * encoded.vectors.ravel() / max(encoded.vectors.sum(), 1e-9)).astype(np.float16)

    def _nodes(self, rows: Array, region: int | None) -> sparse.csr_array:
        counts = as_float32(rows).reshape(len(rows), len(self.model.recipe_.locator.names()), -1)
        levels = [counts if region is None else counts[:, [region]]]
        branches = self.model.recipe_.encoder.word_branches or 1
        while 1 < branches <= levels[-1].shape[2] / branches:
            levels.append(levels[-1].reshape(*levels[-1].shape[:2], -1, branches).sum(axis=3))
        return sparse.csr_array(np.concatenate(levels, axis=2).reshape(len(rows), -1))

    def scorer(self, rows: Array, region: int | None) -> Scorer:
        counts = sparse.vstack([self._nodes(rows[strip], region) for strip in strips(len(rows))], format="csr")
        index = InvertedFile(counts, counts.shape[1])
        return lambda query: 1 - index.distances(self._nodes(query[None], region))[0] / 2


def blend(probabilities: Array, sketches: Array, weights: Array) -> Array:
    """`ModelSpace`'s rows, for one photo or with a first axis of photos."""
    parts = (sketches * weights[..., None]).reshape(*weights.shape[:-1], -1)
    return (np.concatenate([np.sqrt(probabilities), unit(parts)], axis=-1) * HALF).astype(np.float16)


def space_of(model: Recognizer) -> Space:
    """A model that is not fitted lends only its backbone."""
    if not hasattr(model, "recipe_"):
        return Space(model)
    return WordSpace(model) if model.recipe_.encoder.word_branches else ModelSpace(model)
