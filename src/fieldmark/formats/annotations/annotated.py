"""What the writers of annotations are given."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from fieldmark.photos.photo import Box


class Annotation(NamedTuple):
    label: str
    box: Box | None
    score: float | None
    """The confidence of a model's guess; None only for a person's label."""


class AnnotatedPhoto(NamedTuple):
    path: Path
    size: tuple[int, int]
    """Of the upright picture, in whose pixels the boxes are."""
    annotations: list[Annotation]
    guessed_empty: bool = False
    """It has none, but only a model says so."""


def classes_in(photos: Iterable[AnnotatedPhoto]) -> list[str]:
    return sorted({annotation.label for photo in photos for annotation in photo.annotations})
