"""The labelled photos on which a pair of classes is judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fieldmark.core.arrays import as_float32, unit
from fieldmark.core.errors import PhotoError
from fieldmark.core.sampling import stratified_sample
from fieldmark.core.types import WHOLE_BOX, Array
from fieldmark.model.explanation import in_pixels
from fieldmark.photos.photo import Box, Photo
from fieldmark.run.extractor import Encoded
from fieldmark.tasks.guide.entry import Mark, Sighting
from fieldmark.tasks.guide.separation import Separation, separations
from fieldmark.training.encoded_set import EncodedSet

ROW = 5
"""Photos in a row: enough to show what varies within a class, and each still 27 mm wide on paper."""
CLEARER = 2 / 3
"""The share of a class that a row is drawn from, which leaves out odd and wrongly labelled photos."""

Encode = Callable[[Sequence[Photo]], Sequence[Encoded | PhotoError]]


@dataclass(frozen=True)
class Specimen:
    photo: Photo
    name: str | None
    encoded: Encoded
    frame: Box
    """Where the encoded picture lies in the original, of which it may be a thumbnail."""
    group: int
    """Photos with one number are held out together, as are any copies and bursts that are found."""

    def sighting(self, box: Array, mirrored: bool) -> Sighting:
        return Sighting(self.photo, self.name, box, in_pixels(box, self.frame), mirrored)


class Sample:
    """`first` marks the first class's specimens, and photos of one of the `groups` are held out together."""

    def __init__(self, specimens: list[Specimen], first: Array, groups: Array) -> None:
        self.specimens, self.first, self.groups = specimens, first, groups
        self.thumbnails = np.stack([each.encoded.frame.signature.thumbnail for each in specimens])
        self.boxes = np.stack([each.encoded.regions.visible_boxes for each in specimens])
        fitness = [each.encoded.regions.fitness for each in specimens]
        self.fitness = np.stack([np.zeros(self.boxes.shape[1]) if own is None else own for own in fitness])
        self.whole = specimens[0].encoded.regions.whole
        self.parts = [k for k in range(self.boxes.shape[1]) if k != self.whole]

    @classmethod
    def even(cls, one: list[Specimen], other: list[Specimen]) -> Sample:
        """As many distinct photos of one class as of the other, so that chance is a half."""
        both = one + other
        photos = [
            replace(each.photo, label=str(i < len(one)), group=each.photo.group or f"group {each.group}")
            for i, each in enumerate(both)
        ]
        (data := EncodedSet()).append(photos, [each.encoded for each in both])
        place = {id(photo): i for i, photo in enumerate(photos)}
        distinct, groups = np.array([place[id(photo)] for photo in data.photos]), data.groups
        sides = np.flatnonzero(distinct < len(one)), np.flatnonzero(distinct >= len(one))
        rows = np.concatenate([side[stratified_sample(groups[side], min(map(len, sides)), 0)] for side in sides])
        return cls([both[i] for i in distinct[rows]], distinct[rows] < len(one), groups[rows])

    @property
    def independent(self) -> int:
        """The groups of the class that has fewer."""
        return min(len(np.unique(self.groups[own])) for own in (self.first, ~self.first))

    def judge(self, *cues: Sequence[Array]) -> list[Separation]:
        return separations(cues, self.first, self.groups)

    @cached_property
    def regions(self) -> list[Separation]:
        """For each region; and last, for all of them together."""
        vectors = as_float32(np.stack([each.encoded.vectors for each in self.specimens]))
        vectors = unit(vectors.reshape(*vectors.shape[:2], -1, vectors.shape[-1]))
        return self.judge(*vectors.transpose(1, 2, 0, 3), [vectors.reshape(len(vectors), -1)])

    def altered(self, photos: list[Photo], encode: Encode, within: Any = WHOLE_BOX) -> Sample:
        """With these pictures in place of its own, of which they show this box."""
        specimens = []
        for old, photo, encoded in zip(self.specimens, photos, encode(photos), strict=True):
            if isinstance(encoded, PhotoError):
                raise PhotoError(f"{old.name or 'A labelled photo'} can no longer be used: {encoded}.")
            specimens.append(replace(old, photo=photo, encoded=encoded, frame=in_pixels(np.asarray(within), old.frame)))
        return Sample(specimens, self.first, self.groups)

    def mark(self, name: str, found: Separation, region: int | None = None, mirrored: Any = False) -> Mark:
        """Of a region, or of whole photos. `mirrored` is each photo's, or one for all."""
        count = len(self.first)
        boxes = np.tile(WHOLE_BOX, (count, 1)) if region is None else self.boxes[:, region]
        fits = np.zeros(count) if region is None else self.fitness[:, region]
        mirrored = np.broadcast_to(mirrored, count)

        def row(own: Array, clearness: Array) -> list[Sighting]:
            """Of the clearer photos, those that show the part best; from separate groups if there are enough."""
            order = np.flatnonzero(own & boxes.any(axis=1))
            order = order[np.argsort(-clearness[order], kind="stable")]
            if len(separate := np.sort(np.unique(self.groups[order], return_index=True)[1])) >= ROW:
                order = order[separate]
            order = order[: max(round(CLEARER * len(order)), ROW)]
            best = order[np.argsort(-fits[order], kind="stable")[:ROW]]
            return [self.specimens[i].sighting(boxes[i], bool(mirrored[i])) for i in best]

        return Mark(name, found.right, found.photos, (row(self.first, found.scores), row(~self.first, -found.scores)))
