"""An explanation as a field guide's plate: the evidence map, and the leading parts beside both classes' examples."""

import numpy as np
from PIL import Image, ImageDraw

from fieldmark.model.evidence.colours import AGAINST, FOR
from fieldmark.model.explanation import EXAMPLES, Explanation, percent
from fieldmark.views.canvas import FAINT, GAP, INK, MARGIN, PAPER, RULE, paragraph, write
from fieldmark.views.explained import Explained, Row, explained
from fieldmark.views.lettering import font

PHOTO, TILE = 350, 124
STRIP = EXAMPLES * (TILE + GAP) - GAP
"""The width of one class's examples, and of a bar for all of the evidence."""
OWN = 2 * MARGIN + PHOTO
COLUMNS = (OWN + TILE + 72, OWN + TILE + STRIP + 96)
"""Where the answer's and the rival's examples begin."""
WIDTH, LINE, BADGE = COLUMNS[1] + STRIP + MARGIN, 26, 22
TALLEST = 2400
"""Room for the longest names; the page is cut to what was drawn."""


def _badge(draw: ImageDraw.ImageDraw, x: float, y: float, number: int | None) -> None:
    width = max(BADGE, font(14, True).getlength(str(number)) + 8)
    draw.rectangle((x, y, x + width, y + BADGE), INK, "white")
    draw.text((x + width / 2, y + BADGE / 2), str(number), "white", font(14, True), anchor="mm")


def _bar(draw: ImageDraw.ImageDraw, y: float, name: str, share: float) -> None:
    """Under the class that it speaks for."""
    left, colour = (COLUMNS[0], FOR) if share >= 0 else (COLUMNS[1], AGAINST)
    write(draw, (OWN, y), name, COLUMNS[0] - OWN - 44, 13)
    draw.text((COLUMNS[0] - 6, y), f"{abs(share):.0%}", INK, font(13, True), anchor="ra")
    for start in COLUMNS:
        draw.rectangle((start, y + 3, start + STRIP, y + 13), RULE)
    draw.rectangle((left, y + 3, left + STRIP * abs(share), y + 13), colour)


def _photos(page: Image.Image, shown: Explained, top: int) -> int:
    """The map above the photo with its parts' outlines. Returns where they end."""
    draw, size = ImageDraw.Draw(page), shown.photo.size
    page.paste(shown.map, (MARGIN, top))
    top += size[1] + 3 * GAP
    page.paste(shown.photo, (MARGIN, top))
    outlines = [(row, row.box * np.tile(size, 2) + (MARGIN, top) * 2) for row in shown.rows[::-1] if row.part.box]
    for row, outline in outlines:
        heavy = row.part is shown.why.deciding
        draw.rectangle(outline.tolist(), outline=INK, width=5 if heavy else 2)
        draw.rectangle(outline.tolist(), outline="white", width=3 if heavy else 1)
    for row, _ in outlines:
        x, y = row.badge * size + (MARGIN, top) - BADGE / 2
        _badge(draw, x, y, row.part.number)
    return top + size[1]


def _row(page: Image.Image, row: Row, top: int) -> None:
    draw = ImageDraw.Draw(page)
    page.paste(row.own, (OWN, top))
    if row.part.box:
        _badge(draw, OWN, top, row.part.number)
    for left, examples in zip(COLUMNS, row.examples, strict=True):
        for i, image in enumerate(examples):
            x = left + i * (TILE + GAP)
            page.paste(image or RULE, (x, top, x + TILE, top + TILE))
            if not image:
                draw.text((x + TILE / 2, top + TILE / 2), "photo not found", FAINT, font(11), anchor="mm")
    _bar(draw, top + TILE + GAP, row.part.name, row.part.share)


def plate(explanation: Explanation) -> Image.Image:
    why, shown, room = explanation, explained(explanation, PHOTO, TILE), WIDTH - 2 * MARGIN
    page = Image.new("RGB", (WIDTH, TALLEST), PAPER)
    draw = ImageDraw.Draw(page)
    y = paragraph(draw, (MARGIN, 24), f"{why.label}", room, 28, bold=True)
    odds = f"Confidence {percent(why.confidence)}. The rival, {why.rival}: {percent(why.rival_probability)}."
    y = paragraph(draw, (MARGIN, y + 4), odds, room, 16, FAINT)
    y = paragraph(draw, (MARGIN, y + 2), shown.note, room, 16)
    draw.line((MARGIN, y + 12, WIDTH - MARGIN, y + 12), RULE, 2)

    write(draw, (MARGIN, y := y + 26), "Where the evidence lies", PHOTO, bold=True)
    write(draw, (OWN, y), "This photo", TILE, bold=True)
    ends = []
    for left, label, colour in zip(COLUMNS, (why.label, why.rival), (FOR, AGAINST), strict=True):
        draw.rectangle((left, y + 2, left + 12, y + 14), colour)
        ends.append(paragraph(draw, (left + 20, y), f"{label}", STRIP - 20, bold=True))
    bottom = _photos(page, shown, y := max(ends) + 10)
    for row in shown.rows:
        _row(page, row, y)
        y += TILE + LINE + 2 * GAP
    for name, share in shown.others:
        _bar(draw, y, name, share)
        y += LINE
    key = "Orange speaks for the answer and blue for the rival. A full bar would be all of the evidence."
    return page.crop((0, 0, WIDTH, paragraph(draw, (MARGIN, max(y, bottom) + 16), key, room, 13, FAINT) + 20))
