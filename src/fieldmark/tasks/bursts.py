"""When and with which camera each photo was taken."""

from collections.abc import Sequence

from fieldmark.photos.bursts import Shot
from fieldmark.photos.decode import header_exif
from fieldmark.photos.photo import Photo
from fieldmark.run.runner import Runner


def read_shots(photos: Sequence[Photo], runner: Runner | None = None) -> list[Shot]:
    """From the files' headers, so that frames which are never decoded have their time too."""
    files = {photo.name: photo for photo in photos if photo.path}
    shots = dict(zip(files, (runner or Runner()).map(_shot, list(files.values()), "Reading times"), strict=True))
    return [shots.get(photo.name, Shot()) for photo in photos]


def _shot(photo: Photo) -> Shot:
    return Shot.of(header_exif(photo))
