"""A set of photos as rows to search."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fieldmark.core.errors import InputError, PhotoError
from fieldmark.core.types import Array
from fieldmark.core.wording import some
from fieldmark.photos.photo import as_photo
from fieldmark.recognizer import Recognizer
from fieldmark.tasks.search.spaces import ExampleSpace, Scorer, Space, blend


@dataclass(frozen=True)
class Hit:
    path: str
    score: float
    """1 for the same picture, and about 0 for an unrelated one."""
    row: int
    part: tuple[float, ...] | None = None
    """Where the part that was compared lies: (left, top, right, bottom) in shares of the photo."""


def describe_query(space: Space, photo: Any, part: Any = None) -> tuple[Array, int | None, Array]:
    """A query's row, the region to compare, and that region's box."""
    photo, region = as_photo(photo), None if part is None else space.region(part)
    (entry,) = space.entries([photo])
    if isinstance(entry, PhotoError):
        raise PhotoError(f"{photo.name} cannot be used: {entry}.")
    boxes = entry[1].regions.visible_boxes
    if region is not None and not boxes[region].any():
        names = space.model.part_names_
        seen = [name for name, box in zip(names, boxes, strict=True) if box.any()]
        raise InputError(f"The query does not show {names[region]}; it shows {some(seen, 20)}.")
    return entry[0], region, boxes[region or 0]


class Index:
    """`rows` are the space's, and `boxes` each region's, all 0 where it is not visible."""

    def __init__(self, space: Space, paths: list[str], rows: Array, boxes: Array) -> None:
        self.space, self.paths, self.rows, self.boxes = space, paths, rows, boxes
        self._scorers: dict[int | None, Scorer] = {}

    @classmethod
    def of_examples(cls, model: Recognizer) -> Index:
        """The model's own training photos, whose class is known."""
        examples = model.predictor_.examples
        rows = blend(
            np.zeros((len(examples.labels), 0), np.float32),
            examples.sketches.astype(np.float32),
            examples.boxes[..., 2] > 0,
        )
        return cls(ExampleSpace(model), [name or "" for name in examples.names], rows, examples.boxes)

    def nearest(self, row: Array, region: int | None = None, top: int = 10) -> list[Hit]:
        """The best first. Photos that do not show the region are passed over."""
        if top < 1:
            raise InputError(f"top must be 1 or more, not {top}.")
        if region not in self._scorers:
            self._scorers[region] = self.space.scorer(self.rows, region)
        scores = np.minimum(self._scorers[region](row), 1)
        rows = np.arange(len(scores)) if region is None else np.flatnonzero(self.boxes[:, region, 2])
        if len(rows) > top:
            rows = np.sort(rows[np.argpartition(-scores[rows], top)[:top]])
        return [
            Hit(self.paths[i], float(scores[i]), i, None if region is None else tuple(self.boxes[i, region].tolist()))
            for i in rows[np.argsort(-scores[rows], kind="stable")].tolist()
        ]

    def search(self, query: Any, *, part: Any = None, top: int = 10) -> list[Hit]:
        """The photos most like the query, as a whole or by one part: its number, or its name in `explain`."""
        return self.nearest(*describe_query(self.space, query, part)[:2], top)
