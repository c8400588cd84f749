"""The bursts of labelled photos, which folds keep together and intervals count as less than separate photos."""

import logging
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fieldmark.photos.bursts import Shot, find_bursts
from fieldmark.photos.duplicates import tied
from fieldmark.photos.names import class_name
from fieldmark.photos.photo import Photo

log = logging.getLogger(__name__)

FEW_BURSTS = 5
"""With fewer bursts than this, a class cannot be in every fold."""
SLOW_SERIES = 5
"""Files. A trail camera that needs seconds for each frame fires no more than this at a time."""
QUICK_GAP = 1.9
"""Seconds. Nobody puts the next specimen before the camera in under two."""


def burst_groups(photos: Sequence[Photo], shots: Sequence[Shot]) -> list[int]:
    """The same number for the photos of a burst, whatever their labels."""
    placed = _out_of_class_folders(photos)
    bursts = [members[0] for members in find_bursts(placed, shots)]
    if any(shot.trigger is not None for shot in shots):  # an animal that stays sets off one trigger after another
        visits = find_bursts(placed, [shot._replace(trigger=None) for shot in shots])
        ties = [(burst, visit[0]) for burst, visit in zip(bursts, visits, strict=True)]
        return tied(len(photos), enumerate(ties)).tolist()
    per_class = Counter(label for label, _ in set(zip((photo.label for photo in photos), bursts, strict=True)))
    if not photos or statistics.median(per_class.values()) >= FEW_BURSTS:
        return bursts
    quick = [members[0] for members in find_bursts(placed, shots, QUICK_GAP)]
    by_hand = _taken_by_hand(photos, bursts, quick)
    if by_hand:
        log.warning(
            "Many photos were taken a few seconds apart, which leaves too few bursts to test on, so they count as "
            "separate photos. If they show the same individuals, the accuracy is too high; give those a group."
        )
    return [part if burst in by_hand else burst for burst, part in zip(bursts, quick, strict=True)]


def _taken_by_hand(photos: Sequence[Photo], bursts: list[int], quick: list[int]) -> set[int]:
    """The bursts that are long and mostly slow, as when a person photographs one specimen after another."""
    files, parts = defaultdict(set), defaultdict(set)
    for number, (photo, burst, part) in enumerate(zip(photos, bursts, quick, strict=True)):
        files[burst].add(photo.path or number)
        parts[burst].add(part)
    return {burst for burst in files if SLOW_SERIES < len(files[burst]) < 2 * len(parts[burst])}


def _out_of_class_folders(photos: Sequence[Photo]) -> list[Photo]:
    """The photos where they lay before they were sorted by class, which parts a burst that has two labels."""
    labels = [str(photo.label) for photo in photos]
    sizes = Counter(labels)
    inside: dict[str, Counter[str]] = defaultdict(Counter)
    for photo, label in zip(photos, labels, strict=True):
        for folder in set(photo.path.parts[:-1] if photo.path else ()):
            inside[folder][label] += 1
    # A class's folder has its name or, where the labels are codes, holds all of its photos and no others.
    class_folders = {
        folder
        for folder, held in inside.items()
        if class_name(folder) in sizes or (len(held) == 1 and held.total() == sizes[next(iter(held))])
    }

    def unsorted(path: Path) -> Path:
        kept = [folder for folder in path.parts[:-1] if folder not in class_folders]
        return Path(*kept, "_".join(path.relative_to(path.anchor).parts))  # files of two classes may share a name

    return [replace(photo, source=unsorted(photo.path)) if photo.path else photo for photo in photos]
