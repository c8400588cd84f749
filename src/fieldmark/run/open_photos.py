"""Reading and decoding a file once for all its boxes, which several threads work on at a time."""

import threading
from weakref import WeakValueDictionary

from fieldmark.photos.decode import Whole, content, decode_whole
from fieldmark.photos.identity import digest_of, stamp
from fieldmark.photos.photo import Photo
from fieldmark.photos.picture_hash import PictureHash


class OpenPhoto:
    def __init__(self, photo: Photo) -> None:
        self._photo, self._lock = photo, threading.Lock()
        self._data: bytes | None = None
        self._whole: Whole | None = None
        self._digest = ""
        self._hash: PictureHash | None = None

    def data(self) -> bytes | None:
        """The file's bytes; None for a picture in memory."""
        with self._lock:
            if self._data is None:
                self._data = content(self._photo)
            return self._data

    def digest(self) -> str:
        """A hash of the file's bytes."""
        self._digest = self._digest or digest_of(self.data() or b"")
        return self._digest

    def picture_hash(self, detail: int | None) -> PictureHash:
        self._hash = self._hash or PictureHash.of(self.data() or b"", self.whole(detail))
        return self._hash

    def whole(self, detail: int | None) -> Whole:
        with self._lock:
            self._whole = self._whole or decode_whole(self._photo, detail, self._data)
            return self._whole


_open = WeakValueDictionary[tuple[str, str], OpenPhoto]()
_opening, _latest = threading.Lock(), threading.local()


def open_photo(photo: Photo) -> OpenPhoto:
    """Each thread holds on to its latest file, so boxes that follow one another share it, and it is then freed."""
    if photo.box is None or photo.path is None or photo.problem:
        _latest.file = None
        return OpenPhoto(photo)
    key = (photo.name, stamp(photo.path))
    with _opening:
        _latest.file = _open.setdefault(key, OpenPhoto(photo))
    return _latest.file
