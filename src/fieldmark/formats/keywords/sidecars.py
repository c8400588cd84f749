"""Labels as keywords in XMP sidecar files. No photo is ever opened for writing.

A keyword says how far to trust it, as in `fox (guess)`.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fieldmark.core.errors import InputError, PhotoError
from fieldmark.core.wording import counted, some
from fieldmark.formats.keywords.xmp import CHECKED, Origin, Sidecar, leaf, xml_text
from fieldmark.model.answer import Answer
from fieldmark.photos.decode import content
from fieldmark.photos.photo import Photo
from fieldmark.photos.picture_hash import PictureHash, turn_since
from fieldmark.record.label_source import LabelSource
from fieldmark.record.named_files import NamedFile, NamedFiles
from fieldmark.record.pooling import Naming

log = logging.getLogger(__name__)


def keyword(vote: Naming) -> str | None:
    if vote.status == "checked" or (vote.status in ("ok", "unsure") and vote.label is not None):
        text = f"{vote.label} ({'guess' if vote.status == 'ok' else vote.status})"
        return xml_text(text)
    return f"{vote.status} (guess)" if vote.status in ("unknown", "empty", "person", "vehicle") else None


def update_sidecars(files: Iterable[NamedFile], source: LabelSource) -> list[str]:
    """Returns what went wrong with each sidecar that was left as it was."""
    sharing = defaultdict(list)  # IMG.xmp serves IMG.JPG and IMG.TIF alike
    for file in files:
        if any(map(keyword, file.namings)):
            for sidecar in sidecars_of(Path(file.name)):
                sharing[str(sidecar)].append(file)
    failures = []
    for name, photos in sharing.items():
        try:
            _update(Path(name), photos, source)
        except InputError as error:
            failures.append(str(error))
        except OSError as error:
            failures.append(f"{name} cannot be written ({error.strerror}).")
    log.warning(f"Keywords are up to date in {counted(len(sharing) - len(failures), 'sidecar')}.")
    return failures


def _update(file: Path, photos: list[NamedFile], source: LabelSource) -> None:
    """A guess replaces a person's label only if that was of another picture, or has been taken back."""
    words = {word for photo in photos for word in map(keyword, photo.namings) if word}
    words |= {f"{other} (guess)" for photo in photos for other in photo.others}
    sidecar = Sidecar(file, Path(photos[-1].name))
    checked = [photo for photo in photos if any(naming.status == "checked" for naming in photo.namings)]
    if checked:
        pictures = {_kind(photo): str(photo.picture) for photo in checked if photo.picture}
        sidecar.save(sorted(words), Origin(pictures, source.keys(file.parent)))
    elif not sidecar.checked or _is_replaced(sidecar.origin, photos) or _is_taken_back(sidecar, photos, source):
        sidecar.save(sorted(words), Origin({}, set()))
    else:
        sidecar.keep(sidecar.origin._replace(keys=source.still_vouching(sidecar.origin.keys, file.parent)))


def _kind(photo: NamedFile) -> str:
    """Tells apart the photos that share a sidecar, whatever they are renamed to."""
    return Path(photo.name).suffix.lower().removeprefix(".")


def _is_replaced(origin: Origin, photos: list[NamedFile]) -> bool:
    now = {_kind(photo): photo for photo in photos}
    replaced = [kind in now and not _holds(now[kind], then) for kind, then in origin.pictures.items()]
    return bool(replaced) and all(replaced)


def _holds(photo: NamedFile, recorded: str) -> bool:
    """True in doubt."""
    then = PictureHash.parse(recorded)
    if not (then and photo.picture) or then.turn_to(photo.picture):
        return True
    with suppress(PhotoError):  # the hash at hand may lack the outline that shows a turn
        return bool(turn_since(recorded, content(Photo(photo.name)) or b""))
    return True


def _is_taken_back(sidecar: Sidecar, photos: list[NamedFile], source: LabelSource) -> bool:
    """Keywords of release 0.3.0, and those inside a photo, name no source; they yield to one that gave those labels."""
    recorded, folder = sidecar.origin.keys, sidecar.file.parent
    if source.has_taken_back(recorded, folder):
        return sidecar.origin.pictures.keys() <= set(map(_kind, photos))
    former = {leaf(xml_text(label + CHECKED)) for photo in photos for label in source.former.get(photo.name, ())}
    return sidecar.checked <= former and (not recorded or bool(recorded & source.keys(folder)))


def write_sidecars(answers: Iterable[Answer], source: LabelSource | None = None) -> list[str]:
    failures = update_sidecars(NamedFiles.of(answers), source or LabelSource())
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
