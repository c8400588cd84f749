"""What a run says of each file, for the sorter, the keywords and the drawings, which act on whole files."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Self

from fieldmark.model.answer import Answer
from fieldmark.photos.photo import Box, Photo
from fieldmark.photos.picture_hash import PictureHash
from fieldmark.record.checked_objects import CheckedObject, CheckedObjects
from fieldmark.record.pooling import Naming
from fieldmark.record.rows import GONE, Row, as_row, box_in, facts_of
from fieldmark.record.types import MISSING


@dataclass(slots=True)
class NamedFile:
    name: str
    picture: PictureHash | None
    """None if it cannot be read."""
    others: tuple[str, ...] = ()
    """What else a detector found in it."""
    namings: list[Naming] = field(default_factory=list)
    boxes: list[Box | None] = field(default_factory=list)


class NamedFiles:
    """Gathers rows, since a file's boxes are answered one by one. A checked row holds for every copy of its picture."""

    def __init__(self) -> None:
        self._files: dict[str, NamedFile] = {}
        self.checked = CheckedObjects()

    @classmethod
    def of(cls, answers: Iterable[Answer]) -> Self:
        files = cls()
        for answer in answers:
            files.note(answer.photo, as_row(answer))
        return files

    def note(self, photo: Photo, row: Row) -> None:
        naming = Naming.of(row)
        if not photo.path or photo.problem == MISSING or naming.status == GONE:
            return
        if photo.name not in self._files:
            picture = PictureHash.parse(row.get("file_hash"))
            if not picture and naming.status != "error":
                facts = facts_of(photo)
                picture = facts.hash if facts else None
            self._files[photo.name] = NamedFile(photo.name, picture, photo.others)
        file = self._files[photo.name]
        file.namings.append(naming)
        file.boxes.append(box_in(row))
        if naming.status == "checked":
            self.checked.add(file.name, file.picture, CheckedObject(str(naming.label), file.boxes[-1], file.picture))

    def note_elsewhere(self, row: Row) -> None:
        """A row of a file that is not in this run."""
        naming, picture = Naming.of(row), PictureHash.parse(row.get("file_hash"))
        if naming.status == "checked" and picture:
            self.checked.add(naming.frame, picture, CheckedObject(str(naming.label), box_in(row), picture))

    def __iter__(self) -> Iterator[NamedFile]:
        """Those that are there and have more to say than an error."""
        for file in self._files.values():
            matched, unmatched = self.checked.match(file.name, file.picture, file.boxes)
            namings = [_checked(matched[i]) if i in matched else naming for i, naming in enumerate(file.namings)]
            namings += map(_checked, unmatched)
            # A frame in which a person has named something is not empty.
            passed_over = ("error", "empty") if matched or unmatched else ("error",)
            boxes = [*file.boxes, *(each.box for each in unmatched)]
            kept = [i for i, naming in enumerate(namings) if naming.status not in passed_over]
            if kept and os.path.isfile(file.name):  # noqa: PTH113, Path.is_file raises on over-long names
                yield NamedFile(
                    file.name, file.picture, file.others, [namings[i] for i in kept], [boxes[i] for i in kept]
                )


def _checked(checked: CheckedObject) -> Naming:
    return Naming(checked.label, 1.0, "checked")
