"""Rows of answers, held against the files as they are now."""

import logging
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fieldmark.core.errors import PhotoError
from fieldmark.core.wording import counted, some
from fieldmark.formats.paths import listed_file
from fieldmark.formats.tables.answer_lines import cell_text, lowered
from fieldmark.photos.decode import content
from fieldmark.photos.facts import FileFacts
from fieldmark.photos.photo import Photo
from fieldmark.photos.picture_hash import PictureHash, turn_since
from fieldmark.photos.turns import chained, turned_box
from fieldmark.record.columns import BOX
from fieldmark.record.pooling import Naming
from fieldmark.record.rows import GONE, Row, box_in
from fieldmark.run.runner import Runner

log = logging.getLogger(__name__)


class Holder(NamedTuple):
    """A file that holds a row's picture."""

    path: Path
    size: tuple[int, int]
    hash: PictureHash
    turn: int
    """How the picture has been turned since the row was written."""


def present_rows(rows: Iterable[Row], source: Path, runner: Runner, *, merge_copies: bool) -> list[tuple[Holder, Row]]:
    """The rows whose picture is still there, with their boxes as they lie in it now.

    With `merge_copies`, all the rows of a picture go to the first file that holds it, also those of a missing copy.
    """
    answers = [row for row in map(lowered, rows) if _is_answer(row)]
    keys = list(dict.fromkeys(map(_key, answers)))
    holders = dict(zip(keys, runner.map(lambda key: _holder(*key, source), keys, "Comparing files"), strict=True))
    if merge_copies:
        holders = _with_first_copies(holders)
    if missing := list(dict.fromkeys(path for (path, _), holder in holders.items() if not holder)):
        photos = counted(len(missing), "photo")
        log.warning(f"Left out {photos} whose files are missing or now hold another picture: {some(missing, 3)}.")
    present = []
    for row in answers:
        if holder := holders[_key(row)]:
            if box := box_in(row):
                row |= zip(BOX, turned_box(box, holder.turn, holder.size), strict=True)
            present.append((holder, row | {"file_hash": holder.hash.digest}))
    return present


def _is_answer(row: Row) -> bool:
    naming = Naming.of(row)
    return bool(naming.frame and naming.status and naming.status not in (GONE, "error"))


def _key(row: Row) -> tuple[str, str]:
    return str(row["path"]), cell_text(row.get("file_hash"))


def _holder(name: str, recorded: str, source: Path) -> Holder | None:
    """A path starts from the working folder, where `predict` ran, or else from the file of answers."""
    beside = [source.parent / name] if os.path.lexists(name) else []
    for path in [Path(name) if beside else listed_file(name, source), *beside]:
        with suppress(PhotoError):
            data = content(Photo(path)) or b""
            facts = FileFacts.of(data, outlined=False)
            assert facts.hash and facts.size
            turn = 1 if recorded.startswith(facts.hash.digest) else turn_since(recorded, data) if recorded else 1
            if turn:
                return Holder(path, facts.size, facts.hash, turn)
    return None


def _with_first_copies(holders: dict[tuple[str, str], Holder | None]) -> dict[tuple[str, str], Holder | None]:
    firsts = {holder.hash.pixels: holder for holder in reversed(holders.values()) if holder}
    merged = {}
    for key, holder in holders.items():
        picture, turn = (holder.hash, holder.turn) if holder else (PictureHash.parse(key[1]), 1)
        first = firsts.get(picture.pixels) if picture else None
        merged[key] = picture and first and first._replace(turn=chained(turn, picture.turn_to(first.hash) or 1))
    return merged
