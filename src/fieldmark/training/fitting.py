"""From labelled photos to a predictor: encode them, then fit the classifier and its folds."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from fieldmark.core.errors import InputError
from fieldmark.core.trees import fingerprint
from fieldmark.core.types import Array
from fieldmark.core.wording import some
from fieldmark.model.feature_check import reference_features
from fieldmark.model.predictor import Predictor
from fieldmark.model.saving import behaviour
from fieldmark.photos.names import similar_names
from fieldmark.photos.photo import NO_ANIMAL, Photo, as_photos
from fieldmark.recipe import Recipe
from fieldmark.run.runner import Runner
from fieldmark.training.checkpoint import resumable
from fieldmark.training.encoded_set import EncodedSet
from fieldmark.training.examples import choose_examples
from fieldmark.training.first_look import allow_first_look
from fieldmark.training.unlabelled import WithPile, encode_pile
from fieldmark.trust.estimate import estimate
from fieldmark.trust.validation import Validation, fit_and_validate

log = logging.getLogger(__name__)

MAX_CLASSES = 10_000
"""A model grows as their square, and then takes about 1 GB."""


def labelled(items: Iterable[Any], labels: Iterable[Any] | None, groups: Iterable[Any] | None = None) -> list[Photo]:
    """Photos that all carry their labels and groups."""
    photos = with_labels(items, labels, groups)
    if any(photo.label is None for photo in photos):
        raise InputError("Some photos have no label; give each one, or leave them out.")
    return [replace(photo, problem=photo.problem or NO_ANIMAL) if photo.empty else photo for photo in photos]


def with_labels(items: Iterable[Any], labels: Iterable[Any] | None, groups: Iterable[Any] | None = None) -> list[Photo]:
    """The photos, with these labels and groups in place of their own."""
    photos = as_photos(items)
    names = [photo.label for photo in photos] if labels is None else _column(labels)
    ties = [photo.group for photo in photos] if groups is None else _column(groups)
    if not len(photos) == len(names) == len(ties):
        raise InputError(
            f"There are {len(photos)} photos but {len(names)} labels and {len(ties)} groups; give one each."
        )
    return [replace(photo, label=name, group=tie) for photo, name, tie in zip(photos, names, ties, strict=True)]


def _column(values: Any) -> list[Any]:
    """A list, an array or a table's one column as a list, with None for NaN."""
    column = np.asarray(values if hasattr(values, "shape") else list(values), object)
    if column.ndim > 1 and column.size != len(column):
        raise InputError(f"Labels and groups need one value for each photo, not the shape {column.shape}.")
    return [None if isinstance(value, float | np.floating) and np.isnan(value) else value for value in column.ravel()]


def require_classes(labels: Array) -> None:
    if len(classes := np.unique(labels).tolist()) < 2:
        raise InputError(
            f"Training needs photos of at least two classes, and there is only {some(classes) or 'none'}; add another."
        )
    refuse_too_many_classes(classes)


def refuse_too_many_classes(labels: Iterable[Any]) -> None:
    if len(classes := list(dict.fromkeys(labels))) > MAX_CLASSES:
        raise InputError(
            f"There are {len(classes):,} classes ({some(classes)}), and the limit is {MAX_CLASSES:,}; check that these "
            "are the labels, or split them among several models."
        )


def train(
    recipe: Recipe, photos: list[Photo], runner: Runner, seed: int, *, with_photos: bool, unlabelled: list[Photo]
) -> Predictor:
    """All of training, with a message for each fault in the photos."""
    require_classes(labels := np.array([photo.label for photo in photos]))
    if unlabelled and not recipe.encoder.pools:
        raise InputError("Only the methods parts and probe can learn from unlabelled photos; leave out --unlabelled.")
    for alike in similar_names(map(str, np.unique(labels))):
        log.warning(f"These may be one class, but are trained as separate classes: {some(alike)}. If so, rename one.")
    with resumable(recipe, photos, runner, seed) as data:
        for photo, why in data.unreadable:
            log.warning(f"Left out {photo.name}: {why}.")
        if lost := sorted(set(labels.tolist()) - set(data.labels.tolist())):
            log.warning(f"These classes were left out, since none of their photos could be read: {some(lost)}.")
        for files in data.copies:
            if len(names := {photo.label for photo in files}) > 1:
                paths = some([photo.name for photo in files])
                log.warning(f"One picture has {len(names)} labels: {paths}. Keep only the right one.")
        if repeats := len(photos) - len(data.photos) - len(data.unreadable):
            log.warning(f"Exact copies of other photos count once: {repeats} found. 'fieldmark check' lists them.")
        if message := data.camera_warning():
            log.warning(message)
        pile = encode_pile(recipe.extractor, unlabelled, data, runner, seed) if unlabelled else None
        return fit_predictor(recipe, data, runner, seed, with_photos=with_photos, pile=pile)[0]


def fit_predictor(
    recipe: Recipe, data: EncodedSet, runner: Runner, seed: int, *, with_photos: bool = False, pile: Array | None = None
) -> tuple[Predictor, Validation]:
    """Fit the classifier of a recipe whose extractor made `data`. The held-out answers come with it."""
    require_classes(data.labels)
    classes, y = np.unique(data.labels, return_inverse=True)
    examples = choose_examples(data, y, seed, runner if with_photos else None)
    classifier = recipe.classifier if pile is None else WithPile(recipe.classifier, pile, seed)
    with runner.step("Fitting and cross-validating"):
        found = fit_and_validate(classifier, data.vectors, y, data.groups, examples.remoteness(data.vectors), seed)
        references = [reference_features(describer) for describer in recipe.describers]
    allow_first_look(found.calibration, found.margins, recipe, data, y, examples, runner, seed)
    predictor = Predictor(
        recipe,
        classes,
        found.calibration,
        found.gauge,
        examples,
        uses_boxes=2 * sum(photo.box is not None for photo in data.photos) > len(y),
        knows_blanks=2 * sum(frame.signature.blank for frame in data.frames) >= int(np.bincount(y).max()),
        estimate=estimate(y[found.rows], found.guesses, data.groups[found.rows], classes.tolist()),
        reference_features=references,
    )
    predictor.fingerprint = fingerprint(behaviour(predictor))
    return predictor, found
