"""Putting the checked rows of a table of answers in place of a model's guesses."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fieldmark.core.wording import counted, some
from fieldmark.formats.detections.batch_json import detector_file
from fieldmark.formats.tables.reading import lists_answers, read_table
from fieldmark.model.answer import Answer
from fieldmark.photos.identity import places
from fieldmark.photos.listing import Request

log = logging.getLogger(__name__)


def photo_sources(sources: list[Path], output: Path | None) -> list[Path]:
    """Where a detector's file is written anew, a table of answers gives only corrections, and no boxes of its own."""
    others = [source for source in sources if not lists_answers(source)]
    is_json = output is not None and output.suffix.lower() == ".json"
    return others if is_json and others != sources and detector_file(others) else sources


def corrected(answers: Iterable[Answer], sources: Sequence[Path]) -> Iterator[Answer]:
    """The answers, with a person's label wherever one of the sources has a checked row for that photo and box."""
    place = places()
    listings = [read_table(table, Request(labelled=True)) for table in sources if lists_answers(table)]
    labels = {(place(photo.source), photo.box): photo.label for listing in listings for photo in listing.photos}
    unused = set(labels)
    for answer in answers:
        key = (place(answer.photo.name), answer.box)
        if key in labels:
            unused.discard(key)
            answer = replace(answer, status="checked", classes=np.array([labels[key]]), probabilities=np.ones(1))
        yield answer
    if listings:
        log.warning(f"The output holds {counted(len(labels) - len(unused), 'checked row')}.")
    if unused:
        files = sorted({file for file, _ in unused})
        log.warning(f"Checked rows of {some(files)} were left out, since this run has no such photo or box.")
