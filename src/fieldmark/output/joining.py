"""Giving each object of a file the row that it had in the old file of answers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from fieldmark.core.errors import PhotoError
from fieldmark.formats.tables.answer_lines import Line, cell_text
from fieldmark.output.last_run import LastRun
from fieldmark.output.old_rows import OldFile
from fieldmark.output.row_edits import RowEdits, checked, given_cells, with_missing_note, without_guess
from fieldmark.photos.facts import FileFacts
from fieldmark.photos.names import printable
from fieldmark.photos.photo import Box, Photo
from fieldmark.photos.picture_hash import PictureHash
from fieldmark.photos.turns import turned_box
from fieldmark.record.columns import BOX, FOUND
from fieldmark.record.matching import NEARLY_ALL, same_objects
from fieldmark.record.rows import GONE, Row, box_in

GUESSED = ("ok", "unsure", "unknown")
"""Rows with any other status are made again, which costs next to nothing."""


@dataclass(slots=True, eq=False)
class Slot:
    """The place of one row of this run."""

    photo: Photo
    name: str
    line: Line | None = None
    """Its old line, until it is `answered`."""
    answered: bool = False
    moved: bool = False
    """Its old row had another path."""

    @property
    def row(self) -> Row:
        return self.line.row if self.line and self.line.row else {}


@dataclass
class Joiner:
    edits: RowEdits
    run: LastRun
    model: str
    top: int
    others: set[Line] = field(default_factory=set)
    """The old rows that stay although they are not of this run."""

    def join(self, slots: Sequence[Slot], olds: Sequence[OldFile], *, found: bool = False) -> list[Slot]:
        """Give each of one file's slots its old row. Returns a slot for each row that a person wrote in, and whose
        object is no longer there. Where the objects were `found`, a checked row keeps the box that was checked."""
        name = slots[0].name
        facts, extras = self.run.facts[name], list[Slot]()
        boxes = [_box(slot.photo, facts) for slot in slots]
        for old in sorted(olds, key=lambda old: old.has_left):
            old_boxes = [_turned(box_in(line.row or {}), old.turn, facts) for line in old.lines]
            places = self._places(boxes, old.lines, old_boxes)
            for i, line in enumerate(old.lines):
                if i in places:
                    box = old_boxes[i] if found and checked(line.row) else boxes[places[i]]
                    self._offer(slots[places[i]], line, old, box)
                elif self.edits.is_marked(line):
                    photo = replace(slots[0].photo, box=old_boxes[i], relative=False, empty=False, problem=None)
                    extras.append(Slot(photo, name, line, answered=True, moved=old.has_left))
                    row = self._placed(extras[-1], old_boxes[i])
                    self.edits.set(line, row if checked(row) else without_guess(row))
                else:
                    self.edits.drop(line)
        return extras

    def _places(self, boxes: list[Box | None], lines: list[Line], old_boxes: list[Box | None]) -> dict[int, int]:
        """For each old line that has one, the place of its box. A row that a person wrote in is also offered to a box
        that another row has, if they nearly coincide: release 0.3.0 gave a box that had shifted a second row."""
        places = {j: i for i, j in same_objects(boxes, old_boxes).items()}
        left = [j for j, line in enumerate(lines) if j not in places and self.edits.is_marked(line)]
        if left:
            places |= {left[j]: i for i, j in same_objects(boxes, [old_boxes[j] for j in left], NEARLY_ALL).items()}
        return places

    def _offer(self, slot: Slot, line: Line, old: OldFile, box: Box | None) -> None:
        """Of two rows for one object, the one that a person wrote in has the slot. The other's cells stay too."""
        loser = slot.line
        if loser and self.edits.weight(loser) >= self.edits.weight(line):
            loser = line
        else:
            slot.line, slot.moved = line, old.has_left
            slot.answered = checked(line.row) or self._still_holds(slot, box)
            if slot.answered:
                self.edits.set(line, self._placed(slot, box))
        if loser and loser.row and self.edits.is_marked(loser):
            self.others.add(loser)
            self.edits.set(loser, loser.row if checked(loser.row) else without_guess(loser.row))
        elif loser:
            self.edits.drop(loser)

    def _is_current(self, row: Row, name: str) -> bool:
        """Whether this model made the row, of the picture that the file now holds."""
        recorded, now = PictureHash.parse(row.get("file_hash")), self.run.facts[name].hash
        return bool(
            row["model"] == self.model and recorded and now and recorded.outline and recorded.digest == now.digest
        )

    def _has_guesses(self, row: Row) -> bool:
        return row.get("status") in GUESSED and bool(self.top == 1 or row.get(f"label_{self.top}"))

    def _still_holds(self, slot: Slot, box: Box | None) -> bool:
        row, photo = slot.row, slot.photo
        if photo.empty or photo.problem or not (self._is_current(row, slot.name) and self._has_guesses(row)):
            return False
        message = cell_text(row.get("message"))
        same_company = message.endswith(photo.company) if photo.others else "the detector found" not in message
        return same_company and box_in(row) == box and (box is not None or photo.box is None)

    def found_before(self, name: str, olds: Sequence[OldFile]) -> list[Box] | None:
        """The boxes that this model found in a file's picture, if its rows are still there. A photo's rows are saved
        together, so one that lacks was deleted by a person."""
        for old in olds:
            rows = [line.row for line in old.lines if line.row and line.row.get("status") != GONE]
            current = [row for row in rows if self._is_current(row, name)]
            guesses = [row for row in rows if not checked(row)]
            if [row.get("status") for row in current] == ["empty"] and len(guesses) <= 1:
                return []
            reusable = all(cell_text(row.get(FOUND)) and self._has_guesses(row) for row in guesses)
            if reusable and all(self._is_current(row, name) for row in guesses):
                boxes = [box for row in rows if (box := box_in(row))]
                if any(cell_text(row.get(FOUND)) for row in current):
                    return boxes
        return None

    def keep_as_it_is(self, slot: Slot) -> None:
        """For the row of a photo in which this model has already found nothing."""
        assert slot.line
        self.edits.set(slot.line, self._placed(slot, None))
        slot.answered = True

    def _placed(self, slot: Slot, box: Box | None) -> Row:
        """A slot's old row with its file's path and hash, its box and its source's cells as they are now."""
        row = with_missing_note(self.merged(slot), missing=False)
        recorded, now = PictureHash.parse(row.get("file_hash")), self.run.facts[slot.name].hash
        if now and not (recorded and recorded.digest == now.digest and recorded.outline):
            self.run.identify([slot.name], outlined=True)
            row["file_hash"] = str(self.run.facts[slot.name].hash)
        if box and box != box_in(row):
            row |= zip(BOX, box, strict=True)
        return row | {"path": printable(slot.name)} if slot.moved else row

    def merged(self, slot: Slot) -> Row:
        assert slot.line
        return self.edits.with_given(slot.line, self.given(slot))

    def given(self, slot: Slot) -> Row:
        return given_cells(slot.photo, self.run.facts[slot.name].shot)


def _box(photo: Photo, facts: FileFacts) -> Box | None:
    with suppress(PhotoError):
        return facts.box_of(photo)
    return None


def _turned(box: Box | None, turn: int, facts: FileFacts) -> Box | None:
    return turned_box(box, turn, facts.size) if box and facts.size and turn != 1 else box
