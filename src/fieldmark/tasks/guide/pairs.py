"""A model's guide: which pairs look alike, and an entry for each from the training photos."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np

from fieldmark.core.errors import InputError, PhotoError
from fieldmark.core.sampling import stratified_sample
from fieldmark.core.threads import thread_limit
from fieldmark.core.wording import some
from fieldmark.model.examples import Examples
from fieldmark.model.predictor import Predictor
from fieldmark.photos.photo import Box, Photo
from fieldmark.recognizer import Recognizer
from fieldmark.run.extractor import Encoded
from fieldmark.tasks.guide.comparing import compare
from fieldmark.tasks.guide.confusion import expected_confusions
from fieldmark.tasks.guide.entry import Entry
from fieldmark.tasks.guide.sample import Encode, Specimen

log = logging.getLogger(__name__)
EACH = 40
"""Photos of a class. They give a part's accuracy to about 5 points, and more would only make the wait longer."""
FEW_CLASSES = 6
"""Of so few classes, every pair is a look-alike."""
TOP = 20
"""Pairs in a guide by default, each a printed page and about half a megabyte."""


@dataclass(frozen=True)
class Guide:
    model: str
    """The fingerprint."""
    pairs: list[Entry]
    """The most alike first."""
    left_out: int = 0
    """How many further look-alike pairs there are."""

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.pairs))

    def to_dict(self) -> dict[str, Any]:
        return {"model": self.model, "pairs": [pair.to_dict() for pair in self.pairs], "left_out": self.left_out}


def look_alikes(predictor: Predictor) -> list[tuple[int, int]]:
    """The pair that training confused most, then the others by how many mistakes they had or are likely to have."""
    examples, classes = predictor.examples, predictor.classes.tolist()
    mistakes = expected_confusions(examples.sketches, examples.labels, len(classes))
    confused = []
    for one, other, count in predictor.estimate["confused"]:
        first, second = classes.index(one), classes.index(other)
        mistakes[first, second] = mistakes[second, first] = max(mistakes[first, second], count)
        confused.append((first, second))
    np.fill_diagonal(mistakes, -1)
    enough = 0 if len(classes) <= FEW_CLASSES else 1
    often = [(first, second) for first, second in np.argwhere(mistakes >= enough).tolist()]
    nearest = list(enumerate(mistakes.argmax(axis=1).tolist()))
    pairs = confused[:1] + sorted(often + nearest, key=lambda pair: -mistakes[pair])
    return list(dict.fromkeys((min(pair), max(pair)) for pair in pairs))


def _specimens(examples: Examples, label: int, encode: Encode) -> list[Specimen]:
    """From each photo's file if that is there and unchanged, and else from its thumbnail."""
    groups = np.arange(len(examples.labels)) if examples.groups is None else examples.groups
    rows = np.flatnonzero(examples.labels == label)
    rows = rows[stratified_sample(groups[rows], EACH, 0)]
    frames: dict[int, Box] = {row: tuple(examples.frames[row].tolist()) for row in rows.tolist()}

    def specimen(row: int, photo: Photo, encoded: Encoded) -> Specimen:
        return Specimen(photo, examples.names[row], encoded, frames[row], int(groups[row]))

    # A frame at the corner is nearly always the whole photo, which without a box is decoded small, or is in the cache.
    files = {
        row: Photo(path, box if any(box[:2]) else None) for row, box in frames.items() if (path := examples.path(row))
    }
    found = {
        row: specimen(row, photo, encoded)
        for (row, photo), encoded in zip(files.items(), encode([*files.values()]), strict=True)
        if isinstance(encoded, Encoded)
        and examples.digests[row] in (encoded.frame.digest, encoded.frame.file_digest)
        and encoded.frame.box == frames[row]
    }
    pictures = {row: Photo(picture) for row in frames if row not in found and (picture := examples.picture(row))}
    for (row, photo), encoded in zip(pictures.items(), encode([*pictures.values()]), strict=True):
        if isinstance(encoded, Encoded):
            found[row] = specimen(row, photo, encoded)
    if lost := [examples.names[row] for row in frames if row not in found]:
        log.warning(f"Left out training photos that have gone or changed: {some(lost)}.")
    return [found[row] for row in sorted(found)]


def guide(model: Recognizer, *classes: Any, top: int = TOP) -> Guide:
    """What tells apart the `top` look-alike pairs, or each pair of these classes. It needs the training photos."""
    predictor, runner = model.predictor_, model.runner
    examples, labels = predictor.examples, predictor.classes.tolist()
    if len(labels) < 2:
        raise InputError(f"A guide compares classes, and this model has only one, {labels[0]}.")
    asked = list(dict.fromkeys(map(predictor.class_number, classes)))
    if len(asked) == 1:
        raise InputError(f"Name another class to compare with {labels[asked[0]]}, or none for all look-alike pairs.")
    if top < 1:
        raise InputError(f"top must be 1 or more, not {top}.")
    if not examples.has_photos:
        raise InputError(
            "The guide needs the training photos, which were not found; name their folder with --photos, "
            "or train with --with-photos."
        )
    pairs = list(combinations(asked, 2)) or look_alikes(predictor)
    shown = pairs if asked else pairs[:top]

    def encode(photos: Sequence[Photo]) -> list[Encoded | PhotoError]:
        return list(predictor.recipe.extractor.extract(photos, runner, "Comparing"))

    specimens = lru_cache(FEW_CLASSES)(lambda label: _specimens(examples, label, encode))
    with thread_limit(1):
        entries = [compare({labels[c]: specimens(c) for c in pair}, encode, predictor.part_names) for pair in shown]
    return Guide(predictor.fingerprint, entries, len(pairs) - len(shown))
