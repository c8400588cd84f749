"""Labelled photos as the classifier needs them: a vector per region, and which photos belong together."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fieldmark.blas import blas_limit
from fieldmark.checkpoint import Checkpoint
from fieldmark.errors import InputError, PhotoError
from fieldmark.photos.duplicates import augmented_from, components, find_duplicates
from fieldmark.photos.photo import NO_ANIMAL, Photo, as_photos, too_many
from fieldmark.pipeline import Encoded, Frame, encode_all, learn_stages
from fieldmark.recipe import Recipe
from fieldmark.run.runner import Runner
from fieldmark.scratch import roomy
from fieldmark.types import Array, Regions

log = logging.getLogger(__name__)
MAX_PHOTOS = 250_000


@dataclass(frozen=True)
class TrainingSet:
    """Each distinct readable photo once. Identical copies under one label count as one."""

    photos: list[Photo]
    labels: Array
    frames: list[Frame]
    regions: list[Regions]
    vectors: Array
    groups: Array
    """The same number for copies, bursts and photos of one `Photo.group`."""
    unreadable: list[tuple[Photo, str]]
    copies: list[list[Photo]]
    """Sets of files that hold one picture, whatever their labels."""
    checkpoint: Checkpoint
    """To discard once the work is done."""


def labelled(
    items: Iterable[Any], labels: Iterable[Any] | None, groups: Iterable[Any] | None = None
) -> tuple[list[Photo], Array]:
    """Photos that carry their labels and groups, and the labels as an array."""
    photos = as_photos(items)
    names = [photo.label for photo in photos] if labels is None else _column(labels)
    ties = [photo.group for photo in photos] if groups is None else _column(groups)
    if not len(photos) == len(names) == len(ties):
        raise InputError(
            f"There are {len(photos)} photos but {len(names)} labels and {len(ties)} groups; give one each."
        )
    if any(name is None for name in names):
        raise InputError("Some photos have no label; give each one, or leave them out.")
    photos = [
        replace(photo, label=name, group=tie, problem=photo.problem or (NO_ANIMAL if photo.empty else None))
        for photo, name, tie in zip(photos, names, ties, strict=True)
    ]
    return photos, np.array(names)


def _column(values: Any) -> list[Any]:
    """A list, an array or a table's one column as a list, with None for NaN."""
    column = np.asarray(values if hasattr(values, "shape") else list(values), object)
    if column.ndim > 1 and column.size != len(column):
        raise InputError(f"Labels and groups need one value for each photo, not the shape {column.shape}.")
    return [None if isinstance(value, float | np.floating) and np.isnan(value) else value for value in column.ravel()]


def _encoded(
    recipe: Recipe, photos: Sequence[Photo], runner: Runner, checkpoint: Checkpoint, done: set[int]
) -> Iterator[Encoded | PhotoError]:
    """Each photo's vectors, from an interrupted run where it left them."""
    fresh = encode_all(
        recipe, [photo for row, photo in enumerate(photos) if row not in done], runner, "Describing parts"
    )
    with closing(fresh):  # type: ignore[type-var]
        for row, photo in enumerate(photos):
            if row in done:
                yield checkpoint.get(row, photo) or next(
                    encode_all(recipe, [photo], replace(runner, verbose=False), "")
                )
            else:
                if isinstance(result := next(fresh), Encoded):
                    checkpoint.put(row, result)
                yield result


def collect(recipe: Recipe, photos: Sequence[Photo], labels: Array, runner: Runner, seed: int) -> TrainingSet:
    """Fit the recipe's locator and encoder, and put every photo through them."""
    if len(photos) > MAX_PHOTOS:
        raise too_many("There are", MAX_PHOTOS)
    checkpoint = Checkpoint(recipe, photos, runner.device)
    if checkpoint.restore_stages():
        done = {row for row in range(len(photos)) if checkpoint.holds(row)}
        log.warning(f"Taking up an interrupted run, which had described {len(done)} of {len(photos)} photos.")
    else:
        learn_stages(recipe, photos, runner, seed)
        checkpoint.keep_stages()
        done = set()
    results = _encoded(recipe, photos, runner, checkpoint, done)
    unreadable, frames, regions, vectors = [], [], [], np.empty(0)
    kept: list[int] = []
    rows: dict[tuple, int] = {}
    row_of: dict[int, int] = {}
    with blas_limit(1):
        for i, result in enumerate(results):
            if isinstance(result, PhotoError):
                unreadable.append((photos[i], str(result)))
                continue
            row = row_of[i] = rows.setdefault((result.frame.digest, result.frame.box, labels[i]), len(kept))
            if row == len(kept):
                if not kept:
                    vectors = roomy((len(photos), *result.vectors.shape), result.vectors.dtype)
                vectors[row] = result.vectors
                kept.append(i)
                frames.append(result.frame)
                regions.append(result.regions)
    if not kept:
        raise InputError(f"None of the {len(photos)} photos can be read; {photos[0].name}: {unreadable[0][1]}.")

    copy, burst = find_duplicates([frame.signature for frame in frames], labels[kept])
    copies: dict[int, list[Photo]] = {}
    first: dict[tuple, int] = {}
    links = []
    for i, row in row_of.items():
        copies.setdefault(copy[row], []).append(photos[i])
        ties = {"burst": burst[row], "file": frames[row].digest, "group": photos[i].group}
        ties["augmented"] = (original := augmented_from(photos[i].name)) and (original, labels[i])
        links += [(row, first.setdefault(tie, row)) for tie in ties.items() if tie[1] is not None]
    return TrainingSet(
        [photos[i] for i in kept],
        labels[kept],
        frames,
        regions,
        vectors[: len(kept)],
        components(len(kept), links),
        unreadable,
        [files for files in copies.values() if len(files) > 1],
        checkpoint,
    )
