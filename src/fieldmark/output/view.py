"""A file of answers as a view: what a fresh run gives, plus what people wrote in the old file.

An old row whose picture, box and model still hold saves answering again, which is also how a killed run resumes.
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from fieldmark.core.errors import PhotoError
from fieldmark.formats.tables.answer_file import AnswerFile, notes_in
from fieldmark.formats.tables.answer_lines import Line, as_text, lowered
from fieldmark.model.answer import Answer
from fieldmark.output.last_run import LastRun
from fieldmark.output.old_rows import OldFile, old_files
from fieldmark.output.row_edits import RowEdits, checked, given_cells, with_missing_note, without_guess
from fieldmark.photos.bursts import find_bursts
from fieldmark.photos.facts import FileFacts
from fieldmark.photos.names import printable
from fieldmark.photos.photo import Box, Photo
from fieldmark.photos.picture_hash import PictureHash
from fieldmark.photos.turns import turned_box
from fieldmark.record.columns import BOX
from fieldmark.record.matching import NEARLY_ALL, same_objects
from fieldmark.record.rows import Row, as_row, box_in, columns, with_bursts
from fieldmark.run.runner import Runner

GUESSED = ("ok", "unsure", "unknown")
"""Rows with any other status are always made again, which costs next to nothing."""


@dataclass(slots=True, eq=False)
class Slot:
    """A row of this run."""

    photo: Photo
    name: str
    line: Line | None = None
    """Its old line, until it is `answered`."""
    answered: bool = False
    moved: bool = False
    """Its old row had another path."""


class View:
    def __init__(
        self, path: Path, photos: Sequence[Photo], sources: Sequence[Path], model: str, top: int, runner: Runner,
        *, overwrite: bool = False,
    ) -> None:  # fmt: skip
        self.model, self.top, self._sources = model, top, sources
        wanted = columns(top, photos)
        self.file, self.run = AnswerFile(path, wanted, overwrite=overwrite), LastRun(path, sources, runner)
        self._edits = RowEdits(self.file, self.run, wanted)
        self._slots: dict[str, list[Slot]] = defaultdict(list)
        self._order = [Slot(photo, photo.name) for photo in photos]
        for slot in self._order:
            self._slots[slot.name].append(slot)
        self.run.look_at(self._slots)
        self.run.identify(slot.name for slot in self._order if slot.photo.empty or slot.photo.problem)
        if (last := self.file.unended()) and self._was_cut(last):
            self.file.cut_off(last)
        self._old_lines = list(self.file.form.lines)
        self._others: set[Line] = set()
        """The old rows that stay although they are not of this run."""
        rows = [line for line in self._old_lines if _is_row(line)]
        self._edits.arrange(rows)
        self._carry_over(old_files(rows, path, self.run, replace(runner, cluster=None)))

    def _was_cut(self, last: Line) -> bool:
        """Whether a last line with no ending stops short of a whole row."""
        row = last.row
        if row is None or checked(row):
            return row is None
        name, cell = list(row.items())[-1]
        if last.short or name == "file_hash":
            hashed = PictureHash.parse(cell)
            return last.short or not (hashed and hashed.outline)
        wholes = [lowered(slot.photo.details).get(name) for slot in self._slots.get(row["path"], ())]
        return cell not in wholes and any(whole and whole.startswith(cell) for whole in wholes)

    def _carry_over(self, olds: list[OldFile]) -> None:
        held = defaultdict(list)
        for old in olds:
            if old.holder:
                held[old.holder].append(old)
        added = {name: self._join(name, own) for name, own in held.items()}
        here = {facts.hash.pixels for facts in self.run.facts.values() if facts.hash}
        moved_folders = {os.path.dirname(old.path) for old in olds if old.holder and old.has_left}  # noqa: PTH120
        for old in olds:
            if not old.holder:
                self._keep_or_drop(old, here, moved_folders)
        # A frame in which a person has named something is neither empty nor an error.
        named = {name for name, extras in added.items() if any(checked(each.line.row) for each in extras if each.line)}
        named |= {
            old.at_path
            for old in olds
            if old.at_path and not self.run.facts[old.at_path].hash and not old.holder
            if any(checked(line.row) for line in old.lines)
        }
        order = []
        for slot in self._order:
            says_nothing = (slot.photo.empty and not slot.photo.others) or not self.run.facts[slot.name].hash
            if not (slot.name in named and says_nothing and not (slot.line and self._edits.is_marked(slot.line))):
                order.append(slot)
            if slot is self._slots[slot.name][-1]:
                order += added.get(slot.name, [])
        self._order = order

    def _join(self, name: str, olds: list[OldFile]) -> list[Slot]:
        """Give each of a file's photos its old row. Returns a slot for each row that a person wrote in, and whose
        object is no longer listed."""
        slots, facts = self._slots[name], self.run.facts[name]
        boxes, extras = [_box(slot.photo, facts) for slot in slots], list[Slot]()
        for old in sorted(olds, key=lambda old: old.has_left):
            old_boxes = [_turned(box_in(line.row or {}), old.turn, facts) for line in old.lines]
            places = self._places(boxes, old.lines, old_boxes)
            for i, line in enumerate(old.lines):
                if i in places:
                    self._offer(slots[places[i]], line, old, boxes[places[i]])
                elif self._edits.is_marked(line):
                    photo = replace(slots[0].photo, box=old_boxes[i], relative=False, empty=False, problem=None)
                    extras.append(Slot(photo, name, line, True, old.has_left))
                    row = self._placed(extras[-1], old_boxes[i])
                    self._edits.set(line, row if checked(row) else without_guess(row))
                else:
                    self._edits.drop(line)
        return extras

    def _places(self, boxes: list[Box | None], lines: list[Line], old_boxes: list[Box | None]) -> dict[int, int]:
        """For each old line that has one, the place of its box. A row that a person wrote in is also offered to a box
        that another row has, if they nearly coincide: release 0.3.0 gave a box that had shifted a second row."""
        places = {j: i for i, j in same_objects(boxes, old_boxes).items()}
        left = [j for j, line in enumerate(lines) if j not in places and self._edits.is_marked(line)]
        if left:
            places |= {left[j]: i for i, j in same_objects(boxes, [old_boxes[j] for j in left], NEARLY_ALL).items()}
        return places

    def _offer(self, slot: Slot, line: Line, old: OldFile, box: Box | None) -> None:
        """Of two rows for one object, the one that a person wrote in has the slot. The other's cells stay too."""
        loser = slot.line
        if loser and self._edits.weight(loser) >= self._edits.weight(line):
            loser = line
        else:
            slot.line, slot.moved = line, old.has_left
            slot.answered = checked(line.row) or self._still_holds(slot, old, box)
            if slot.answered:
                self._edits.set(line, self._placed(slot, box))
        if loser and self._edits.is_marked(loser):
            self._others.add(loser)
            self._edits.set(loser, loser.row if loser.row and checked(loser.row) else without_guess(loser.row or {}))
        elif loser:
            self._edits.drop(loser)

    def _still_holds(self, slot: Slot, old: OldFile, box: Box | None) -> bool:
        row, photo = slot.line.row if slot.line and slot.line.row else {}, slot.photo
        recorded, now = PictureHash.parse(row.get("file_hash")), self.run.facts[slot.name].hash
        message = as_text(row.get("message"))
        return bool(
            row["model"] == self.model
            and row.get("status") in GUESSED
            and not (photo.empty or photo.problem)
            and recorded
            and now
            and recorded.outline
            and recorded.digest == now.digest
            and box_in(row) == box
            and (box or photo.box is None)
            and (self.top == 1 or row.get(f"label_{self.top}"))
            and (message.endswith(photo.company) if photo.others else "the detector found" not in message)
        )

    def _placed(self, slot: Slot, box: Box | None) -> Row:
        """A slot's old row with its file's path and hash, its box and its source's cells as they are now."""
        assert slot.line and slot.line.row
        row = with_missing_note(self._merged(slot), missing=False)
        recorded, now = PictureHash.parse(row.get("file_hash")), self.run.facts[slot.name].hash
        if now and not (recorded and recorded.digest == now.digest and recorded.outline):
            self.run.identify([slot.name], outlined=True)
            row["file_hash"] = str(self.run.facts[slot.name].hash)
        if box and box != box_in(row):
            row |= zip(BOX, box, strict=True)
        return row | {"path": printable(slot.name)} if slot.moved else row

    def _merged(self, slot: Slot) -> Row:
        assert slot.line
        return self._edits.with_given(slot.line, self._given(slot))

    def _given(self, slot: Slot) -> Row:
        return given_cells(slot.photo, self.run.facts[slot.name].shot)

    def _keep_or_drop(self, old: OldFile, here: set[str], moved_folders: set[str]) -> None:
        """A picture that this run lacks keeps its rows if they came from another source, whose card may be away."""
        folder = os.path.dirname(old.path)  # noqa: PTH120
        deleted = old.has_left and (
            bool(old.at_path)
            or folder in moved_folders
            or os.path.isdir(folder or ".")  # noqa: PTH112
            or any(Path(folder).absolute().is_relative_to(source.absolute()) for source in self._sources)
        )
        for line in old.lines:
            assert line.row
            if checked(line.row):
                missing = old.has_left and not (old.hash and old.hash.pixels in here)
                self._edits.set(line, with_missing_note(line.row, missing=missing))
            elif not (deleted or self.run.had_these_sources(line.row)):
                self._edits.set(line, line.row)
            elif self._edits.is_marked(line):
                self._edits.set(line, without_guess(line.row))
            else:
                self._edits.drop(line)
                continue
            self._others.add(line)

    def unanswered(self) -> list[Slot]:
        return [slot for slot in self._order if not slot.answered]

    def __len__(self) -> int:
        return len(self._order)

    def put(self, slot: Slot, answer: Answer) -> None:
        """The burst's columns wait for the end of the run."""
        self.run.note(slot.name, answer)
        row = lowered(as_row(answer, self.model, self.top)) | self._given(slot) | {"burst": None, "burst_label": None}
        hashed = self.run.facts[slot.name].hash
        if hashed and not row["file_hash"]:  # a fresh run does not decode an empty frame, and so has no outline
            row["file_hash"] = hashed.digest
        if slot.line and slot.line.row:
            merged = self._merged(slot)
            row |= {name: merged.get(name) for name in ("taken", "burst", "burst_label")} | notes_in(merged)
            self._edits.set(slot.line, row if slot.moved else row | {"path": merged["path"]})
        else:
            slot.line = Line(self.file.form.text(row), row)
        slot.answered = True
        if self.file.due:
            self.save()

    def finish(self, gap: float) -> None:
        photos = [slot.photo for slot in self._order]
        bursts = find_bursts(photos, [self.run.facts[slot.name].shot for slot in self._order], gap)
        rows = with_bursts((dict(row) for _, row in self.rows()), bursts)
        for slot, row in zip(self._order, rows, strict=True):
            assert slot.line
            self._edits.set(slot.line, row)
        self.save(final=True)
        self.remember()

    def remember(self) -> None:
        for slot in self._order:
            if slot.line and slot.line.row and slot.answered:
                self.run.wrote(slot.line.row, self._given(slot))
            elif slot.line and slot.line.row:
                self.run.kept(slot.line.row)
        for line in self._others:
            self.run.kept(line.row or {})
        self.run.save()

    def rows(self) -> Iterator[tuple[Photo, Row]]:
        return ((slot.photo, slot.line.row) for slot in self._order if slot.line and slot.line.row)

    def other_rows(self) -> list[Row]:
        return [line.row for line in self._old_lines if line.row and line in self._others]

    def save(self, *, final: bool = False) -> None:
        self.file.save(self._texts(), final=final)

    def _texts(self) -> Iterator[str]:
        """This run's rows stand together in a fresh run's order, where the first of them stood. A line that is no row
        stays below its row."""
        own = [slot.line for slot in self._order if slot.line]
        staying, below = {*own, *self._others}, defaultdict[Line | None, list[str]](list)
        before, after = list[Line | None]([None]), list[Line | None]()
        above, side = None, before
        for line in self._old_lines:
            if not _is_row(line) and line not in staying:
                below[above].append(line.text)
            elif line in self._others:
                side.append(above := line)
            else:
                above, side = line if line in staying else above, after
        for each in (*before, *own, *after):
            yield each.text if each else ""
            yield from below.get(each, ())


def _is_row(line: Line) -> bool:
    """A line that no model made and nobody checked is a person's remark."""
    return bool(line.row and (line.row["model"] or checked(line.row)))


def _box(photo: Photo, facts: FileFacts) -> Box | None:
    with suppress(PhotoError):
        return facts.box_of(photo)
    return None


def _turned(box: Box | None, turn: int, facts: FileFacts) -> Box | None:
    return turned_box(box, turn, facts.size) if box and facts.size and turn != 1 else box
