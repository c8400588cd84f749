"""An explanation as a field guide's plate: the photo, and each deciding part beside both classes' examples."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw

from fieldmark.model.explanation import EXAMPLES, Explanation, Part
from fieldmark.photos.decode import decode
from fieldmark.views.canvas import ACCENTS, FAINT, GAP, MARGIN, PAPER, RULE, TILE, cut_out, font, write

PHOTO, TOP = 520, 140
ROW = TILE + 36


def deciding(parts: list[Part]) -> list[Part]:
    """The four parts most for the answer, and the one most against it."""
    placed = [part for part in parts if part.box] or parts[:1]
    return placed[:4] + [part for part in placed[4:][-1:] if part.contribution < 0]


def plate(explanation: Explanation) -> Image.Image:
    picture, parts, training = decode(explanation.photo, 2 * PHOTO), deciding(explanation.parts), explanation.training
    scale = PHOTO / max(picture.image.size)
    photo = picture.image.resize(
        (max(1, round(picture.image.width * scale)), max(1, round(picture.image.height * scale)))
    )
    own, strip = 2 * MARGIN + max(photo.width, 300), EXAMPLES * (TILE + GAP)
    columns = {explanation.label: own + TILE + 24, explanation.rival: own + TILE + strip + 42}
    width = own + TILE + 2 * strip + 36 + MARGIN
    page = Image.new("RGB", (width, TOP + max(photo.height, len(parts) * ROW) + 56), PAPER)
    draw = ImageDraw.Draw(page)

    write(draw, (MARGIN, 24), f"{explanation.label}", width - 2 * MARGIN, 28, bold=True)
    verdict = {"ok": "", "unsure": "Unsure. ", "unknown": "Like nothing trained; this is only the closest class. "}
    summary = f"{verdict[explanation.status]}Confidence {explanation.confidence:.0%}, "
    summary += f"ahead of {explanation.rival} by {explanation.margin:.3f}"
    write(draw, (MARGIN, 64), summary, width - 2 * MARGIN, 16, FAINT)
    draw.line((MARGIN, 98, width - MARGIN, 98), RULE, 2)
    write(draw, (own, TOP - 28), "This photo", TILE, bold=True)
    for label, x in columns.items():
        write(draw, (x, TOP - 28), f"{label}", strip - GAP, bold=True)
    page.paste(photo, (MARGIN, TOP))

    load = cache(training.picture)
    largest = max(abs(part.contribution) for part in parts) or 1
    for rank, part in reversed(list(enumerate(parts))):
        x, y, w, h = np.subtract(part.box or picture.box, (*picture.box[:2], 0, 0)) / np.tile(picture.box[2:], 2)
        box, top, accent = np.array([x, y, x + w, y + h]), TOP + rank * ROW, ACCENTS[rank]
        outline = box * np.tile(photo.size, 2) + (MARGIN, TOP) * 2
        draw.rectangle(outline.tolist(), outline=accent, width=4 if rank == 0 else 2)
        page.paste(cut_out(picture.image, box), (own, top))
        draw.rectangle((own, top, own + TILE - 1, top + TILE - 1), outline=accent, width=3)
        for left, upper in (outline[:2], (own, top)):
            draw.rectangle((left, upper, left + 20, upper + 20), accent)
            draw.text((left + 10, upper + 10), str(rank + 1), "white", font(14, True), anchor="mm")
        write(draw, (own, top + TILE + 6), part.name, TILE + 20, 12, FAINT)
        start = columns[explanation.label if part.contribution >= 0 else explanation.rival]
        end = start + (strip - 70) * abs(part.contribution) / largest
        draw.rectangle((start, top + TILE + 9, end, top + TILE + 17), accent)
        write(draw, (end + 6, top + TILE + 6), f"{part.contribution:+.3f}", 70, 12)
        for label, left in columns.items():
            for i, example in enumerate(e for e in part.examples if e.label == label):
                at = (left + i * (TILE + GAP), top)
                if image := load(example.row):
                    page.paste(cut_out(image, training.boxes[example.row, part.region].astype(float)), at)
                else:
                    draw.rectangle((*at, at[0] + TILE - 1, top + TILE - 1), RULE)
                    draw.text((at[0] + TILE / 2, top + TILE / 2), "photo not found", FAINT, font(11), anchor="mm")

    others = [part for part in explanation.parts if part not in parts]
    whole, rest = (sum(p.contribution for p in others if bool(p.box) == boxed) for boxed in (False, True))
    footer = f"Each bar lies under the class that the part speaks for. Other parts: {rest:+.3f}."
    footer += f" The photo as a whole: {whole:+.3f}." if whole else ""
    write(draw, (MARGIN, page.height - 36), footer, width - 2 * MARGIN, 13, FAINT)
    return page
