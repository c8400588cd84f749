"""The report's matrix, tree and lists of classes, as values for HTML, in which every name can be read whole."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from fieldmark.model.photo_folders import private_names
from fieldmark.photos.names import printable
from fieldmark.photos.photo import Photo
from fieldmark.tasks.evaluate import Assessment
from fieldmark.views.class_order import in_tree_order


def photo_names(photos: list[Photo]) -> tuple[list[str], list[str]]:
    """Each photo's path from the last folder that they share, and those folders. Nothing above them is named."""
    places = private_names(photos)
    tops = sorted({place[0] for place in places if place})
    twice = Counter(top.name for top in tops)
    titles = {top: printable(top.name) + f" ({n})" * (twice[top.name] > 1) for n, top in enumerate(tops, 1)}

    def name(number: int, photo: Photo, place: tuple[Path, str] | None) -> str:
        box = f", box {', '.join(f'{side:g}' for side in photo.box)}" if photo.box else ""
        return (f"{titles[place[0]]}/{printable(place[1])}" if place else f"picture {number} in memory") + box

    return [name(n, *each) for n, each in enumerate(zip(photos, places, strict=True), 1)], list(titles.values())


def matrix(found: Assessment, most: int) -> dict[str, Any]:
    """Counts among up to `most` classes. Answers outside them get a last column, so that each row is whole."""
    classes, _ = in_tree_order(found, most)
    place = np.full(len(found.classes), len(classes))
    place[classes] = np.arange(len(classes))
    counts = np.zeros((len(classes) + 1,) * 2, int)
    np.add.at(counts, (place[found.truths], place[found.guesses]), 1)
    partial, names = len(classes) < len(found.classes), found.classes
    return {
        "rows": [(names[c], row[: len(classes) + partial].tolist()) for c, row in zip(classes, counts, strict=False)],
        "partial": partial,
        "not_shown": int((~found.right & (place[found.truths] == len(classes))).sum()),
    }


def tree(found: Assessment, most: int) -> list[dict[str, Any]]:
    """A row for each class, with the links that cross it as an SVG path. Rows can then have any height."""
    (classes, links), names = in_tree_order(found, most), found.classes
    links[..., 0] = 99 - 97 * links[..., 0] / (links[..., 0].max() or 1)
    low, high = links[..., 1].min(axis=1), links[..., 1].max(axis=1)
    return [
        {
            "name": names[c],
            "path": "".join(
                "M" + "L".join(f"{x:.1f} {y - row + 0.5:.2f}" for x, y in link)
                for link in links[(low <= row + 0.5) & (high >= row - 0.5)]
            ),
        }
        for row, c in enumerate(classes)
    ]


def every_class(found: Assessment) -> list[dict[str, Any]]:
    """The weakest first, each with all that it was taken for."""
    names, rows = found.classes, []
    for c, name in enumerate(names):
        answers = Counter(found.guesses[found.truths == c].tolist())
        total, right = answers.total(), answers.pop(c, 0)
        wrong = [(names[other], count) for other, count in answers.most_common()]
        rows.append({"name": name, "right": right, "total": total, "wrong": wrong})
    return sorted(rows, key=lambda row: row["right"] / row["total"] if row["total"] else 2)
