"""Pages of many photos: a search's contact sheet, and the gallery of templates."""

from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from fieldmark.core.types import Array
from fieldmark.model.part_names import part_title
from fieldmark.photos.decode import decode
from fieldmark.photos.photo import Photo
from fieldmark.tasks.discover import Discovery
from fieldmark.tasks.search.index import Hit
from fieldmark.views.canvas import FAINT, GAP, MARGIN, PAPER, RULE, framed, paragraph, write

MOST_HITS = 200
"""Photos on a contact sheet, which is then 40 rows long."""
SHOWN = 10
"""Photos in a line of the gallery."""


def contact_sheet(query: Photo, hits: list[Hit], part: Array | None = None) -> Image.Image:
    """The query, then the first `MOST_HITS` hits with their scores. `part` is the compared box of the query."""
    hits, tile, step = hits[:MOST_HITS], 180, 180 + 2 * GAP
    columns, left = min(5, max(len(hits), 1)), MARGIN + step + 24
    page = Image.new("RGB", (left + columns * step + 20, 76 + max(-(-len(hits) // columns), 1) * (step + 40)), PAPER)
    draw = ImageDraw.Draw(page)
    write(draw, (MARGIN, 24), "Query", tile, 18, bold=True)
    write(draw, (left, 24), "Most alike" + (" in the marked part" if part is not None else ""), 400, 18, bold=True)
    draw.line((left - 18, 24, left - 18, page.height - 24), RULE, 2)
    page.paste(framed(decode(query, tile).image, part, tile), (MARGIN, 60))
    write(draw, (MARGIN, 66 + tile), Path(query.name).name, tile, 12, FAINT)
    for rank, hit in enumerate(hits):
        x, y = left + rank % columns * step, 60 + rank // columns * (step + 40)
        page.paste(framed(decode(Photo(hit.path), tile).image, hit.part, tile), (x, y))
        write(draw, (x, y + tile + 6), f"{hit.score:.3f}  {Path(hit.path).parent.name}", tile, 12, bold=True)
        write(draw, (x, y + tile + 22), Path(hit.path).name, tile, 12, FAINT)
    return page


def gallery(found: Discovery) -> Image.Image:
    """The paper's Figure 3: a line for each template, with its box on photos spread over its better matches."""
    tile, left = 128, MARGIN + 150
    count = min(SHOWN, len(found.photos))
    page = Image.new("RGB", (left + count * (tile + GAP) + MARGIN, 2 * MARGIN + len(found.names) * (tile + GAP)), PAPER)
    draw, load = ImageDraw.Draw(page), cache(lambda row: decode(found.photos[row], tile).image)
    for k, (name, fitness) in enumerate(zip(found.names, found.fitness.T, strict=True)):
        top, placed = MARGIN + k * (tile + GAP), np.argsort(-fitness, kind="stable")[: np.isfinite(fitness).sum()]
        end = paragraph(draw, (MARGIN, top + 8), part_title(name, found.numbers[k]), 140, 15, bold=True)
        write(draw, (MARGIN, end + 4), f"in {np.mean(fitness > 0):.0%}", 100, 13, FAINT)
        for i, row in enumerate(placed[:: max(1, len(placed) // (2 * count))][:count].tolist()):
            page.paste(framed(load(row), found.boxes[row, k], tile), (left + i * (tile + GAP), top))
    return page
