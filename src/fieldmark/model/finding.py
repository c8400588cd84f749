"""Answering with a model that finds objects: a picture is decoded once, searched, and each object is named."""

import threading
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fieldmark.core.errors import PhotoError
from fieldmark.core.types import Array
from fieldmark.find.finder import Finder, Spread
from fieldmark.model.answer import Answer
from fieldmark.model.graph import ModelGraph
from fieldmark.model.predictor import Predictor, failed
from fieldmark.photos.decode import Whole, cut, pixel_count
from fieldmark.photos.photo import Box, Photo
from fieldmark.photos.signature import Signature
from fieldmark.run.extractor import forgiving
from fieldmark.run.features import Frame, open_in_full
from fieldmark.run.runner import Runner

LARGE = 25_000_000
"""Pixels. Only one larger picture is open at a time: it keeps every core busy, and takes over 200 MB."""
_large_picture = threading.Lock()


def answers_by_photo(
    predictor: Predictor, photos: Sequence[Photo], runner: Runner, threshold: float | None = None
) -> Generator[list[Answer]]:
    """Each photo's answers, for any model. `threshold` replaces the confidence from which an object is counted."""
    if not (predictor.finder and predictor.graph):
        yield from ([answer] for answer, _ in predictor.answers(photos, runner))
        return
    predictor.recipe.extractor.on(runner.device)  # it refuses a device that does not exist
    search = _Search(predictor, predictor.finder, predictor.graph, runner.device, threshold)
    with closing(runner.map_spreading(search.answers, photos, "Finding objects")) as results:
        for photo, answers in zip(photos, results, strict=True):
            if isinstance(answers, PhotoError):
                yield [failed(photo, answers)]
            elif runner.cluster is None:
                yield answers
            else:  # a worker knows the photo by its absolute path
                yield [replace(answer, photo=replace(answer.photo, source=photo.source)) for answer in answers]


def whole_pixels(corners: Array, size: tuple[int, int]) -> list[Box]:
    """The finder's boxes as a photo's: inside a picture of this size, and at least a pixel across."""
    starts = np.rint(corners[:, :2]).clip(0, np.subtract(size, 1)).astype(int)
    stops = np.rint(corners[:, 2:]).clip(starts + 1, size).astype(int)
    return [(x, y, width, height) for x, y, width, height in np.hstack([starts, stops - starts]).tolist()]


def as_corners(boxes: Iterable[Any]) -> Array:
    """Photos' boxes as the finder's."""
    return np.array([(x, y, x + width, y + height) for x, y, width, height in boxes], float).reshape(-1, 4)


def with_box(photo: Photo, box: Box | None) -> Photo:
    """The photo with a box in its upright pixels, whatever its source's boxes were given in."""
    return replace(photo, box=box, relative=False, drawn_on=None, unmirrored=False)


@dataclass(frozen=True)
class _Search:
    predictor: Predictor
    finder: Finder
    graph: ModelGraph
    device: str
    threshold: float | None

    def answers(self, photo: Photo, spread: Spread) -> list[Answer] | PhotoError:
        if photo.box is None and not photo.empty:
            with _large_picture if pixel_count(photo) > LARGE else nullcontext():
                return forgiving(partial(self._find_and_name, spread=spread), photo)
        return forgiving(self._name_given_box, photo)

    def _name_given_box(self, photo: Photo) -> list[Answer]:
        if settled := self.predictor.settled(photo):
            return [settled]
        encoded, judged = self.graph.judge(photo, self.device)
        return [self.predictor.as_answer(photo, encoded.frame, judged)]

    def _find_and_name(self, photo: Photo, spread: Spread) -> list[Answer]:
        frame, picture, whole = open_in_full(photo)
        found = self.finder.find(picture, threshold=self.threshold, spread=spread)
        del picture
        if not len(found):
            return [Answer(photo, "empty", frame.note, digest=frame.digest, facts=frame.facts)]
        boxes = whole_pixels(found.boxes, whole.size)
        order = sorted(range(len(boxes)), key=lambda row: (boxes[row][1], boxes[row][0]))
        named = spread(partial(self._name, frame, whole), [with_box(photo, boxes[row]) for row in order])
        return [replace(answer, found=float(found.confidences[row])) for row, answer in zip(order, named, strict=True)]

    def _name(self, frame: Frame, whole: Whole, photo: Photo) -> Answer:
        """The same answer as for that box given in a table."""
        picture = cut(whole, photo, self.predictor.recipe.describers[0].detail)
        frame = replace(frame, box=picture.box, signature=Signature.of(picture))
        return self.predictor.as_answer(photo, frame, self.graph.judge_picture(picture.image, self.device))
