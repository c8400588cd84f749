"""The training photos as a model remembers them: where their parts are, and a short sketch of each part.

Sketches are coordinates along each region's leading principal axes. No pixels are kept unless asked for.
"""

import io
import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from platformdirs import user_cache_path

from fieldmark.classify.ridge import evenly
from fieldmark.errors import PhotoError
from fieldmark.photos.decode import content, decode
from fieldmark.photos.photo import Photo
from fieldmark.pipeline import digest_of
from fieldmark.run.runner import Runner
from fieldmark.scratch import in_strips
from fieldmark.training_set import TrainingSet
from fieldmark.types import Array, flat, single, unit

SKETCH = 32
THUMBNAIL = 320
MOST = 25_000
"""Of more training photos than this, an even sample are examples."""


@dataclass
class Examples:
    names: list[str | None]
    """Paths below `folder`; None for pictures that were in memory."""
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
    thumbnails: Array = field(default_factory=lambda: np.zeros(0, np.uint8))
    """JPEG files end to end, if the model was trained with its photos."""
    thumbnail_ends: Array = field(default_factory=lambda: np.zeros(0, int))
    folder: Path | None = None

    @classmethod
    def of(cls, data: TrainingSet, labels: Array, thumbnails: Runner | None = None) -> "Examples":
        """With a runner for `thumbnails`, those are embedded."""
        kept = evenly(labels, MOST)
        photos, real = [data.photos[row] for row in kept], cache(Path.resolve)
        paths = [photo.path and real(photo.path.parent) / photo.path.name for photo in photos]
        folder = None
        with suppress(ValueError):  # no paths, or paths on several drives
            folder = Path(os.path.commonpath([path.parent for path in paths if path]))
        names = [(path.relative_to(folder).as_posix() if folder else path.name) if path else None for path in paths]
        rows = np.linspace(0, len(labels) - 1, min(len(labels), 600)).astype(int)
        means, axes = zip(
            *(_principal_axes(flat(data.vectors)[rows, k]) for k in range(data.vectors.shape[1])), strict=True
        )
        examples = cls(
            names,
            [data.frames[row].digest for row in np.r_[kept, np.setdiff1d(np.arange(len(labels)), kept)]],
            labels[kept],
            np.array([data.frames[row].box for row in kept]),
            np.stack([data.regions[row].visible_boxes for row in kept]).astype(np.float16),
            np.stack(means),
            np.stack(axes).astype(np.float16),
            np.zeros(0),
            folder=folder,
        )
        examples.sketches = in_strips(
            lambda rows: np.rint(127 * examples.sketch(data.vectors[rows])).astype(np.int8), kept, 128
        )
        if thumbnails:
            files = list(thumbnails.map(thumbnail, photos, "Making thumbnails"))
            examples.thumbnails = np.frombuffer(b"".join(files), np.uint8)
            examples.thumbnail_ends = np.cumsum([0, *map(len, files)])
        return examples

    def _centred(self, vectors: Array) -> Array:
        return single(flat(vectors)) - self.means

    def sketch(self, vectors: Array) -> Array:
        """Vectors (photos, regions, dimensions) as unit vectors (photos, regions, SKETCH)."""
        return unit((self._centred(vectors).swapaxes(0, 1) @ single(self.axes)).swapaxes(0, 1))

    def remoteness(self, vectors: Array) -> Array:
        """Each photo's squared distance from the mean training photo."""
        return in_strips(lambda rows: np.einsum("ijk,ijk->i", *[self._centred(rows)] * 2), vectors, 128)

    def closest(self, sketch: Array, region: int, label: int, count: int) -> list[int]:
        """The photos of a class in which this region is visible and most like the sketch's."""
        rows = np.flatnonzero((self.labels == label) & self.boxes[:, region].any(axis=1))
        return rows[np.argsort(-(self.sketches[rows, region] @ sketch[region]), kind="stable")[:count]].tolist()

    @property
    def has_photos(self) -> bool:
        return self.folder is not None or len(self.thumbnails) > 0

    def path(self, row: int) -> Path | None:
        name = self.names[row]
        if not name or not self.folder or ".." in Path(name).parts or Path(name).anchor:
            return None
        return self.folder / name

    def picture(self, row: int) -> Image.Image | None:
        """The frame of a training photo: from its file if that is there and unchanged, or from its thumbnail."""
        with suppress(PhotoError):
            photo = Photo(self.path(row), tuple(self.frames[row].tolist()))
            if (data := content(photo)) and digest_of(data) == self.digests[row]:
                return decode(photo, 2 * THUMBNAIL, data).image
        if len(self.thumbnails):
            return decode(Photo(self.thumbnails[slice(*self.thumbnail_ends[row : row + 2])].tobytes())).image
        return None

    def state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "folder"}

    def route_from(self, model: Path, fingerprint: str) -> str | None:
        """The way from a model file to the photos. If that would spell out their absolute path, there is
        none, and only this user's cache remembers the folder."""
        if self.folder is None:
            return None
        with suppress(OSError):
            _note(fingerprint).parent.mkdir(parents=True, exist_ok=True)
            _note(fingerprint).write_bytes(os.fsencode(self.folder))
        with suppress(ValueError):
            shared = Path(os.path.commonpath([self.folder, model.resolve().parent]))
            if shared != shared.parent and shared not in Path.home().parents:
                return Path(os.path.relpath(self.folder, model.resolve().parent)).as_posix()
        return None

    def find(self, model: Path, route: str | None, fingerprint: str, named: Path | None) -> None:
        """Set `folder`: at or below the one that the user names, or where `route_from` left it."""
        steps = [step for step in Path(route or "").parts if step != ".."]
        if named:
            places = [named.joinpath(*steps[i:]) for i in range(len(steps), -1, -1)] + [
                named / "train",
                named / "images",
            ]
        else:
            places = [Path(os.path.normpath(model.resolve().parent / route))] if route else []
            with suppress(OSError):
                places.append(Path(os.fsdecode(_note(fingerprint).read_bytes())))
        names = [name for name in self.names if name][:: max(1, len(self.names) // 20)]
        self.folder = next((place for place in places if any(os.path.isfile(place / name) for name in names)), None)  # noqa: PTH113


def _note(fingerprint: str) -> Path:
    return user_cache_path("fieldmark") / "photo-folders" / digest_of(fingerprint.encode())


def thumbnail(photo: Photo) -> bytes:
    """A small JPEG of the photo's box, with none of its metadata."""
    image, file = decode(photo, THUMBNAIL).image, io.BytesIO()
    image.thumbnail((THUMBNAIL, THUMBNAIL))
    image.save(file, "JPEG", quality=80)
    return file.getvalue()


def _principal_axes(vectors: Array) -> tuple[Array, Array]:
    """The mean and, by a round of subspace iteration, nearly the leading axes; shape (dimensions, ≤ SKETCH)."""
    mean = single(vectors).mean(axis=0)
    centred = single(vectors) - mean
    axes = centred[np.linspace(0, len(centred) - 1, min(SKETCH, *centred.shape)).astype(int)].T
    return mean, np.linalg.qr(centred.T @ np.linalg.qr(centred @ axes)[0])[0]
