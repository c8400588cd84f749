"""Putting the checked rows of a table of answers in place of a model's guesses."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fieldmark.core.wording import counted, some
from fieldmark.formats.detections.batch_json import detector_file
from fieldmark.formats.tables.answer_lines import Line
from fieldmark.formats.tables.columns import is_answers
from fieldmark.formats.tables.files import open_table
from fieldmark.formats.tables.reading import lists_answers
from fieldmark.model.answer import Answer
from fieldmark.output.last_run import LastRun
from fieldmark.output.old_rows import old_files
from fieldmark.photos.names import class_name
from fieldmark.photos.photo import Photo
from fieldmark.record.checked import is_checked
from fieldmark.record.checked_objects import CheckedObject, CheckedObjects
from fieldmark.record.rows import box_in
from fieldmark.run.runner import Runner

log = logging.getLogger(__name__)


def photo_sources(sources: list[Path], output: Path | None) -> list[Path]:
    """Where a detector's file is written anew, a table of answers gives only corrections, and no boxes of its own."""
    others = [source for source in sources if not lists_answers(source)]
    is_json = output is not None and output.suffix.lower() == ".json"
    return others if is_json and others != sources and detector_file(others) else sources


def _checked_lines(file: Path) -> Iterator[Line]:
    table = open_table(file, is_answers, "")
    for number, cells in table.rows:
        row = dict(zip(map(str.lower, table.header), cells, strict=True))
        if is_checked(row.get("checked"), f"{file}, row {number}") and row.get("label") and row.get("path"):
            yield Line("", row)


class Corrections:
    """The checked rows of tables of answers. They go into `labels`, under the pictures that they were checked on."""

    def __init__(self, tables: Sequence[Path], photos: Sequence[Photo], labels: CheckedObjects, runner: Runner) -> None:
        self._tables, self._labels, self._run = tables, labels, LastRun(None, [], runner)
        self._boxes = Counter(photo.name for photo in photos)
        self._paths: list[tuple[CheckedObject, str]] = []
        lines = {table: list(_checked_lines(table)) for table in tables}
        if not any(lines.values()):
            return
        self._run.look_at(self._boxes)
        self._run.identify(photo.name for photo in photos if photo.empty or photo.problem)
        for table, own in lines.items():
            for old in old_files(own, table, self._run, replace(runner, cluster=None)):
                picture = self._run.facts[old.holder].hash if old.holder else old.hash
                for row in (line.row for line in old.lines if line.row):
                    checked = CheckedObject(class_name(row["label"]), box_in(row), old.hash or picture)
                    self._paths.append((checked, old.path))
                    if old.holder or picture:
                        labels.add(old.holder or old.path, picture, checked)

    def applied_to(self, answers: Iterable[Answer]) -> Iterator[Answer]:
        """With a person's label on each object that has a checked row. A file's answers come out together."""
        waiting, used = defaultdict(list), set[CheckedObject]()
        for answer in answers:
            name = answer.photo.name
            if not self._paths:
                yield answer
                continue
            waiting[name].append(answer)
            if len(waiting[name]) < self._boxes[name]:
                continue
            own = waiting.pop(name)
            picture = next((each.facts.hash for each in own if each.facts), self._run.facts[name].hash)
            matched, _ = self._labels.match(name, picture, [each.box for each in own])
            used.update(matched.values())
            yield from (_with_label(each, matched[i].label) if i in matched else each for i, each in enumerate(own))
        unused = [path for checked, path in self._paths if checked not in used]
        if self._tables:
            log.warning(f"The output holds {counted(len(self._paths) - len(unused), 'checked row')}.")
        if unused:
            files = sorted(set(unused))
            log.warning(f"Checked rows of {some(files)} were left out, since this run has no such photo or box.")


def _with_label(answer: Answer, label: str) -> Answer:
    return replace(answer, status="checked", classes=np.array([label]), probabilities=np.ones(1))
