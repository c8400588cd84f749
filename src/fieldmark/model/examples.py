"""The training photos as a model remembers them: where their parts are, and a short sketch of each part.

Sketches are coordinates along each region's leading principal axes. No pixels are kept unless asked for.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from fieldmark.core.arrays import as_float32, flat, squared_lengths, unit
from fieldmark.core.errors import PhotoError
from fieldmark.core.scratch import in_strips
from fieldmark.core.types import Array
from fieldmark.model import photo_folders
from fieldmark.photos.decode import content, decode
from fieldmark.photos.identity import digest_of
from fieldmark.photos.photo import Photo
from fieldmark.photos.picture_hash import PictureHash, holds

THUMBNAIL = 320
"""Pixels on the longer side: enough for a part to fill a tile."""


def remoteness(vectors: Array, means: Array) -> Array:
    """Each photo's squared distance from the mean training photo."""
    return squared_lengths(as_float32(flat(vectors)) - means).sum(axis=1)


@dataclass
class Examples:
    names: list[str | None]
    """Paths below their folder; None for pictures that were in memory."""
    folder_of: Array
    """Each one's place in `folders`."""
    digests: list[str]
    """The examples', then those of any other training photos."""
    labels: Array
    frames: Array
    """The box that was used of each photo, in pixels."""
    boxes: Array
    """Each region's box, in shares of the frame; all 0 where it is not visible."""
    means: Array
    axes: Array
    sketches: Array
    groups: Array | None = None
    """The same number for photos that are not independent, such as those of one site; None if not recorded."""
    thumbnails: Array = field(default_factory=lambda: np.zeros(0, np.uint8))
    """JPEG files end to end, if the model was trained with its photos."""
    thumbnail_ends: Array = field(default_factory=lambda: np.zeros(0, int))
    folders: list[Path | None] = field(default_factory=list)
    """Where the photos are on this machine; None for a folder that was not found."""

    def sketch(self, vectors: Array) -> Array:
        """Vectors (photos, regions, dimensions) as unit vectors (photos, regions, axes)."""
        return unit(((as_float32(flat(vectors)) - self.means).swapaxes(0, 1) @ as_float32(self.axes)).swapaxes(0, 1))

    def remoteness(self, vectors: Array) -> Array:
        return in_strips(lambda rows: remoteness(rows, self.means), vectors, 128)

    def closest(self, sketch: Array, region: int, label: int, count: int) -> list[int]:
        """The photos of a class in which this region is visible and most like the sketch's."""
        rows = np.flatnonzero((self.labels == label) & self.boxes[:, region].any(axis=1))
        return rows[np.argsort(-(self.sketches[rows, region] @ sketch[region]), kind="stable")[:count]].tolist()

    @property
    def has_photos(self) -> bool:
        return any(self.folders) or len(self.thumbnails) > 0

    def _name(self, row: int) -> str | None:
        """A model file from elsewhere cannot lead out of its folder."""
        name = self.names[row]
        return None if not name or ".." in Path(name).parts or Path(name).anchor else name

    def path(self, row: int) -> Path | None:
        name = self._name(row)
        return folder / name if name and (folder := self.folders[self.folder_of[row]]) else None

    def picture(self, row: int) -> Image.Image | None:
        """The frame of a training photo: from its file if that is there and unchanged, or from its thumbnail."""
        with suppress(PhotoError):
            photo = Photo(self.path(row), tuple(self.frames[row].tolist()))
            if (data := content(photo)) and holds(data, self.digests[row]):
                return decode(photo, 2 * THUMBNAIL, data).image
        if len(self.thumbnails):
            return decode(Photo(self.thumbnails[slice(*self.thumbnail_ends[row : row + 2])].tobytes())).image
        return None

    def recogniser(self) -> Callable[[Photo, str], bool]:
        """A test of whether a photo, whose picture has this digest, was trained on."""
        digests = set(self.digests)
        by_bytes = not all(map(PictureHash.parse, digests))  # as released models know their photos

        def was_trained_on(photo: Photo, digest: str) -> bool:
            with suppress(PhotoError):
                return digest in digests or (by_bytes and digest_of(content(photo) or b"") in digests)
            return False

        return was_trained_on

    def state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "folders"}

    def routes_from(self, model: Path, fingerprint: str) -> list[str | None]:
        """Each folder's path relative to a model file. Where that would give too much away there is none, and
        only this user's cache remembers the folder."""
        if any(self.folders):
            photo_folders.remember(self.folders, fingerprint)
        return [photo_folders.route(folder, model) for folder in self.folders]

    def find(self, model: Path, routes: list[str | None], fingerprint: str, named: Path | None) -> None:
        """Set `folders`, from a few photos of each."""
        self.folders = []
        for number, route in enumerate(routes):
            rows = np.flatnonzero(self.folder_of == number)
            few = {name: self.digests[row] for row in rows[:: len(rows) // 20 + 1] if (name := self._name(row))}
            self.folders.append(photo_folders.find(few, model, route, fingerprint, named))
