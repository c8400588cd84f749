"""A photo's local features: from the store where they are costly and known, and else from its pixels."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

from PIL import Image

from fieldmark.core.stage import Describer
from fieldmark.core.trees import Tree
from fieldmark.core.types import Description, LocalFeatures
from fieldmark.photos.bursts import Shot
from fieldmark.photos.decode import Picture, Whole, cut, pixel_digest
from fieldmark.photos.facts import FileFacts
from fieldmark.photos.identity import digest_of
from fieldmark.photos.photo import Box, Photo
from fieldmark.photos.picture_hash import PictureHash
from fieldmark.photos.signature import Signature
from fieldmark.run.open_photos import open_photo
from fieldmark.run.store import Shelf

LAYOUT = 7
"""Of the stored entries, and of how files are decoded for them. It is part of their keys."""


def feature_shelf(*, writing: bool = True) -> Shelf:
    return Shelf("", 4e9 if writing else 0)


@dataclass(frozen=True)
class Frame:
    """What is known of a photo apart from its features."""

    box: Box
    digest: str
    """A hash of the whole upright picture, which no change of metadata moves."""
    signature: Signature
    note: str = ""
    """What was wrong with the file, though it could be used."""
    outline: str = ""
    """By which the picture is known after it has been turned."""
    file_digest: str = ""
    """A hash of the file's bytes, where features were stored under it."""

    @property
    def facts(self) -> FileFacts:
        """With no hash for a picture in memory."""
        return FileFacts(self.signature.shot, self.signature.size, PictureHash.parse(self.digest + self.outline))

    @classmethod
    def from_tree(cls, tree: Tree) -> Frame:
        stored = tree["signature"]
        signature = Signature(**stored | {"size": tuple(stored["size"]), "shot": Shot(*stored["shot"])})
        return cls(tuple(tree["box"]), tree["digest"], signature, tree["note"], tree["outline"], tree["file_digest"])


class _Opened:
    """A photo that is decoded only if its pixels are asked for."""

    def __init__(self, photo: Photo, detail: int | None) -> None:
        self.photo, self.detail, self.file = photo, detail, open_photo(photo)
        self.in_memory = self.file.data() is None

    @cached_property
    def picture(self) -> Picture:
        return cut(self.file.whole(self.detail), self.photo, self.detail)

    @cached_property
    def source_digest(self) -> str:
        """Of all that its pixels come from. In memory, the decoded pixels also stand for its profile and EXIF."""
        return digest_of(self.picture.image.tobytes()) if self.in_memory else self.file.digest()

    @cached_property
    def whole_digest(self) -> str:
        """Of the file, or of all of a picture in memory, so that its boxes share it."""
        return pixel_digest(self.photo.source) if self.in_memory and self.photo.box else self.source_digest

    def frame(self, file_digest: str = "") -> Frame:
        picture = self.picture
        if self.in_memory:
            digest, outline = self.whole_digest, ""
        else:
            hashed = self.file.picture_hash(self.detail)
            digest, outline = hashed.digest, hashed.outline
        return Frame(picture.box, digest, Signature.of(picture), picture.note, outline, file_digest)


def picture_of(photo: Photo, detail: int) -> tuple[Frame, Image.Image]:
    opened = _Opened(photo, detail)
    return opened.frame(), opened.picture.image


def open_in_full(photo: Photo) -> tuple[Frame, Image.Image, Whole]:
    """As `picture_of` at full size, with what boxes can be `cut` from."""
    opened = _Opened(photo, None)
    return opened.frame(), opened.picture.image, opened.file.whole(None)


def describe(describers: Sequence[Describer], photo: Photo, shelf: Shelf) -> tuple[Frame, Description]:
    detail = max(describer.detail for describer in describers)
    opened = _Opened(photo, detail)
    costly = [describer for describer in describers if describer.cache_key()]
    key = [LAYOUT, opened.source_digest, opened.whole_digest, photo.box, photo.relative, detail]
    key += [opened.in_memory and opened.picture.box]
    key += [photo.drawn_on, photo.unmirrored] if photo.box else []
    key += [describer.cache_key() for describer in costly]
    if costly and (entry := shelf.get(key)):
        frame, size, channels = _from_entry(entry)
    else:
        frame, size = opened.frame(opened.whole_digest), opened.picture.image.size
        channels = _channels(costly, opened)
        if costly:
            shelf.put(
                key, {"frame": asdict(frame), "size": size, "channels": {n: vars(f) for n, f in channels.items()}}
            )
    channels |= _channels([describer for describer in describers if describer not in costly], opened)
    return frame, Description(dict(sorted(channels.items())), size)


def _channels(describers: Sequence[Describer], opened: _Opened) -> dict[str, LocalFeatures]:
    return {name: found for describer in describers for name, found in describer.channels(opened.picture.image).items()}


def _from_entry(entry: Tree) -> tuple[Frame, tuple[int, int], dict[str, LocalFeatures]]:
    channels = {
        name: LocalFeatures(**stored | {"grid": stored["grid"] and tuple(stored["grid"])})
        for name, stored in entry["channels"].items()
    }
    return Frame.from_tree(entry["frame"]), tuple(entry["size"]), channels
