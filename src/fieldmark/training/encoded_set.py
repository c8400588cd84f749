"""Labelled photos as a classifier needs them: a vector for each region, and which photos belong together."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from fieldmark.core.errors import PhotoError
from fieldmark.core.paging import release
from fieldmark.core.scratch import empty_or_memmap
from fieldmark.core.threads import thread_limit
from fieldmark.core.types import Array, Regions
from fieldmark.photos.cameras import class_follows_camera
from fieldmark.photos.duplicates import augmented_from, find_duplicates, tied
from fieldmark.photos.labelled_bursts import burst_groups
from fieldmark.photos.photo import Photo
from fieldmark.run.extractor import Encoded
from fieldmark.run.features import Frame


class EncodedSet:
    """Each distinct readable photo once; identical copies under one label count as one.

    More can be appended, and the classifier fitted again, with no photo described and no part learned twice.
    """

    def __init__(self) -> None:
        self.photos: list[Photo] = []
        self.frames: list[Frame] = []
        self.regions: list[Regions] = []
        self.unreadable: list[tuple[Photo, str]] = []
        self._files: list[tuple[Photo, int]] = []
        """Every readable photo, identical copies too, with its row."""
        self._rows: dict[tuple, int] = {}
        self._vectors = np.empty(0)

    def append(self, photos: Sequence[Photo], encoded: Iterable[Encoded | PhotoError]) -> None:
        """Photos that carry their labels, with what an extractor gives for them."""
        vars(self).pop("_duplicates", None)
        vars(self).pop("_bursts", None)
        most = len(self.photos) + len(photos)
        with thread_limit(1):
            for photo, result in zip(photos, encoded, strict=True):
                if isinstance(result, PhotoError):
                    self.unreadable.append((photo, str(result)))
                    continue
                row = self._rows.setdefault((result.frame.digest, result.frame.box, photo.label), len(self.photos))
                self._files.append((photo, row))
                if row < len(self.photos):
                    continue
                if row == len(self._vectors):  # half as much again, so that many small additions copy little
                    larger = empty_or_memmap((max(most, row * 3 // 2), *result.vectors.shape), result.vectors.dtype)
                    larger[:row], self._vectors = self._vectors if row else 0, larger
                self._vectors[row] = result.vectors
                if row % 256 == 255:  # not each time, since releasing walks through the whole array
                    release(self._vectors)
                self.photos.append(photo)
                self.frames.append(result.frame)
                self.regions.append(result.regions)

    @property
    def vectors(self) -> Array:
        return self._vectors[: len(self.photos)]

    @property
    def labels(self) -> Array:
        return np.array([photo.label for photo in self.photos])

    def camera_warning(self) -> str | None:
        """Names the classes that their camera gives away, if there are any."""
        signatures, digests = [frame.signature for frame in self.frames], [frame.digest for frame in self.frames]
        return class_follows_camera(signatures, self.labels, digests)

    @cached_property
    def _duplicates(self) -> tuple[Array, Array]:
        return find_duplicates([frame.signature for frame in self.frames], self.labels)

    @cached_property
    def _bursts(self) -> list[int]:
        """A number for each of the `_files`."""
        shots = [self.frames[row].signature.shot for _, row in self._files]
        return burst_groups([photo for photo, _ in self._files], shots)

    @property
    def copies(self) -> list[list[Photo]]:
        """Sets of files that hold one picture, whatever their labels."""
        files: dict[int, list[Photo]] = {}
        for photo, row in self._files:
            files.setdefault(self._duplicates[0][row], []).append(photo)
        return [same for same in files.values() if len(same) > 1]

    @property
    def groups(self) -> Array:
        """The same number for copies, bursts, boxes of one file and photos of one `Photo.group`."""
        ties = []
        for (photo, row), burst in zip(self._files, self._bursts, strict=True):
            original = augmented_from(photo.name)
            ties.append(
                (
                    row,
                    [
                        self._duplicates[1][row],
                        self.frames[row].digest,
                        burst,
                        photo.group,
                        original and (original, photo.label),
                    ],
                )
            )
        return tied(len(self.photos), ties)
