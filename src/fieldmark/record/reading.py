"""Reading a project's file to learn which picture it holds."""

from contextlib import suppress
from typing import NamedTuple

from fieldmark.core.errors import PhotoError
from fieldmark.photos.decode import content
from fieldmark.photos.facts import FileFacts, ending_of
from fieldmark.photos.identity import digest_of, stamp
from fieldmark.photos.photo import Photo
from fieldmark.photos.picture_hash import PictureHash, hash_of

BACKUP = "_original"
"""ExifTool keeps a file as it was under its name with this added."""


class Reading(NamedTuple):
    stamp: str
    ending: str
    facts: FileFacts
    hash: PictureHash
    size: tuple[int, int]
    byte_hashes: dict[str, PictureHash]
    """Of the file, and of a backup of it that has the same pixels, each with the picture as it lies there. They outlast
    a decoder that rounds differently, and a project of format 1 knew nothing else."""


def read_file(path: str) -> Reading | str:
    """Or why it cannot be used."""
    stamped = stamp(path)  # first, so that a change during the reading is seen later
    try:
        data = content(Photo(path)) or b""
        facts = FileFacts.of(data)
    except PhotoError as error:
        return str(error)
    assert facts.hash and facts.size
    byte_hashes = {digest_of(data): facts.hash}
    with suppress(PhotoError):
        backup = content(Photo(path + BACKUP)) or b""
        earlier = hash_of(backup, outlined=False)
        if earlier.pixels == facts.hash.pixels:
            byte_hashes[digest_of(backup)] = facts.hash._replace(orientation=earlier.orientation)
    return Reading(stamped, ending_of(path), facts, facts.hash, facts.size, byte_hashes)
