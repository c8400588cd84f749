"""What is asked of a source of photos, and what it gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fieldmark.core.errors import InputError
from fieldmark.photos.photo import Photo

MAX_PHOTOS = 250_000
"""For training, whose vectors then take 10 GB."""


@dataclass
class Listing:
    photos: list[Photo] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What was passed over, for the user to read."""
    form: str = ""
    """What the source was taken for."""
    timelapse: Path | None = None
    """The table that it was read from, if that is Timelapse's, whose labels are for whole frames."""


@dataclass(frozen=True)
class Request:
    """What is wanted of a source."""

    labelled: bool
    split: str | None = None
    boxes: bool = True
    most: int | None = None
    """More photos than this are refused before any is looked for."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """A table's column for each role, where its name does not tell."""
    find: bool = False
    """Every object of a photo is wanted, or none: also points, marks with no label and photos with no mark."""


def too_many(subject: str, most: int) -> InputError:
    return InputError(f"{subject} more than the limit of {most:,} photos for training; use fewer a class.")
