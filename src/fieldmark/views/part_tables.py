"""What `discover` found, as CSV files."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from fieldmark.core.files import replacing
from fieldmark.core.types import Array
from fieldmark.formats.tables.rows import BOM, csv_line
from fieldmark.model.explanation import in_pixels
from fieldmark.photos.names import printable
from fieldmark.photos.photo import Photo
from fieldmark.record.columns import BOX


def _write(path: Path, rows: Iterable[list]) -> None:
    with replacing(path) as file:
        file.write((BOM + "".join(map(csv_line, rows))).encode())


def write_cooccurrence(path: Path, names: list[str], shares: Array) -> None:
    _write(path, [["part", *names], *([name, *row] for name, row in zip(names, shares.round(4).tolist(), strict=True))])


def write_boxes(path: Path, photos: list[Photo], names: list[str], frames: Array, boxes: Array, fitness: Array) -> None:
    """A row for each part that was placed in each photo, with its box in the upright original's pixels."""

    def rows() -> Iterable[list]:
        yield ["path", "part", *BOX, "fitness"]
        for i, k in np.argwhere(np.isfinite(fitness)).tolist():
            box = in_pixels(boxes[i, k], frames[i])
            yield [printable(photos[i].name), names[k], *box, round(float(fitness[i, k]), 4)]

    _write(path, rows())
