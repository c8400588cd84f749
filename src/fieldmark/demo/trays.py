"""Drawn trays with many seeds of two kinds among chaff, and tables of their boxes."""

import csv
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from fieldmark.photos.photo import Box

KINDS = ("plain seed", "striped seed")
CELL = 60
"""Pixels. A square of this side holds at most one seed, which may reach into the next."""
FINE = 2
"""A tray is drawn this many times larger, for smooth edges."""
_ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_OUTLINE = np.cos(_ANGLES) + 0.62j * np.sin(_ANGLES) * (1 - 0.25 * np.cos(_ANGLES))
"""Of a seed that points right, as complex numbers from −1 to 1."""
_STRIPES = [np.array([-0.75 + offset, 0.75 + offset / 3]) for offset in (-0.3j, 0, 0.3j)]


def _fine_points(points: np.ndarray) -> list[tuple[float, float]]:
    return [(point.real, point.imag) for point in (FINE * points).tolist()]


def draw_tray(
    rng: np.random.Generator, size: tuple[int, int] = (480, 360), filled: float = 0.5
) -> tuple[Image.Image, list[tuple[str, Box]]]:
    """The picture, and each seed's kind and box. `filled` is the share of its squares that hold a seed."""
    shades = rng.normal((222, 214, 196), 2, (4, 5, 3)) + rng.normal(0, 6, (4, 5, 1))
    picture = Image.fromarray(shades.clip(0, 255).astype(np.uint8))
    picture = picture.resize((FINE * size[0], FINE * size[1]), Image.Resampling.BILINEAR)
    pen = ImageDraw.Draw(picture)
    for x, y in rng.random((size[0] * size[1] // 8000, 2)) * size:
        bends = complex(x, y) + np.cumsum(rng.normal(0, 9, 3) + 1j * rng.normal(0, 9, 3))
        pen.line(_fine_points(bends), fill=(172, 158, 104), width=2 * FINE)

    seeds = []
    corners = np.mgrid[: size[0] - CELL + 1 : CELL, : size[1] - CELL + 1 : CELL].reshape(2, -1).T
    for corner in corners[rng.random(len(corners)) < filled]:
        kind = KINDS[int(rng.random() < 0.4)]
        centre = complex(*(corner + CELL / 2 + rng.uniform(-8, 8, 2)))
        pose = rng.uniform(16, 22) * np.exp(2j * np.pi * rng.random())
        outline = centre + pose * _OUTLINE
        colour = tuple((np.array([104, 72, 48]) * rng.uniform(0.8, 1.25)).astype(int).tolist())
        pen.polygon(_fine_points(outline), fill=colour, outline=(50, 34, 24), width=FINE)
        for stripe in _STRIPES if kind == KINDS[1] else []:
            pen.line(_fine_points(centre + pose * stripe), fill=(226, 208, 170), width=2 * FINE)
        x, y = round(outline.real.min()), round(outline.imag.min())
        seeds.append((kind, (x, y, round(outline.real.max()) - x, round(outline.imag.max()) - y)))
    return picture.reduce(FINE), seeds


def write_trays(folder: Path, count: int = 10, size: tuple[int, int] = (480, 360), seed: int = 3) -> None:
    """The folders `train` and `test` with so many photos each, and a table of the boxes beside each."""
    rng = np.random.default_rng(seed)
    for split in ("train", "test"):
        (folder / split).mkdir(parents=True, exist_ok=True)
        with (folder / f"{split}.csv").open("w", newline="", encoding="utf-8") as file:
            table = csv.writer(file)
            table.writerow(["path", "label", "x", "y", "width", "height"])
            for number in range(1, count + 1):
                name = f"{split}/{number:02}.jpg"
                picture, seeds = draw_tray(rng, size, filled=rng.uniform(0.35, 0.8))
                picture.save(folder / name, quality=92)
                table.writerows([name, kind, *box] for kind, box in seeds)
