"""A file of answers as a view: what a fresh run gives, plus what people wrote in the old file.

An old row whose picture, box and model still hold saves answering again, which is also how a killed run resumes.
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from fieldmark.formats.tables.answer_file import AnswerFile, notes_in
from fieldmark.formats.tables.answer_lines import Line, lowered
from fieldmark.model.answer import Answer
from fieldmark.output.joining import Joiner, Slot
from fieldmark.output.last_run import LastRun
from fieldmark.output.old_rows import OldFile, old_files
from fieldmark.output.row_edits import RowEdits, checked, with_missing_note, without_guess
from fieldmark.photos.bursts import find_bursts
from fieldmark.photos.photo import Photo
from fieldmark.photos.picture_hash import PictureHash
from fieldmark.recognizer import Recognizer
from fieldmark.record.rows import Row, as_row, box_in, columns, with_bursts


@dataclass(slots=True, eq=False)
class Job:
    """A photo of this run, with the rows that stand for it."""

    photo: Photo
    name: str
    slots: list[Slot]
    """Its own; or one for each object found in it; or none, where a person has named something in an empty frame."""
    extras: list[Slot] = field(default_factory=list)
    """Its file's rows that a person wrote in, and whose objects are no longer there."""
    waiting: list[OldFile] | None = None
    """Its old rows, while its objects have yet to be found."""


class View:
    def __init__(
        self, path: Path, photos: Sequence[Photo], sources: Sequence[Path], model: Recognizer, top: int,
        *, overwrite: bool = False,
    ) -> None:  # fmt: skip
        self._finds, self._sources = model.finds_, sources
        wanted, runner = columns(top, photos, finds=model.finds_), replace(model.runner, cluster=None)
        self.file, self.run = AnswerFile(path, wanted, overwrite=overwrite), LastRun(path, sources, runner)
        self._edits = RowEdits(self.file, self.run, wanted)
        self._joiner = Joiner(self._edits, self.run, model.fingerprint_, top)
        self._others = self._joiner.others
        self._jobs = [Job(photo, name, [Slot(photo, name)]) for photo in photos for name in [photo.name]]
        self._jobs_of: dict[str, list[Job]] = defaultdict(list)
        for job in self._jobs:
            self._jobs_of[job.name].append(job)
        self.run.look_at(self._jobs_of)
        self.run.identify(job.name for job in self._jobs if job.photo.empty or job.photo.problem)
        if (last := self.file.unended()) and self._was_cut(last):
            self.file.cut_off(last)
        self._old_lines = list(self.file.form.lines)
        rows = [line for line in self._old_lines if _is_row(line)]
        self._edits.arrange(rows)
        self._carry_over(old_files(rows, path, self.run, runner))

    def _was_cut(self, last: Line) -> bool:
        """Whether a last line with no ending stops short of a whole row."""
        row = last.row
        if row is None or checked(row):
            return row is None
        name, cell = list(row.items())[-1]
        if last.short or name == "file_hash":
            hashed = PictureHash.parse(cell)
            return last.short or not (hashed and hashed.outline)
        wholes = [lowered(job.photo.details).get(name) for job in self._jobs_of.get(row["path"], ())]
        return cell not in wholes and any(whole and whole.startswith(cell) for whole in wholes)

    def _carry_over(self, olds: list[OldFile]) -> None:
        held = defaultdict(list)
        for old in olds:
            if old.holder:
                held[old.holder].append(old)
        cut_short = self._old_lines[-1] if self.file.tail and self._old_lines else None
        for name, jobs in self._jobs_of.items():
            own = held.get(name, [])
            if self._is_searched(jobs):
                self._resume_search(jobs[0], own, whole=not any(cut_short in old.lines for old in own))
            elif own:
                jobs[-1].extras = self._joiner.join([job.slots[0] for job in jobs], own)
                if _has_checked(jobs[-1].extras):
                    self._silence(jobs)
        here = {facts.hash.pixels for facts in self.run.facts.values() if facts.hash}
        moved_folders = {os.path.dirname(old.path) for old in olds if old.holder and old.has_left}  # noqa: PTH120
        for old in olds:
            if not old.holder:
                self._keep_or_drop(old, here, moved_folders)
                unreadable = old.at_path and not self.run.facts[old.at_path].hash
                if old.at_path and unreadable and any(checked(line.row) for line in old.lines):
                    self._silence(self._jobs_of[old.at_path])

    def _silence(self, jobs: list[Job]) -> None:
        """A frame in which a person has named something is neither empty nor an error."""
        for job in jobs:
            says_nothing = (job.photo.empty and not job.photo.others) or not self.run.facts[job.name].hash
            if says_nothing:
                self._without_unmarked(job)

    def _without_unmarked(self, job: Job) -> None:
        job.slots, job.waiting = [slot for slot in job.slots if slot.line and self._edits.is_marked(slot.line)], None

    def _is_searched(self, jobs: list[Job]) -> bool:
        photo = jobs[0].photo
        return self._finds and len(jobs) == 1 and photo.box is None and not (photo.empty or photo.problem)

    def _resume_search(self, job: Job, olds: list[OldFile], *, whole: bool) -> None:
        boxes = self._joiner.found_before(job.name, olds) if whole else None
        if boxes is None:
            job.slots = [Slot(job.photo, job.name, line) for old in olds for line in old.lines]
            job.waiting = olds
            return
        self._place_objects(job, [replace(job.photo, box=box) for box in boxes] or [job.photo], olds)
        for slot in job.slots:
            if not slot.answered:
                self._joiner.keep_as_it_is(slot)
        self._order_objects(job)

    def _place_objects(self, job: Job, photos: list[Photo], olds: list[OldFile]) -> None:
        job.slots, job.waiting = [Slot(photo, job.name) for photo in photos], None
        job.extras = self._joiner.join(job.slots, olds, found=True)

    def _order_objects(self, job: Job) -> None:
        """In reading order, as a fresh run has them, with those that a person has added."""
        if job.slots[0].row.get("status") == "empty" and _has_checked(job.extras):
            self._without_unmarked(job)
        job.slots, job.extras = sorted(job.slots + job.extras, key=lambda slot: _reading_order(slot.row)), []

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

    def unanswered(self) -> list[Job]:
        return [job for job in self._jobs if job.waiting is not None or not all(slot.answered for slot in job.slots)]

    def __len__(self) -> int:
        return len(self._jobs)

    def put(self, job: Job, answers: list[Answer]) -> None:
        self.run.note(job.name, answers[0])
        olds = job.waiting
        if olds is not None:
            self._place_objects(job, [answer.photo for answer in answers], olds)
        for slot, answer in zip(job.slots, answers, strict=True):
            if not slot.answered:
                self._fill(slot, answer)
        if olds is not None:
            self._order_objects(job)
        if self.file.due:
            self.save()

    def _fill(self, slot: Slot, answer: Answer) -> None:
        """The burst's columns wait for the end of the run."""
        row = lowered(as_row(answer, self._joiner.model, self._joiner.top, finds=self._finds))
        row |= self._joiner.given(slot) | {"burst": None, "burst_label": None}
        hashed = self.run.facts[slot.name].hash
        if hashed and not row["file_hash"]:  # a fresh run does not decode an empty frame, and so has no outline
            row["file_hash"] = hashed.digest
        if slot.line:
            merged = self._joiner.merged(slot)
            row |= {name: merged.get(name) for name in ("taken", "burst", "burst_label")}
            row |= notes_in(merged, finds=self._finds)
            self._edits.set(slot.line, row if slot.moved else row | {"path": merged["path"]})
        else:
            slot.line = Line(self.file.form.text(row), row)
        slot.answered = True

    def _slots(self) -> Iterator[Slot]:
        """Those that have a row."""
        return (slot for job in self._jobs for slot in job.slots + job.extras if slot.line)

    def finish(self, gap: float) -> None:
        slots = list(self._slots())
        bursts = find_bursts([slot.photo for slot in slots], [self.run.facts[slot.name].shot for slot in slots], gap)
        for slot, (row,) in zip(slots, with_bursts(([dict(slot.row)] for slot in slots), bursts), strict=True):
            assert slot.line
            self._edits.set(slot.line, row)
        self.save(final=True)
        self.remember()

    def remember(self) -> None:
        for slot in self._slots():
            if slot.answered:
                self.run.wrote(slot.row, self._joiner.given(slot))
            else:
                self.run.kept(slot.row)
        for line in self._others:
            self.run.kept(line.row or {})
        self.run.save()

    def rows(self) -> Iterator[tuple[Photo, Row]]:
        return ((slot.photo, slot.row) for slot in self._slots())

    def other_rows(self) -> list[Row]:
        return [line.row for line in self._old_lines if line.row and line in self._others]

    def save(self, *, final: bool = False) -> None:
        self.file.save(self._texts(), final=final)

    def _texts(self) -> Iterator[str]:
        """This run's rows stand together in a fresh run's order, where the first of them stood. A line that is no row
        stays below its row."""
        own = [slot.line for slot in self._slots()]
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


def _has_checked(slots: list[Slot]) -> bool:
    return any(checked(slot.row) for slot in slots)


def _reading_order(row: Row) -> tuple[int, int]:
    box = box_in(row)
    return (box[1], box[0]) if box else (-1, -1)
