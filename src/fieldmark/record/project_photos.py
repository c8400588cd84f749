"""A project as a source of photos, for `train`, `predict` and the like."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from fieldmark.core.wording import counted
from fieldmark.photos.listing import Listing
from fieldmark.record.decisions import Decisions
from fieldmark.record.project_file import ProjectFile
from fieldmark.record.record import Record
from fieldmark.run.runner import Runner


def read_project(path: Path, *, labelled: bool) -> Listing:
    with closing(ProjectFile(path)) as file:
        record = Record(file, Runner())
        record.read(each for each in record.unread() if each.picture)
        if labelled:
            return labelled_photos(record, Decisions(file))
        return Listing([each.readable_photo for each in record.entries()])


def labelled_photos(record: Record, decisions: Decisions) -> Listing:
    """Those that a person has labelled, and that a file still holds."""
    labels = {number: each.label for number, each in decisions.standing()[1].items() if each.label}
    wanted = [each for each in record.entries() if each.object and each.object in labels]
    found = [each for each in wanted if each.usable]
    listing = Listing([replace(each.photo, label=labels[each.object or 0]) for each in found])
    if lost := {each.object for each in wanted} - {each.object for each in found}:
        listing.notes.append(
            f"{record.file.path}: the files of {counted(len(lost), 'labelled photo')} are missing, so those were left "
            "out; plug in their drive, or give 'fieldmark label' their new folder."
        )
    return listing
