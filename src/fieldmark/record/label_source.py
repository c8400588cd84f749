"""The project or file of answers that a run's checked labels come from.

A sidecar or sorted folder records the source's keys beside a checked label. Only that source can take the label back:
any other run knows nothing of the decision. The keys are hashes, so a shared sidecar gives no path or name away.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from fieldmark.photos.identity import short_key
from fieldmark.record.project_file import ProjectFile
from fieldmark.record.types import Entry


def _key(*facts: object) -> str:
    return "k" + short_key(*facts).hex()[:12]  # the letter keeps spreadsheets from reading a number


@dataclass(frozen=True)
class LabelSource:
    """With no arguments, that of a run which has only guesses."""

    tables: Sequence[Path] = ()
    """Files of answers, by their real paths."""
    is_new: bool = False
    """The table was started by this run, so it knows nothing of what an earlier one of its name held."""
    project: object = None
    """Anything that stands for a project, wherever its file is moved."""
    former: Mapping[str, Collection[str]] = field(default_factory=dict)
    """For a file's name, the labels that this source is known to have given to a picture there."""

    def keys(self, folder: Path) -> set[str]:
        """A table is still known from this folder after the folder has moved, or both have moved together."""
        keys = {_key(self.project)} if self.project else set()
        for table in self.tables:
            keys.add(_key(str(table)))
            with suppress(ValueError):  # it is on another drive
                keys.add(_key(os.path.relpath(table, folder.resolve())))
        return keys

    def has_taken_back(self, recorded: Collection[str], folder: Path) -> bool:
        """Whether a label with these keys was a checked row of this table, which now has none for the picture."""
        return bool(self.tables) and not self.is_new and not self.keys(folder).isdisjoint(recorded)

    def still_vouching(self, recorded: Collection[str], folder: Path) -> set[str]:
        """The recorded keys, or none if they are of a table that has since been started anew."""
        return set() if self.is_new and not self.keys(folder).isdisjoint(recorded) else set(recorded)


def project_source(project: ProjectFile, entries: Iterable[Entry]) -> LabelSource:
    """A project is known by its first decision, which never changes. Its history holds the labels that were undone."""
    first = project.query(
        "SELECT time, author, label FROM decisions JOIN actions ON actions.id = action ORDER BY decisions.id LIMIT 1"
    )
    labels, former = defaultdict[int, set[str]](set), defaultdict[str, set[str]](set)
    history = "SELECT picture, label FROM decisions JOIN objects ON objects.id = object WHERE label IS NOT NULL"
    for picture, label in project.query(history):
        labels[picture].add(label)
    for entry in entries:
        if entry.file.picture and entry.file.picture in labels:
            former[entry.photo.name] |= labels[entry.file.picture]
    return LabelSource(project=first, former=former)
