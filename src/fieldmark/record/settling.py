"""Recording which picture a path holds, once it has been read."""

from fieldmark.photos.photo import Photo
from fieldmark.photos.turns import chained, undone
from fieldmark.record.adding import list_in_file
from fieldmark.record.file_index import FileIndex
from fieldmark.record.joining import join_pictures
from fieldmark.record.listing import copied_entries, labelled_entries
from fieldmark.record.pictures import Pictures, View
from fieldmark.record.reading import Reading
from fieldmark.record.types import File


def recognise(pictures: Pictures, reading: Reading) -> list[View]:
    """The pictures that a file's hashes are known for, each lying as in that file. Several are in truth one."""
    views: dict[int, View] = {}
    for hashed, held in {reading.hash.pixels: reading.hash, **reading.byte_hashes}.items():
        found = pictures.known_by(hashed)
        if found:
            picture, to_own = found
            to_own = to_own or held.orientation  # format 1 saw those very bytes upright
            views.setdefault(picture, View(picture, chained(undone(to_own), reading.hash.orientation), reading.size))
    return list(views.values())


def _turned_in_place(before: File, reading: Reading) -> View | None:
    """The picture that the path held, if a photo manager has rewritten its pixels to turn it."""
    if not (before.picture and before.facts and before.facts.hash):
        return None
    further = before.facts.hash.turn_to(reading.hash)
    taken_at_another_time = abs(before.shot.taken - reading.facts.shot.taken) >= 1
    if not further or taken_at_another_time:
        return None
    return View(before.picture, chained(before.turn, further), reading.size)


def _picture_in(index: FileIndex, before: File, reading: Reading) -> View:
    """From now on it is known by all of the reading's hashes."""
    views = recognise(index.pictures, reading)
    if not views:
        views = [_turned_in_place(before, reading) or View(index.pictures.new(), 1, reading.size)]
    view, *twins = views
    for twin in twins:
        join_pictures(index, twin, view)
    for hashed in (reading.hash.pixels, *reading.byte_hashes):
        index.pictures.remember(hashed, view.picture, chained(reading.hash.orientation, undone(view.turn)))
    return view


def settle(index: FileIndex, before: File, reading: Reading) -> None:
    """`before` is the file that was last seen at the path. It belongs inside `FileIndex.changing`."""
    view = _picture_in(index, before, reading)
    here = index.at_path(before.path)
    same = [each for each in here if each.picture == view.picture]
    unread = [each for each in here if not each.picture and each.ending in ("", reading.ending)]
    file = next(iter(same + unread), None) or index.new(before.path, reading.stamp)

    waiting = [] if file.facts else [each.photo for each in file.entries if not each.object]
    was_whole = any(each.photo.box is None and not each.photo.empty for each in before.entries)
    if was_whole and not file.entries:
        waiting = [Photo(file.path)]  # what a source said of the last picture does not hold for this one
    for other in here:
        if other is not file and other.stamp:
            other.stamp, other.present, other.changed = "", False, False
            index.save(other)

    if file.picture:
        _follow_turn(index, file, view, reading)
    else:
        _take_known_objects(index, file, view)
    file.turn, file.facts, file.stamp = view.turn, reading.facts, reading.stamp
    file.present, file.changed, file.problem = True, False, None
    index.save(file)
    if waiting:
        list_in_file(index, file, waiting, complete=file.complete)


def _follow_turn(index: FileIndex, file: File, view: View, reading: Reading) -> None:
    """The file holds the same picture as before, whose boxes turn with it."""
    entries = [each for each in file.entries if each.object or file.facts]
    earlier = index.view_of(file, view)
    turned = earlier.turn != view.turn
    if turned:
        for number in filter(None, (each.object for each in entries)):
            index.pictures.describe_again(number)
    rewritten = file.facts and file.facts.hash and file.facts.hash.digest != reading.hash.digest
    file.entries = copied_entries(entries, earlier, file, view) if turned or rewritten else entries


def _take_known_objects(index: FileIndex, file: File, view: View) -> None:
    """A new file has the objects of its picture's other files; if those were forgotten, the labelled ones."""
    copy = index.any_copy(view.picture)
    file.entries = []
    if copy:
        file.entries = copied_entries(copy.entries, index.view_of(copy, view), file, view)
    else:
        file.entries = labelled_entries(file, view, index.pictures)
    index.set_picture(file, view.picture)
