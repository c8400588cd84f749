"""A file of a project, and the entries that say which objects are in its picture."""

import json
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from fieldmark.photos.bursts import Shot
from fieldmark.photos.facts import FileFacts
from fieldmark.photos.photo import Box, Photo

MISSING = "its file is missing; it may be away on a card or drive"
_DEFAULTS = {each.name: each.default for each in fields(Photo) if each.name not in ("source", "box", "label")}


def stated_facts(photo: Photo) -> dict[str, Any]:
    """What a `Photo` says beside its source, box and label."""
    return {name: value for name, default in _DEFAULTS.items() if (value := getattr(photo, name)) != default}


@dataclass(slots=True, eq=False)
class File:
    """A place where a picture was seen. One path has a `File` for each picture that it has held."""

    number: int
    path: str
    stamp: str
    """The file's when it was last read or listed; empty once its path holds another picture."""
    picture: int | None = None
    """None until it has been read."""
    turn: int = 1
    """From the picture's own view to this file's."""
    facts: FileFacts | None = None
    ending: str = ""
    """Stands for its picture until it has been read."""
    complete: bool = False
    """The entries that wait for it to be read are all the objects in it."""
    entries: list[Entry] = field(default_factory=list)
    present: bool = False
    changed: bool = False
    """It is there and must be read, since what is known of it may not hold."""
    problem: str | None = None
    problem_at: str = ""
    """Why it could not be read, and its stamp then. It is tried again once it changes or the project is opened."""

    @property
    def shot(self) -> Shot:
        return self.known_facts.shot

    @property
    def known_facts(self) -> FileFacts:
        return self.facts or FileFacts()

    def as_row(self) -> tuple:
        """For the columns id, path, stamp, picture, turn, facts and entries."""
        facts = {"read": self.facts.as_json()} if self.facts else {"ending": self.ending, "complete": self.complete}
        entries = [
            [
                each.object,
                each.box,
                each.photo.box and [*map(float, each.photo.box)],
                stated_facts(each.photo),
                each.place,
            ]
            for each in self.entries
        ]
        texts = json.dumps(facts), json.dumps(entries, default=str)
        return self.number, json.dumps(self.path), self.stamp, self.picture, self.turn, *texts

    @classmethod
    def from_row(cls, row: tuple) -> Self:
        number, path, stamp, picture, turn, facts, entries = row
        facts = json.loads(facts)
        read = FileFacts.from_json(facts["read"]) if "read" in facts else None
        file = cls(number, json.loads(path), stamp, picture, turn, read, facts.get("ending", ""))
        file.complete = facts.get("complete", False)
        for number, box, given, stated, place in json.loads(entries):
            rest: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in stated.items()}
            file.entries.append(
                Entry(file, Photo(file.path, given and tuple(given), **rest), number, box and tuple(box), place)
            )
        return file

    def move_to(self, path: str) -> None:
        self.path = path
        self.entries = [replace(each, photo=replace(each.photo, source=path)) for each in self.entries]


@dataclass(slots=True, eq=False)
class Entry:
    """An object in a file, as its source listed it. A frame in which a detector found nothing has one too."""

    file: File
    photo: Photo
    object: int | None = None
    """Its lasting number; None until the file has been read, and where there is no object."""
    box: Box | None = None
    """In the file's upright pixels."""
    place: int = 0
    """Where it stands among all entries, if not with its file: format 1 listed boxes in the order added."""
    failure: str | None = None
    """Why it could not be described this time."""

    @property
    def problem(self) -> str | None:
        """Why its pixels cannot be had."""
        return self.photo.problem or (self.file.problem or self.failure if self.file.present else MISSING)

    @property
    def usable(self) -> bool:
        return not (self.problem or self.photo.empty)

    @property
    def readable_photo(self) -> Photo:
        """Its photo, which refuses to be read while its path may hold another picture."""
        return self.photo if self.file.present else replace(self.photo, problem=MISSING)
