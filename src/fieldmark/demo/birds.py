"""Drawn warblers in varied poses and clutter, whose species differ in one small mark each."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy.interpolate import CubicSpline

from fieldmark.core.errors import InputError
from fieldmark.core.types import Array

SPECIES = (
    "eye-ringed warbler",
    "red-crowned warbler",
    "orange-throated warbler",
    "wing-barred warbler",
    "blue-tailed warbler",
)
SIDE = 224
_FINE = 3  # drawn this many times larger, for smooth edges

# Outlines, for a bird that faces right, in a frame from −1 to 1 with y down.
_BODY = [
    (0.47, -0.25),
    (0.47, 0.05),
    (0.27, 0.32),
    (-0.08, 0.38),
    (-0.42, 0.29),
    (-0.58, 0.2),
    (-0.3, -0.03),
    (0.05, -0.27),
    (0.25, -0.4),
]
_BELLY = [(0.44, -0.1), (0.43, 0.1), (0.25, 0.32), (-0.08, 0.37), (-0.4, 0.28), (-0.05, 0.18), (0.22, 0.02)]
_WING = [(0.2, -0.14), (0.17, 0.08), (-0.1, 0.2), (-0.42, 0.2), (-0.6, 0.17), (-0.33, 0.0), (-0.02, -0.19)]
_TAIL = [(0.05, -0.07), (0.05, 0.06), (-0.42, 0.13), (-0.45, 0.03), (-0.44, -0.08)]


@dataclass(frozen=True)
class Drawing:
    picture: Image.Image
    mark: tuple[float, float, float, float]
    """(x, y, width, height) of the mark that tells its species, in pixels."""


@dataclass(frozen=True)
class _Pen:
    """Draws in a frame of its own, which `moved` turns and shifts."""

    canvas: ImageDraw.ImageDraw
    frame: Array

    def moved(self, x: float, y: float, angle: float = 0, scale: float = 1, facing: int = 1) -> _Pen:
        cos, sin = scale * np.cos(angle), scale * np.sin(angle)
        return _Pen(self.canvas, self.frame @ np.array([[facing * cos, -facing * sin, x], [sin, cos, y], [0, 0, 1]]))

    def fill(self, points: Array | list, colour: Array | tuple) -> Array:
        placed = np.asarray(points) @ self.frame[:2, :2].T + self.frame[:2, 2]
        self.canvas.polygon(placed.ravel().tolist(), fill=tuple(np.clip(colour, 0, 255).astype(int)))
        return placed

    def blob(self, points: list, colour: Array | tuple) -> Array:
        curve = CubicSpline(np.arange(len(points) + 1), [*points, points[0]], bc_type="periodic")
        return self.fill(curve(np.linspace(0, len(points), 60)), colour)

    def oval(self, x: float, y: float, a: float, b: float, colour: Array | tuple) -> Array:
        turn = np.linspace(0, 2 * np.pi, 32)
        return self.fill(np.column_stack([x + a * np.cos(turn), y + b * np.sin(turn)]), colour)

    def stroke(self, start: tuple, end: tuple, width: float, colour: Array | tuple) -> Array:
        along = np.subtract(end, start)
        side = np.array([-along[1], along[0]]) * width / 2 / np.hypot(*along)
        return self.fill([start + side, end + side, end - side, start - side], colour)


def _pen(picture: Image.Image) -> _Pen:
    half = picture.width / 2
    return _Pen(ImageDraw.Draw(picture), np.array([[half, 0, half], [0, half, half], [0, 0, 1]]))


def _foliage(pen: _Pen, green: Array, count: int, rng: np.random.Generator) -> None:
    for _ in range(count):
        x, y = rng.uniform(-1.1, 1.1, 2)
        leaf, colour = pen.moved(x, y, rng.uniform(0, 7), rng.uniform(0.12, 0.26)), green * rng.uniform(0.7, 1.25)
        leaf.blob([(-1, 0), (-0.3, -0.38), (0.5, -0.25), (1.1, 0), (0.5, 0.25), (-0.3, 0.38)], colour)
        leaf.stroke((-1.4, 0), (0.9, 0), 0.05, colour * 0.75)


def backdrop(rng: np.random.Generator) -> Image.Image:
    sky = np.array([(176, 208, 226), (206, 220, 190), (226, 216, 190), (164, 196, 172)])[rng.integers(4)] + rng.normal(
        0, 6, 3
    )
    green = np.array([104, 156, 98]) + rng.normal(0, 12, 3)
    far = Image.new("RGB", (SIDE, SIDE), tuple(sky.astype(int)))
    _foliage(_pen(far), (green + sky) / 2, 26, rng)
    picture = far.filter(ImageFilter.GaussianBlur(4)).resize((SIDE * _FINE,) * 2)
    _foliage(_pen(picture), green, int(rng.integers(5, 12)), rng)
    return picture


def _head(pen: _Pen, back: Array, cream: Array, species: str) -> dict[str, Array]:
    pen.fill([(0.2, -0.05), (0.43, 0.02), (0.2, 0.07)], (62, 52, 48))
    pen.oval(0, 0, 0.26, 0.235, back * 1.08)
    throat = [(0.23, 0.08), (0.19, 0.24), (0.06, 0.34), (-0.04, 0.22), (0.06, 0.11)]
    crown = [(0.17, -0.16), (0.02, -0.25), (-0.16, -0.2), (-0.21, -0.11), (0, -0.14)]
    marks = {
        SPECIES[2]: pen.blob(throat, (244, 132, 24) if species == SPECIES[2] else cream),
        SPECIES[1]: pen.blob(crown, (212, 40, 38) if species == SPECIES[1] else back * 0.85),
        SPECIES[0]: pen.oval(0.08, -0.03, 0.095, 0.095, (255, 255, 255) if species == SPECIES[0] else back * 1.08),
    }
    pen.oval(0.08, -0.03, 0.042, 0.042, (24, 20, 20))
    pen.oval(0.094, -0.044, 0.011, 0.011, (235, 235, 235))
    return marks


def draw_bird(species: str, rng: np.random.Generator, behind: Image.Image | None = None) -> Drawing:
    picture = behind.resize((SIDE * _FINE,) * 2) if behind else backdrop(rng)
    light = rng.uniform(0.88, 1.12)
    back, cream = (np.array(c) * light + rng.normal(0, 4, 3) for c in ((112, 104, 80), (214, 200, 152)))
    x, y = rng.uniform(-0.07, 0.07, 2)
    perch = _pen(picture).moved(x, y, 0, rng.uniform(0.85, 1.0), int(rng.choice([-1, 1])))
    tilt = rng.uniform(-0.25, 0.25)
    perch.stroke((-1.6, 0.6 - tilt), (1.6, 0.6 + tilt), 0.1, np.array([108, 80, 58]) * rng.uniform(0.8, 1.3))
    for foot in (-0.02, 0.14):
        perch.stroke((foot - 0.05, 0.25), (foot, 0.57), 0.025, (70, 56, 50))
        perch.stroke((foot - 0.06, 0.57), (foot + 0.07, 0.57), 0.028, (70, 56, 50))

    body = perch.moved(0.04, 0, rng.uniform(-0.35, 0.15))
    tail = body.moved(-0.48, 0.2, rng.uniform(-0.35, 0.25))
    tail.fill(_TAIL, back * 0.7)
    tip = [(-0.2, -0.075), (-0.2, 0.095), *_TAIL[2:]]
    marks = {SPECIES[4]: tail.fill(tip, (40, 92, 226) if species == SPECIES[4] else back * 0.62)}
    body.blob(_BODY, back)
    body.blob(_BELLY, cream)
    body.blob(_WING, back * 0.66)
    for feather in np.linspace(-0.06, 0.11, 4):
        body.stroke((-0.08, feather), (-0.46, 0.13 + feather / 2.5), 0.012, back * 0.95)
    bars = (255, 255, 255) if species == SPECIES[3] else back * 0.56
    marks[SPECIES[3]] = np.vstack(
        [
            body.stroke((at - 0.05, top), (at + 0.03, top + 0.22), 0.05, bars)
            for at, top in ((0.07, -0.14), (-0.07, -0.08))
        ]
    )
    marks |= _head(body.moved(0.36, -0.36, rng.uniform(-0.25, 0.35)), back, cream, species)

    low, high = marks[species].min(axis=0) / _FINE, marks[species].max(axis=0) / _FINE
    pixels = np.asarray(picture.reduce(_FINE)) + rng.normal(0, 2, (SIDE, SIDE, 1))
    return Drawing(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), (*low.tolist(), *(high - low).tolist()))


def claim(folder: Path) -> None:
    """Only a new or empty folder, or an earlier demo's, is drawn into."""
    stamp = folder / ".fieldmark-demo"
    if folder.exists() and not stamp.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} already holds other files; name a new or empty folder for the demo.")
    folder.mkdir(parents=True, exist_ok=True)
    stamp.touch()


def write_birds(folder: Path, per_class: int = 15, seed: int = 0) -> dict[Path, tuple]:
    """Draw `train` and `test` class folders, and return where each picture's mark is."""
    rng, marks = np.random.default_rng(seed), {}
    for split in ("train", "test"):
        for species in SPECIES:
            (folder / split / species).mkdir(parents=True, exist_ok=True)
            for number in range(1, per_class + 1):
                path, drawing = folder / split / species / f"{number:02}.jpg", draw_bird(species, rng)
                drawing.picture.save(path, quality=92)
                marks[path] = drawing.mark
    return marks


def write_pile(folder: Path, count: int = 240, seed: int = 1) -> dict[Path, str]:
    """Draw unlabelled birds, each species half again as rare as the one before, and return what each is."""
    rng, truths, shares = np.random.default_rng(seed), {}, 1.5 ** -np.arange(len(SPECIES))
    folder.mkdir(parents=True, exist_ok=True)
    for number, kind in enumerate(rng.choice(len(SPECIES), count, p=shares / shares.sum()), 1):
        draw_bird(SPECIES[kind], rng).picture.save(path := folder / f"{number:03}.jpg", quality=92)
        truths[path] = SPECIES[kind]
    return truths
