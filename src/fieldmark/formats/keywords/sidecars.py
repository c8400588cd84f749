"""Labels as keywords in XMP sidecar files. No photo is ever opened for writing.

A keyword says how far to trust it, as in `fox (guess)`.
"""

import logging
from collections.abc import Iterable
from pathlib import Path

from fieldmark.core.errors import InputError
from fieldmark.core.wording import counted, some
from fieldmark.formats.keywords.xmp import update_sidecar, xml_text
from fieldmark.model.answer import Answer
from fieldmark.photos.photo import Photo
from fieldmark.record.pooling import Naming
from fieldmark.record.rows import Row, as_row

log = logging.getLogger(__name__)


def keyword(vote: Naming) -> str | None:
    if vote.status == "checked" or (vote.status in ("ok", "unsure") and vote.label is not None):
        text = f"{vote.label} ({'guess' if vote.status == 'ok' else vote.status})"
        return xml_text(text)
    return f"{vote.status} (guess)" if vote.status in ("unknown", "empty", "person", "vehicle") else None


class Sidecars:
    """Gathers each file's keywords, since its boxes are answered one by one."""

    def __init__(self) -> None:
        self._keywords: dict[str, tuple[str, ...]] = {}

    def note(self, photo: Photo, row: Row) -> None:
        if photo.path and (word := keyword(Naming.of(row))):
            words = (word, *(f"{other} (guess)" for other in photo.others))
            self._keywords[photo.name] = self._keywords.get(photo.name, ()) + words

    def write(self) -> list[str]:
        """Returns what went wrong with each sidecar that was left as it was."""
        files: dict[str, tuple[str, ...]] = {}
        photos: dict[str, str] = {}
        for name, words in self._keywords.items():
            for file in map(str, sidecars_of(Path(name))):
                files[file] = files.get(file, ()) + words
                photos[file] = name
        failures = []
        for file, words in files.items():
            try:
                update_sidecar(Path(file), sorted(set(words)), Path(photos[file]))
            except InputError as error:
                failures.append(str(error))
            except OSError as error:
                failures.append(f"{file} cannot be written ({error.strerror}).")
        log.warning(f"Keywords are up to date in {counted(len(files) - len(failures), 'sidecar')}.")
        return failures


def write_sidecars(answers: Iterable[Answer]) -> list[str]:
    sidecars = Sidecars()
    for answer in answers:
        sidecars.note(answer.photo, as_row(answer))
    failures = sidecars.write()
    if failures:
        log.warning(failure_message(failures))
    return failures


def failure_message(failures: list[str]) -> str:
    return f"{counted(len(failures), 'sidecar')} did not get the keywords: {some(failures)}"


def sidecars_of(photo: Path) -> list[Path]:
    """Those that exist, under Adobe's name or that of digiKam and darktable; or else a new one of the latter."""
    found: list[Path] = []
    for file in (photo.with_name(name + end) for name in (photo.name, photo.stem) for end in (".xmp", ".XMP")):
        if file.is_file() and not any(file.samefile(other) for other in [photo, *found]):
            found.append(file)
    return found or [photo.with_name(photo.name + ".xmp")]
