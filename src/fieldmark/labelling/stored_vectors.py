"""What the stored vector of an object can still do once its file has gone."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from fieldmark.core.arrays import as_float32, unit
from fieldmark.core.types import Array
from fieldmark.record.migration import path_was_lost
from fieldmark.record.types import Entry

ROUNDING, UNCHANGED = 5e-4, 0.9
"""The same pixels give the same vector, but that a few of its values may round the other way. Any change of the
pixels, down to a camera's noise, moves nearly all of them."""
EXACT = 1e-6
"""A smaller difference is the error of a sum in float32, which float16 shows in values near zero."""
SEARCHED = 8
"""Values of a vector by which equal ones are looked up. A tree is quick only in few dimensions."""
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


def are_equal(one: bytes, other: bytes) -> bool:
    """Whether two stored vectors were made from the same pixels."""
    differences = np.abs(np.subtract(*as_array([one, other])))
    return bool(differences.max() <= ROUNDING and np.mean(differences <= EXACT) >= UNCHANGED)


def still_in_place(lost: Sequence[Entry], stored: Mapping[int, bytes], now: Mapping[int, bytes]) -> dict[int, str]:
    """The lost pictures whose path still gives each of their objects its stored vector, with that path."""
    paths, differing = {}, set()
    for entry in lost:
        if entry.object and entry.object in now and entry.file.picture:
            paths[entry.file.picture] = entry.file.path
            if not are_equal(stored[entry.object], now[entry.object]):
                differing.add(entry.file.picture)
    return {picture: path for picture, path in paths.items() if picture not in differing}


def found_elsewhere(lost: Sequence[Entry], present: Sequence[Entry], vectors: Mapping[int, bytes]) -> dict[int, str]:
    """The lost pictures that are certainly one of the present ones, each with that one's path."""
    present = [each for each in present if each.object in vectors]
    if not (lost and present):
        return {}
    sought, known = (as_array(vectors[each.object or 0] for each in entries) for entries in (lost, present))
    neighbours = KDTree(known[:, :SEARCHED]).query_ball_point(sought[:, :SEARCHED], ROUNDING, p=np.inf)
    candidates: dict[int, dict[int | None, str]] = defaultdict(dict)
    for old, places in zip(lost, neighbours, strict=True):
        for new in (present[place] for place in places):
            if _may_be_one(old, new) and are_equal(vectors[old.object or 0], vectors[new.object or 0]):
                candidates[old.file.picture or 0][new.file.picture] = new.file.path
    return {picture: min(paths.values()) for picture, paths in candidates.items() if len(paths) == 1}


def _may_be_one(old: Entry, new: Entry) -> bool:
    """An equal vector speaks only for what it saw, and the next frame of a burst may differ outside a box or by less
    than the backbone sees. So the file must have kept its name, unless that is lost because its bytes changed."""
    if old.box != new.box:
        return False
    if path_was_lost(old.file.path):
        return (new.object or 0) > (old.object or 0)
    return Path(old.file.path).name == Path(new.file.path).name
