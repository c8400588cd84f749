"""Which of a project's objects a photo is."""

from collections.abc import Sequence
from contextlib import suppress

from fieldmark.core.errors import PhotoError
from fieldmark.photos.photo import Photo
from fieldmark.record.file_index import FileIndex
from fieldmark.record.matching import nearest_boxes
from fieldmark.record.reading import read_file
from fieldmark.record.settling import recognise


def objects_at(index: FileIndex, path: str, photos: Sequence[Photo]) -> list[int | None]:
    """For photos of one path; None where the file cannot be read or the box is not known."""
    with index.project.lock:
        file = index.current(path)
        entries = file.entries if file and not file.problem else []
        by_box = {box: entry.object for entry in entries for box in (entry.box or entry.photo.box, entry.photo.box)}
    numbers = [by_box.get(photo.box) for photo in photos]
    unknown = [photo for photo, number in zip(photos, numbers, strict=True) if not number]
    near = iter(_objects_near(index, path, unknown) if unknown else [])
    return [number or next(near) for number in numbers]


def _objects_near(index: FileIndex, path: str, photos: Sequence[Photo]) -> list[int | None]:
    """For a file that the project does not list, or boxes that are given in other numbers."""
    numbers: list[int | None] = [None] * len(photos)
    reading = read_file(path)
    if isinstance(reading, str):
        return numbers
    boxes = {}
    for place, photo in enumerate(photos):
        with suppress(PhotoError):
            boxes[place] = reading.facts.box_of(photo)
    with index.project.lock:
        views = recognise(index.pictures, reading)
        objects = {number: box for view in views for number, box in index.pictures.objects(view).items()}
    places, known = list(boxes), list(objects)
    for i, j in nearest_boxes(list(boxes.values()), list(objects.values())).items():
        numbers[places[i]] = known[j]
    return numbers
