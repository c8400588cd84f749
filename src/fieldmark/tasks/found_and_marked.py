"""How well a model finds and counts the objects that a person marked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fieldmark.core.types import Array
from fieldmark.find.boxes import Objects, around, certain, sides, touching_pairs
from fieldmark.find.metrics import match, measure
from fieldmark.model.answer import Answer
from fieldmark.model.finding import answers_by_photo, as_corners
from fieldmark.photos.photo import Photo
from fieldmark.recognizer import Recognizer
from fieldmark.training.finding import finite
from fieldmark.training.marked_photos import MarkedPhoto

USUAL_SIDE = 32
"""In pixels: of the box around a point, in a photo in which nothing was found."""


@dataclass(frozen=True)
class FoundAndMarked:
    """One photo's objects."""

    photo: Photo
    """With no box."""
    size: tuple[int, int]
    found: list[Answer]
    """As `predict` gives them; none for an empty photo."""
    marked: list[Photo]
    """Each with its label, and its box in whole pixels. A point has the box that was found around it, if any was."""
    matches: list[int]
    """For each of `found`, its place in `marked`; −1 for a false find."""

    @property
    def missed(self) -> list[Photo]:
        matched = set(self.matches)
        return [mark for row, mark in enumerate(self.marked) if row not in matched]

    @property
    def false_finds(self) -> list[Answer]:
        return [answer for answer, row in zip(self.found, self.matches, strict=True) if row < 0]


@dataclass(frozen=True)
class FindingAssessment:
    photos: list[FoundAndMarked]
    measures: dict[str, float | None]
    """`ap50`, `map50`, `precision`, `recall`, `count_error` and `photo_count_error`; None for a share of nothing."""

    def summary(self) -> dict[str, Any]:
        return self.measures | {
            "photos_searched": len(self.photos),
            "objects_marked": sum(len(each.marked) for each in self.photos),
            "objects_found": sum(len(each.found) for each in self.photos),
        }


def assess_finding(
    model: Recognizer, photos: Sequence[MarkedPhoto], known: Mapping[str, int]
) -> tuple[FindingAssessment | None, list[tuple[Photo, str]]]:
    """With the photos that could not be searched, and why. `known` gives the number of each trained class."""
    assert model.predictor_.finder
    threshold = model.predictor_.finder.threshold_
    results, failed, candidates, named, marks = [], [], [], [], []
    # Average precision needs the objects that are too faint to be counted too.
    searched = answers_by_photo(model.predictor_, [each.photo for each in photos], model.runner, threshold=0)
    for each, answers in zip(photos, searched, strict=True):
        if answers[0].status == "error":
            failed.append((each.photo, answers[0].message))
            continue
        answers = [answer for answer in answers if answer.box]
        found = Objects(as_corners([answer.box for answer in answers]), np.array([a.found for a in answers]))
        boxes = np.concatenate([each.boxes, _boxes_of_points(each.points, found, each.boxes)])
        candidates.append(found)
        marks.append(certain(boxes, np.array([known.get(str(label), -1) for label in each.labels])))
        guesses = np.array([known[str(answer.label)] for answer in answers])
        named.append(Objects(found.boxes, found.confidences * [answer.confidence for answer in answers], guesses))
        counted = found[found.confidences >= threshold]
        matches = match(counted.boxes, counted.confidences, boxes).tolist()
        answers = [answer for answer in answers if answer.found >= threshold]
        results.append(FoundAndMarked(each.photo, each.size, answers, each.as_photos(boxes), matches))
    if not results:
        return None, failed
    of_known_classes = [each[np.asarray(each.labels) >= 0] for each in marks]
    measures = measure(candidates, marks, threshold) | {"map50": measure(named, of_known_classes, threshold)["map50"]}
    return FindingAssessment(results, {name: finite(value) for name, value in measures.items()}), failed


def _boxes_of_points(points: Array, found: Objects, marked: Array) -> Array:
    """A point counts as found by the surest box around it that no other mark has. The rest get the usual size."""
    usual = np.median(sides(found.boxes), axis=0) if len(found) else np.full(2, USUAL_SIDE)
    boxes = around(points, usual)
    taken, placed = set(np.flatnonzero(match(found.boxes, found.confidences, marked) >= 0).tolist()), set()
    rows, holders = touching_pairs(around(points, np.ones(2)), found.boxes)
    for pair in np.argsort(-found.confidences[holders], kind="stable"):
        if rows[pair] not in placed and holders[pair] not in taken:
            boxes[rows[pair]] = found.boxes[holders[pair]]
            placed.add(rows[pair])
            taken.add(holders[pair])
    return boxes
