"""What an unfinished training run has learned and encoded, kept in the cache for the same run to take up again."""

import os
import re
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from fieldmark import model_file
from fieldmark.errors import InputError, PhotoError
from fieldmark.methods import STAGES
from fieldmark.photos.decode import content
from fieldmark.photos.identity import digest_of
from fieldmark.photos.photo import Photo
from fieldmark.pipeline import LAYOUT, Encoded, Frame
from fieldmark.recipe import Recipe
from fieldmark.run.cache import RESERVE, SUFFIX, read_entry, write_entry
from fieldmark.scratch import cache_folder
from fieldmark.types import Regions

KEPT = 7 * 86_400
"""Seconds after which another run deletes an abandoned checkpoint."""


def _stamp(photo: Photo) -> str:
    with suppress(OSError, ValueError):
        found = os.stat(photo.source)  # noqa: PTH116
        return f"{found.st_ino} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns} {photo.box}"
    return ""


class Checkpoint:
    """A folder for one recipe and list of files. It does nothing for pictures in memory or for your own stages."""

    def __init__(self, recipe: Recipe, photos: Sequence[Photo], device: str) -> None:
        self.recipe, self.count, self.learned = recipe, len(photos), ""
        self.folder: Path | None = None
        if all(photo.path for photo in photos) and all(type(stage) in STAGES.values() for stage in recipe.stages):
            job = [version("fieldmark"), str(LAYOUT), device, self._fingerprint(), *map(_stamp, photos)]
            self.folder = cache_folder() / "unfinished" / digest_of("\n".join(job).encode())
            with suppress(OSError):
                for other in self.folder.parent.iterdir():
                    if re.fullmatch("[0-9a-f]{32}", other.name) and other.stat().st_mtime < time.time() - KEPT:
                        shutil.rmtree(other)

    def _fingerprint(self) -> str:
        return model_file.fingerprint({"stages": self.recipe.state()[:-1]})

    def restore_stages(self) -> bool:
        """Give the recipe the locator and encoder of the earlier run, if there was one."""
        if self.folder:
            with suppress(InputError, OSError):
                saved = Recipe.from_state(model_file.read(self.folder / "stages")["stages"], STAGES)
                self.recipe.locator, self.recipe.encoder = saved.locator, saved.encoder
                self.learned = self._fingerprint()
                return True
        return False

    def keep_stages(self) -> None:
        if self.folder:
            self.learned = self._fingerprint()
            with suppress(OSError):
                self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
                if shutil.disk_usage(self.folder).free > RESERVE:
                    model_file.write(self.folder / "stages", {"stages": self.recipe.state()})

    def _path(self, row: int) -> Path:
        assert self.folder
        return self.folder / f"{self.learned}-{row}{SUFFIX}"

    def holds(self, row: int) -> bool:
        return bool(self.folder) and self._path(row).exists()

    def get(self, row: int, photo: Photo) -> Encoded | None:
        """None if the entry is damaged or the photo's content has changed."""
        with suppress(PhotoError):
            if (entry := read_entry(self._path(row))) and (frame := Frame.unpack(entry)).digest == digest_of(
                content(photo) or b""
            ):
                return Encoded(frame, Regions(entry["boxes"], entry["weights"]), entry["vectors"])
        return None

    def put(self, row: int, encoded: Encoded) -> None:
        """It leaves the disk room for all the photos' vectors, which training may have to put there."""
        if self.folder:
            arrays = {"boxes": encoded.regions.boxes, "weights": encoded.regions.weights, "vectors": encoded.vectors}
            write_entry(self._path(row), encoded.frame.pack() | arrays, RESERVE + self.count * encoded.vectors.nbytes)

    def discard(self) -> None:
        if self.folder:
            shutil.rmtree(self.folder, ignore_errors=True)
