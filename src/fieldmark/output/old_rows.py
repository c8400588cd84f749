"""Which file of this run each row of an earlier file of answers speaks of, by its picture and not only its path."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from fieldmark.formats.paths import listed_file
from fieldmark.formats.tables.answer_lines import Line, cell_text
from fieldmark.output.last_run import LastRun
from fieldmark.photos.identity import places, short_hash
from fieldmark.photos.names import printable
from fieldmark.photos.picture_hash import PictureHash
from fieldmark.record.reading import BACKUP, Reading, read_file
from fieldmark.run.runner import Runner


@dataclass(slots=True, eq=False)
class OldFile:
    """The rows of one picture at one path."""

    path: str
    """As it can be opened from here."""
    at_path: str | None
    """The name of this run's file at that path."""
    recorded: str
    """The rows' `file_hash`."""
    hash: PictureHash | None
    lines: list[Line] = field(default_factory=list)
    holder: str | None = None
    """The name of this run's file that holds the picture."""
    turn: int = 1
    """How the picture has been turned since."""

    @property
    def has_left(self) -> bool:
        """Whether its path is known not to hold its picture."""
        return self.holder != self.at_path if self.holder else bool(self.at_path) or not os.path.lexists(self.path)


def old_files(lines: Iterable[Line], file: Path, run: LastRun, runner: Runner) -> list[OldFile]:
    olds = _grouped(lines, file, run.facts.keys())
    run.identify(old.at_path for old in olds if old.at_path)
    _translate_byte_hashes(olds, run, runner)
    rewritten = []
    for old in olds:
        now = run.facts[old.at_path].hash if old.at_path else None
        if old.at_path and not old.recorded:  # an error's row, or one whose hash a person has cleared
            old.holder = old.at_path
        elif old.hash and now and old.hash.pixels == now.pixels:
            old.holder, old.turn = old.at_path, old.hash.turn_to(now) or 1
        elif old.hash and now:
            rewritten.append(old)
    _follow_moves([old for old in olds if old.hash and not old.holder and old.has_left], olds, run)
    _follow_turns([old for old in rewritten if not old.holder], olds, run)
    return olds


def _grouped(lines: Iterable[Line], file: Path, names: Collection[str]) -> list[OldFile]:
    place, by_text = places(), {printable(name): name for name in names}
    by_place: dict[str, str] = {}
    olds: dict[tuple[str, str], OldFile] = {}
    for line in lines:
        assert line.row
        path, recorded = line.row["path"], cell_text(line.row.get("file_hash"))
        name = by_text.get(path)
        if name is None:  # it is spelled another way, or from another folder
            by_place = by_place or {place(name): name for name in names}
            path = path if os.path.lexists(path) else str(listed_file(path, file))
            name = by_place.get(place(path))
        hashed = PictureHash.parse(recorded)
        key = name or path, hashed.digest if hashed else recorded
        if key not in olds:
            olds[key] = OldFile(name or path, name, recorded, hashed)
        olds[key].lines.append(line)
    return list(olds.values())


def _translate_byte_hashes(olds: list[OldFile], run: LastRun, runner: Runner) -> None:
    """Release 0.3.0 recorded a hash of the file's bytes."""
    untranslated = [old for old in olds if old.recorded and not old.hash and (old.at_path or old.has_left)]
    if not untranslated:
        return
    settled = {old.at_path for old in olds if old.hash} - run.changed
    sought = {Path(old.path).name for old in untranslated}
    namesakes = (name for name in run.facts if os.path.basename(name) in sought)  # noqa: PTH119, a Path takes longer
    settled -= {name for name in namesakes if os.path.lexists(name + BACKUP)}
    readings = runner.map(read_file, [name for name in run.facts if name not in settled], "Comparing files")
    pictures = {
        short_hash(digest): held
        for reading in readings
        if isinstance(reading, Reading)
        for digest, held in reading.byte_hashes.items()
    }
    for old in untranslated:
        old.hash = pictures.get(old.recorded)


def _follow_moves(movers: list[OldFile], olds: list[OldFile], run: LastRun) -> None:
    """Of several copies, each goes to one that has no rows yet, and by choice to its namesake."""
    if not movers:
        return
    run.identify(run.facts)
    taken = {old.holder for old in olds}
    any_copy, free = dict[str, str](), defaultdict[str, dict[str, str]](dict)
    namesakes: dict[tuple[str, str], str] = {}
    for name, facts in run.facts.items():
        if facts.hash:
            any_copy.setdefault(facts.hash.pixels, name)
            if name not in taken:
                free[facts.hash.pixels][name] = name
                namesakes.setdefault((facts.hash.pixels, Path(name).name), name)
    for old in movers:
        assert old.hash
        copies, namesake = free[old.hash.pixels], namesakes.get((old.hash.pixels, Path(old.path).name))
        choice = namesake if namesake in copies else next(iter(copies), None)
        old.holder = copies.pop(choice) if choice else any_copy.get(old.hash.pixels)
        if old.holder and (now := run.facts[old.holder].hash):
            old.turn = old.hash.turn_to(now) or 1


def _follow_turns(rewritten: list[OldFile], olds: list[OldFile], run: LastRun) -> None:
    """A file with other pixels may hold the same picture, turned by a photo manager."""
    taken = {old.holder for old in olds}
    rewritten = [old for old in rewritten if old.at_path not in taken and old.hash and old.hash.outline]
    run.identify((old.path for old in rewritten), outlined=True)
    for old in rewritten:
        now = run.facts[old.path].hash
        if old.hash and now and (turn := old.hash.turn_to(now)):
            old.holder, old.turn = old.path, turn
