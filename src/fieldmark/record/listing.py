"""Bringing a file's entries in line with what a source now lists in it, and with its picture's other files."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from fieldmark.core.errors import PhotoError
from fieldmark.photos.photo import Photo
from fieldmark.record.pictures import Pictures, View
from fieldmark.record.types import Entry, File, stated_facts

_FINDINGS = ("box", "relative", "drawn_on", "unmirrored", "empty", "others", "problem")
"""What a source says is in a picture. A `Photo`'s other fields say where and when it was taken."""


def _with_findings(photo: Photo, of: Photo) -> Photo:
    return replace(photo, **{name: getattr(of, name) for name in _FINDINGS})


def _restated(old: Photo, new: Photo) -> Photo:
    """A folder or a detector says less than a table did, so what the new one leaves out stays."""
    return replace(_with_findings(old, new), **stated_facts(new))


def _names_only_the_file(photo: Photo) -> bool:
    return photo.box is None and not (photo.empty or photo.problem or photo.label)


def _only_restates(entries: Sequence[Entry], photos: Sequence[Photo]) -> bool:
    """Naming a file whose objects are known adds no object for the whole picture."""
    return all(map(_names_only_the_file, photos)) and not all(each.photo.problem for each in entries)


def _with_facts(entries: Sequence[Entry], photo: Photo) -> list[Entry]:
    facts = stated_facts(photo)
    return [replace(each, photo=replace(each.photo, **facts)) if facts else each for each in entries]


def waiting_entries(file: File, photos: Sequence[Photo], *, complete: bool) -> list[Entry]:
    """For a file that has not been read, whose boxes can therefore only be told apart by their numbers."""
    if _only_restates(file.entries, photos):
        return _with_facts(file.entries, photos[-1])
    old = {each.photo.box: each.photo for each in file.entries}
    replaces = complete or any(photo.empty for photo in photos)
    file.complete |= replaces
    kept = {} if replaces else {box: photo for box, photo in old.items() if not (photo.empty or photo.problem)}
    for photo in photos:
        earlier = old.get(photo.box) or next(iter(old.values()), None)
        kept[photo.box] = replace(_restated(earlier, photo), label=photo.label) if earlier else photo
    return [Entry(file, photo) for photo in kept.values()]


def listed_entries(
    file: File, view: View, photos: Sequence[Photo], pictures: Pictures, *, complete: bool
) -> list[Entry]:
    """A box that overlaps an object is that object. If the photos are `complete`, objects that they lack are no
    longer listed, unless a person has labelled them."""
    if _only_restates(file.entries, photos):
        return _with_facts(file.entries, photos[-1])
    objects, rest = _measured(file, photos)
    if all(photo.problem for photo in photos) and any(each.object for each in file.entries):
        return file.entries  # a source that could not read the file says nothing of what is in it
    for entry, number in zip(objects, pictures.numbers_for(view, [each.box for each in objects]), strict=True):
        entry.object = number
    old = {each.object: each for each in file.entries}
    for entry in objects + rest:
        earlier = old.get(entry.object) or next(iter(file.entries), None)
        entry.photo = _restated(earlier.photo, entry.photo) if earlier else replace(entry.photo, label=None)
    old.pop(None, None)
    if old and (complete or any(photo.empty for photo in photos)):
        keep = pictures.labelled(view.picture) | {each.object for each in objects}
        others = photos[0].others
        old = {n: replace(each, photo=replace(each.photo, others=others)) for n, each in old.items() if n in keep}
    return with_objects(rest, list((old | {each.object: each for each in objects}).values()))


def with_objects(entries: Sequence[Entry], objects: Sequence[Entry]) -> list[Entry]:
    """These entries and further objects. A frame that has an object is not empty."""
    known = [*(each for each in entries if each.object), *objects]
    return known + [each for each in entries if not each.object and not (known and each.photo.empty)]


def labelled_entries(file: File, view: View, pictures: Pictures) -> list[Entry]:
    """For the objects that a person has labelled in a file's picture, and that the file does not list."""
    lacking = pictures.labelled(view.picture) - {each.object for each in file.entries}
    if not lacking:
        return []
    stated = file.entries[0].photo if file.entries else Photo(file.path)
    return [
        Entry(file, _with_findings(stated, Photo(file.path, box, others=stated.others)), number, box)
        for number, box in pictures.objects(view).items()
        if number in lacking
    ]


def with_earlier_facts(file: File, entries: Sequence[Entry]) -> list[Entry]:
    """These entries for this file, with what its own said of where and when they were taken."""
    own = {each.object: each for each in file.entries}
    merged = []
    for entry in entries:
        earlier = own.get(entry.object) or next(iter(file.entries), entry)
        merged.append(Entry(file, _restated(earlier.photo, entry.photo), entry.object, entry.box, earlier.place))
    return merged


def _measured(file: File, photos: Sequence[Photo]) -> tuple[list[Entry], list[Entry]]:
    """An entry for each different box or the whole picture; and for the photos that are no object."""
    assert file.facts
    objects, rest = {}, []
    for photo in photos:
        if photo.empty or photo.problem:
            rest.append(Entry(file, photo))
            continue
        try:
            box = file.facts.box_of(photo)
        except PhotoError as error:
            rest.append(Entry(file, replace(photo, problem=str(error))))
        else:
            objects[box] = Entry(file, photo, None, box)
    return list(objects.values()), rest


def findings(entries: Collection[Entry]) -> list[tuple]:
    """All that the files of one picture must agree on."""
    return [(each.object, each.box, each.photo.empty, each.photo.others) for each in entries]


def copied_entries(entries: Sequence[Entry], source: View, file: File, view: View) -> list[Entry]:
    """Entries as they lie in another view of their picture. What the file's own source said of it stays."""
    own = {each.object: each.photo for each in file.entries}
    copies = []
    for entry in entries:
        photo, box = entry.photo, entry.box
        if box and source.turn != view.turn:
            box = view.from_own(source.to_own(box))
        if box and (source.turn != view.turn or photo.unmirrored):
            photo = replace(photo, box=box, relative=False, drawn_on=None, unmirrored=False)
        earlier = own.get(entry.object) or next(iter(own.values()), None)
        photo = _with_findings(earlier, photo) if earlier else replace(photo, source=file.path)
        copies.append(Entry(file, photo, entry.object, box))
    return copies
