"""What is shown of an explanation, whether it is then drawn as a plate or set as HTML."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image

from fieldmark.core.types import Array
from fieldmark.model.evidence.colours import painted
from fieldmark.model.explanation import SHOWN, Explanation, Part
from fieldmark.photos.decode import decode
from fieldmark.views.canvas import cut_out

WORTH_A_ROW = 0.02
"""A part with a smaller share of the evidence is small change, and is counted among the other parts."""
BADGE_ROOM = 0.1
"""About what a badge takes of the photo's longer side."""
STATUSES = {"ok": "", "unsure": "Unsure. ", "unknown": "Like nothing trained; this is only the closest class. "}


@dataclass(frozen=True)
class Row:
    """A part of the photo beside the same part in both classes."""

    part: Part
    box: Array
    """(left, top, right, bottom) in shares of the photo."""
    badge: Array
    """The centre of its number, likewise."""
    own: Image.Image
    examples: list[list[Image.Image | None]]
    """The answer's, then the rival's; None for a photo that was not found."""


@dataclass(frozen=True)
class Explained:
    why: Explanation
    photo: Image.Image
    map: Image.Image
    rows: list[Row]
    others: list[tuple[str, float]]
    """The shares of all that has no row, with their names."""
    note: str


def _chosen(parts: list[Part]) -> list[Part]:
    """The parts most for the answer, and the one most against it; or else the whole photo."""
    placed = [part for part in parts if part.box]
    chosen = [part for part in placed[:SHOWN] if part.share >= WORTH_A_ROW]
    return chosen + [part for part in placed[-1:] if part.share <= -WORTH_A_ROW] or parts[-1:]


def _others(parts: list[Part]) -> list[tuple[str, float]]:
    """Parts for and against are summed apart, so that the sizes of all shares add up to 100%."""
    found = [(part.name, part.share) for part in parts if not part.box]
    for sign in (1, -1):
        if some := [part for part in parts if part.box and sign * part.share > 0]:
            name = some[0].title if len(some) == 1 else f"{len(some)} other parts"
            found.append((name, sum(part.share for part in some)))
    return [(name, share) for name, share in found if round(share, 2)]


def badge_place(box: Array, taken: list[Array], size: tuple[int, int]) -> Array:
    """Just outside a corner of the box, so that it hides neither a small part nor the badges at `taken`."""
    room = np.minimum(BADGE_ROOM * max(size) / np.array(size), 1)
    (left, top, right, bottom), (x, y) = box, 0.35 * room
    corners = np.array([[left + x, top - y], [left + x, bottom + y], [right - x, top - y], [right - x, bottom + y]])
    corners = corners.clip(room / 2, 1 - room / 2)
    return max(corners, key=lambda at: min([1, *(np.abs((at - other) / room).max() for other in taken)]))


def explained(why: Explanation, side: int, tile: int) -> Explained:
    """With the photo's longer side and the parts' tiles of so many pixels."""
    image, training, parts = decode(why.photo, 2 * side).image, why.training, _chosen(why.parts)
    scale, load = side / max(image.size), cache(training.picture)
    photo = image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale))))

    def example(row: int, region: int) -> Image.Image | None:
        found = load(row)
        return found and cut_out(found, training.boxes[row, region].astype(float), tile)

    rows: list[Row] = []
    for part in parts:
        x, y, width, height = np.subtract(part.box or why.box, (*why.box[:2], 0, 0)) / np.tile(why.box[2:], 2)
        box = np.array([x, y, x + width, y + height])
        sides = [[example(e.row, part.region) for e in part.examples if e.label == c] for c in (why.label, why.rival)]
        badge = badge_place(box, [row.badge for row in rows], photo.size)
        rows.append(Row(part, box, badge, cut_out(image, box, tile), sides))

    others = _others([part for part in why.parts if part not in parts])
    note = STATUSES[why.status] + why.summary
    return Explained(why, photo, painted(photo, why.evidence), rows, others, note)
