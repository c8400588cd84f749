"""What the last run into a file of answers saw. It lies in the cache, and only spares work and doubt."""

import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from fieldmark.core.errors import PhotoError
from fieldmark.formats.tables.answer_lines import cell_text
from fieldmark.model.answer import Answer
from fieldmark.photos.bursts import Shot
from fieldmark.photos.decode import header_exif
from fieldmark.photos.facts import FileFacts
from fieldmark.photos.identity import short_key, stamp
from fieldmark.photos.photo import Photo
from fieldmark.record.columns import BOX
from fieldmark.record.rows import Row
from fieldmark.run.runner import Runner
from fieldmark.run.store import Shelf

LAYOUT = 1
"""Of the stored entry. It is part of its key."""


def _shelf() -> Shelf:
    return Shelf("answers", 1e9, folders=1)


def _row_key(row: Row) -> str:
    return "|".join(cell_text(row.get(name)) for name in ("path", *BOX, "file_hash"))


def _from_header(name: str) -> FileFacts:
    return FileFacts(Shot.of(header_exif(Photo(name))))


class LastRun:
    """With no `output`, there was none and this one is not kept."""

    def __init__(self, output: Path | None, sources: Sequence[Path], runner: Runner) -> None:
        self._key, self._runner = output and [LAYOUT, str(output.resolve())], replace(runner, cluster=None)
        self.sources = short_key(sorted(str(source.resolve()) for source in sources)).hex()[:12]
        """Stands for what this run was given."""
        entry = _shelf().get(self._key) if self._key else None
        stored = json.loads(entry["json"].tobytes()) if entry else {"files": {}, "rows": {}}
        self._earlier_files: dict[str, list] = stored["files"]
        self._earlier_rows: dict[str, list] = stored["rows"]
        self._rows: dict[str, list] = {}
        self._stamps: dict[str, str] = {}
        self._learned = False
        self.facts: dict[str, FileFacts] = {}
        """Of this run's files, by their names."""
        self.changed: set[str] = set()
        """The names of those that the last run did not see as they are now."""

    def look_at(self, names: Iterable[str]) -> None:
        """Read the headers of the files that have changed."""
        self._stamps = {name: stamp(name) for name in names}
        for name, stamped in self._stamps.items():
            earlier = self._earlier_files.get(os.path.abspath(name))  # noqa: PTH100, links keep their names
            if earlier and earlier[0] == stamped:
                self.facts[name] = FileFacts.from_json(earlier[1])
        new = [name for name in self._stamps if name not in self.facts]
        self.facts |= zip(new, self._runner.map(_from_header, new, "Reading times"), strict=True)
        self.changed, self._learned = set(new), bool(new)

    def identify(self, names: Iterable[str], *, outlined: bool = False) -> None:
        """Read those whose picture is not known. One that cannot be read stays without a hash."""

        def is_known(name: str) -> bool:
            hashed = self.facts[name].hash
            return bool(hashed and (hashed.outline or not outlined))

        def read(name: str) -> FileFacts:
            with suppress(PhotoError):
                return FileFacts.read(name, outlined=outlined)
            return self.facts[name]

        new = [name for name in dict.fromkeys(names) if self._stamps[name] and not is_known(name)]
        self.facts |= zip(new, self._runner.map(read, new, "Comparing files"), strict=True)
        self._learned |= bool(new)

    def note(self, name: str, answer: Answer) -> None:
        """An answer has read its file, which then need not be read for its hash."""
        if answer.facts and stamp(name) == self._stamps[name]:
            self.facts[name], self._learned = answer.facts._replace(shot=self.facts[name].shot), True

    def given_cells(self, row: Row) -> Row | None:
        """What the row's source said when the row was written, if that is known."""
        earlier = self._earlier_rows.get(_row_key(row))
        return earlier[1] if earlier else None

    def had_these_sources(self, row: Row) -> bool:
        earlier = self._earlier_rows.get(_row_key(row))
        return bool(earlier and earlier[0] == self.sources)

    def wrote(self, row: Row, given: Row) -> None:
        self._rows[_row_key(row)] = [self.sources, given]

    def kept(self, row: Row) -> None:
        """A row that is not of this run."""
        if earlier := self._earlier_rows.get(key := _row_key(row)):
            self._rows.setdefault(key, earlier)

    def save(self) -> None:
        if not self._key or (not self._learned and self._rows == self._earlier_rows):
            return
        files = {os.path.abspath(name): [self._stamps[name], facts.as_json()] for name, facts in self.facts.items()}  # noqa: PTH100
        others = {
            path: each for path, each in self._earlier_files.items() if path not in files and os.path.lexists(path)
        }
        data = json.dumps({"files": others | files, "rows": self._rows}).encode()
        _shelf().put(self._key, {"json": np.frombuffer(data, np.uint8)})
