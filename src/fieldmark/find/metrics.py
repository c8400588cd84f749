"""How well found objects agree with marked ones."""

from collections.abc import Sequence

import numpy as np

from fieldmark.core.types import Array
from fieldmark.find.boxes import Objects, overlaps, touching_pairs

OVERLAP = 0.5
"""The intersection over union from which a found box is a marked one."""


def match(boxes: Array, scores: Array, marked: Array, least: float = OVERLAP) -> Array:
    """Each found box's row in `marked`, or −1. As in COCO, the surest takes the free mark that it overlaps most."""
    found_rows, marked_rows = touching_pairs(boxes, marked)
    overlap = overlaps(boxes[found_rows], marked[marked_rows])
    order = np.lexsort((-overlap, found_rows, -scores[found_rows]))
    order = order[overlap[order] >= least]
    matches, taken = np.full(len(boxes), -1), np.zeros(len(marked), bool)
    for row, mark in zip(found_rows[order].tolist(), marked_rows[order].tolist(), strict=True):
        if matches[row] < 0 and not taken[mark]:
            matches[row], taken[mark] = mark, True
    return matches


def average_precision(scores: Array, right: Array, marked: int) -> float:
    """The area under precision by recall, where precision is the best at that recall or any higher."""
    if not marked:
        return float("nan")
    right = right[np.argsort(-scores, kind="stable")]
    precision = np.cumsum(right) / np.arange(1, len(right) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][right].sum() / marked)


def ap50(found: Sequence[Objects], marked: Sequence[Objects], least: float = OVERLAP) -> float:
    """Average precision over several photos, whatever the classes."""
    right = [
        match(each.boxes, each.confidences, marks.boxes, least) >= 0 for each, marks in zip(found, marked, strict=True)
    ]
    scores = np.concatenate([each.confidences for each in found])
    return average_precision(scores, np.concatenate(right), sum(map(len, marked)))


def tally(found: Objects, marked: Objects, threshold: float, least: float = OVERLAP) -> tuple[int, int, int]:
    """How many objects of a photo were found rightly, found, and marked."""
    counted = found[found.confidences >= threshold]
    return int((match(counted.boxes, counted.confidences, marked.boxes, least) >= 0).sum()), len(counted), len(marked)


def rates(tallies: Array) -> dict[str, float]:
    """From each photo's `tally`. `count_error` is that of the total, with its sign; in `photo_count_error`, one
    photo's surplus does not make up for another's lack. Both are shares of the marked objects."""
    right, found, marked = tallies.sum(axis=0).tolist()
    miscounted = int(np.abs(tallies[:, 1] - tallies[:, 2]).sum())
    ratios = {
        "precision": (right, found),
        "recall": (right, marked),
        "count_error": (found - marked, marked),
        "photo_count_error": (miscounted, marked),
    }
    return {name: part / whole if whole else float("nan") for name, (part, whole) in ratios.items()}


def _of_class(photos: Sequence[Objects], label: object) -> list[Objects]:
    return [each[np.asarray(each.labels) == label] for each in photos]


def measure(found: Sequence[Objects], marked: Sequence[Objects], threshold: float) -> dict[str, float]:
    """`ap50`, the `rates` at the threshold, and `map50` if all have labels; for some photos' objects.

    Average precision needs the objects below the threshold too. Only `map50` heeds the classes.
    """
    tallies = np.array([tally(each, marks, threshold) for each, marks in zip(found, marked, strict=True)])
    measures = {"ap50": ap50(found, marked)} | rates(tallies)
    if all(each.labels is not None for each in [*found, *marked]):
        classes = {label for marks in marked for label in np.asarray(marks.labels).tolist()}
        by_class = [ap50(_of_class(found, label), _of_class(marked, label)) for label in sorted(classes)]
        measures["map50"] = float(np.mean(by_class)) if by_class else float("nan")
    return measures
