"""A survey's cards on the disk, with the plain truth of which picture each file holds and what is in it."""

import io
import json
import shutil
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pictures import COLOURS, backdrop
from PIL import Image

SIZE = (112, 80)
PLACES = [(6, 6, 22, 22), (40, 12, 22, 22), (78, 50, 22, 22)]
"""Of a picture's three animals. No turn takes one to the place of another."""
QUARTER_TURNS = {0: 1, 1: 6, 2: 3, 3: 8}
"""The EXIF orientation that shows a picture so many quarters clockwise."""
ORIENTATION, TIME, DETAILS = 0x0112, 0x9003, 0x8769


@cache
def scene(picture):
    """Each odd picture is the next frame of the one before, and differs from it only by one small animal."""
    rng = np.random.default_rng(picture // 2)
    pixels = backdrop(rng, SIZE) // 2 + np.linspace(0, 110, SIZE[0], dtype=np.uint8)[:, None]
    for x, y, width, height in PLACES:
        pixels[y : y + height, x : x + width] = COLOURS[rng.integers(3)]
    if picture % 2:
        pixels[68:72, 8:12] = 0
    return pixels


class Frame(NamedTuple):
    """What a file holds."""

    picture: int
    rewritten: int = 0
    """Quarter turns of its pixels."""
    flagged: int = 0
    """Further quarter turns by its EXIF."""
    keyword: str = ""

    @property
    def quarters(self):
        return (self.rewritten + self.flagged) % 4

    def encoded(self):
        exif, data = Image.Exif(), io.BytesIO()
        exif[ORIENTATION] = QUARTER_TURNS[self.flagged]
        exif.get_ifd(DETAILS)[TIME] = f"2024:05:01 {self.picture // 2:02}:00:0{self.picture % 2}"
        image = Image.fromarray(np.rot90(scene(self.picture), -self.rewritten))
        image.save(data, "JPEG", quality=95, exif=exif, comment=self.keyword)
        return data.getvalue()

    def box(self, animal, shift=0):
        """In its upright pixels."""
        (x, y, width, height), size = PLACES[animal], SIZE
        x += shift
        for _ in range(self.quarters):
            x, y, width, height, size = size[1] - y - height, x, height, width, size[::-1]
        return x, y, width, height

    def animal_in(self, box):
        """None is the whole picture."""
        if box is None:
            return None
        (animal,) = (n for n in range(len(PLACES)) if np.abs(np.subtract(self.box(n), box)).max() <= 2)
        return animal


class Survey:
    """With `boxed`, its source is a detector's output, and otherwise the folder of its cards."""

    def __init__(self, folder, *, boxed):
        self.folder, self.boxed, self.photos = folder, boxed, folder / "photos"
        self.files: dict[Path, Frame] = {}
        self.away: list[tuple[Path, Path, dict[Path, Frame]]] = []
        """Each unplugged card's place, where it lies now, and its files."""
        self.shifts: dict[int, int] = {}
        self.overlooked: set[tuple[int, int]] = set()
        """The (picture, animal) that the detector misses."""
        self._names = 0

    def fresh_name(self):
        self._names += 1
        return f"n{self._names}"

    def put(self, path, frame):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(frame.encoded())
        self.files[path] = frame

    def move(self, path, to):
        to.parent.mkdir(parents=True, exist_ok=True)
        path.replace(to)
        self.files[to] = self.files.pop(path)

    def delete(self, path):
        path.unlink()
        del self.files[path]

    def unplug(self, card):
        own = {path: self.files.pop(path) for path in list(self.files) if path.parent == card}
        self.away.append((card, card.rename(self.folder / self.fresh_name()), own))

    def plug_in(self, place):
        """In place of the card that is there."""
        card, drawer, own = self.away.pop(place)
        if card.exists():
            self.unplug(card)
        shutil.move(drawer, card)
        self.files |= own

    def detected(self, picture):
        if not self.boxed:
            return {None}
        return {animal for animal in range(len(PLACES)) if (picture, animal) not in self.overlooked}

    def source(self):
        """After running the detector."""
        if not self.boxed:
            return self.photos
        images = []
        for path, frame in sorted(self.files.items()):
            size = SIZE[::-1] if frame.quarters % 2 else SIZE
            boxes = [frame.box(n, self.shifts.get(frame.picture, 0)) for n in sorted(self.detected(frame.picture))]
            found = [{"category": "1", "conf": 0.9, "bbox": np.divide(box, size * 2).tolist()} for box in boxes]
            images.append({"file": path.relative_to(self.folder).as_posix(), "detections": found})
        (output := self.folder / "detections.json").write_text(json.dumps({"images": images}))
        return output
