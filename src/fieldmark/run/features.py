"""A photo's local features: from the store where they are costly and known, and else from its pixels."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cache

from PIL import Image

from fieldmark.core.stage import Describer
from fieldmark.core.trees import Tree
from fieldmark.core.types import Description, LocalFeatures
from fieldmark.photos.bursts import Shot
from fieldmark.photos.decode import Picture, cut, pixel_digest
from fieldmark.photos.identity import digest_of
from fieldmark.photos.photo import Box, Photo
from fieldmark.photos.signature import Signature
from fieldmark.run.open_photos import open_photo
from fieldmark.run.store import Shelf

LAYOUT = 6
"""Of the stored entries, and of how files are decoded for them. It is part of their keys."""


def feature_shelf(*, writing: bool = True) -> Shelf:
    return Shelf("", 4e9 if writing else 0)


@dataclass(frozen=True)
class Frame:
    """What is known of a photo apart from its features."""

    box: Box
    digest: str
    """A hash of the file, or of the pixels of a picture in memory."""
    signature: Signature
    note: str = ""
    """What was wrong with the file, though it could be used."""

    @classmethod
    def of(cls, picture: Picture, digest: str) -> Frame:
        return cls(picture.box, digest, Signature.of(picture), picture.note)

    @classmethod
    def from_tree(cls, tree: Tree) -> Frame:
        stored = tree["signature"]
        signature = Signature(**stored | {"size": tuple(stored["size"]), "shot": Shot(*stored["shot"])})
        return cls(tuple(tree["box"]), tree["digest"], signature, tree["note"])


def _opened(photo: Photo, detail: int) -> tuple[Callable[[], Picture], str, str]:
    """A way to get the photo's pixels, a hash of what they come from, and the photo's digest."""
    file = open_photo(photo)
    data, picture = file.data(), cache(lambda: cut(file.whole(detail), photo, detail))
    # All boxes of one picture share its digest. In memory, the decoded pixels also stand for its profile and EXIF.
    seen = digest_of(picture().image.tobytes()) if data is None else file.digest
    return picture, seen, pixel_digest(photo.source) if data is None and photo.box else seen


def picture_of(photo: Photo, detail: int) -> tuple[Frame, Image.Image]:
    picture, _, digest = _opened(photo, detail)
    return Frame.of(picture(), digest), picture().image


def describe(describers: Sequence[Describer], photo: Photo, shelf: Shelf) -> tuple[Frame, Description]:
    detail = max(describer.detail for describer in describers)
    (picture, seen, digest), in_memory = _opened(photo, detail), not (photo.path or isinstance(photo.source, bytes))
    costly = [describer for describer in describers if describer.cache_key()]
    key = [LAYOUT, seen, digest, photo.box, photo.relative, detail, in_memory and picture().box]
    key += [photo.drawn_on, photo.unmirrored] if photo.box else []
    key += [describer.cache_key() for describer in costly]
    if costly and (entry := shelf.get(key)):
        frame, size, channels = _from_entry(entry)
    else:
        frame, size = Frame.of(picture(), digest), picture().image.size
        channels = _channels(costly, picture)
        if costly:
            shelf.put(
                key, {"frame": asdict(frame), "size": size, "channels": {n: vars(f) for n, f in channels.items()}}
            )
    channels |= _channels([describer for describer in describers if describer not in costly], picture)
    return frame, Description(dict(sorted(channels.items())), size)


def _channels(describers: Sequence[Describer], picture: Callable[[], Picture]) -> dict[str, LocalFeatures]:
    return {name: found for describer in describers for name, found in describer.channels(picture().image).items()}


def _from_entry(entry: Tree) -> tuple[Frame, tuple[int, int], dict[str, LocalFeatures]]:
    channels = {
        name: LocalFeatures(**stored | {"grid": stored["grid"] and tuple(stored["grid"])})
        for name, stored in entry["channels"].items()
    }
    return Frame.from_tree(entry["frame"]), tuple(entry["size"]), channels
