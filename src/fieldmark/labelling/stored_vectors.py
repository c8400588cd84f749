"""What the stored vector of an object can still do once its file has gone."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from fieldmark.core.arrays import as_float32, strips, unit
from fieldmark.core.types import Array
from fieldmark.record.types import Entry

ROUNDING, UNCHANGED = 5e-4, 0.9
"""The same pixels give the same vector, but that a few of its values may round the other way. Any change of the
pixels, down to a camera's noise, moves nearly all of them."""
PENALTY = 0.01
"""Of the regression between two spaces, for unit vectors. It only steadies directions that few photos have."""


def as_array(vectors: Iterable[bytes]) -> Array:
    stored = list(vectors)
    return as_float32(np.frombuffer(b"".join(stored), np.float16).reshape(len(stored), -1 if stored else 0))


def carried_over(numbers: Collection[int], old: Mapping[int, bytes], new: Mapping[int, bytes]) -> dict[int, bytes]:
    """Estimates in a new space for objects that have only an old vector, by regression on those that have both."""
    both = [number for number in new if number in old]
    if not (numbers and both):
        return {}
    before, after = as_array(old[number] for number in both), as_array(new[number] for number in both)
    weights = np.linalg.solve(before.T @ before + PENALTY * np.eye(before.shape[1]), before.T @ after)
    estimates = unit(as_array(old[number] for number in numbers) @ weights).astype(np.float16)
    return {number: vector.tobytes() for number, vector in zip(numbers, estimates, strict=True)}


def rejoined(lost: Sequence[Entry], present: Sequence[Entry], vectors: Mapping[int, bytes]) -> list[tuple[int, str]]:
    """The lost pictures that are certainly one of the present ones, each with that one's path."""
    lost = [each for each in lost if each.object in vectors]
    present = [each for each in present if each.object in vectors]
    if not (lost and present):
        return []
    sought, known = (as_array(vectors[each.object or 0] for each in entries) for entries in (lost, present))
    paths = {}
    for strip in strips(len(lost), 256):
        for i, j in np.argwhere(sought[strip] @ known.T > 0.99).tolist():
            old, new = lost[strip.start + i], present[j]
            differences = np.abs(sought[strip.start + i] - known[j])
            if old.box == new.box and differences.max() <= ROUNDING and np.mean(differences == 0) >= UNCHANGED:
                paths[old.file.picture or 0, new.file.picture] = new.file.path
    candidates = Counter(picture for picture, _ in paths)
    return [(picture, path) for (picture, _), path in paths.items() if candidates[picture] == 1]
