"""People's labels by their picture and box, so that they hold for every file that has that picture."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from fieldmark.photos.decode import layout
from fieldmark.photos.photo import Box, Photo
from fieldmark.photos.picture_hash import PictureHash
from fieldmark.photos.turns import turned_box
from fieldmark.record.matching import same_objects


class CheckedObject(NamedTuple):
    label: str
    box: Box | None
    picture: PictureHash | None
    """As it lay when the box was written."""


class CheckedObjects:
    """A picture is named by the hash of its pixels, or by its file where that cannot be read."""

    def __init__(self) -> None:
        self._in_file: dict[tuple[str, str], list[CheckedObject]] = defaultdict(list)
        self._in_picture: dict[str, dict[CheckedObject, None]] = defaultdict(dict)

    def add(self, name: str, picture: PictureHash | None, checked: CheckedObject) -> None:
        key = picture.pixels if picture else name
        self._in_file[name, key].append(checked)
        self._in_picture[key][checked] = None

    def match(
        self, name: str, picture: PictureHash | None, boxes: Sequence[Box | None]
    ) -> tuple[dict[int, CheckedObject], list[CheckedObject]]:
        """The label of each of a file's boxes that has one, and the labels whose box it lacks, as they lie in it.

        The file's own labels come before those of its copies.
        """
        key = picture.pixels if picture else name
        if key not in self._in_picture:
            return {}, []
        own = self._in_file.get((name, key), [])
        copies = [each for each in self._in_picture[key] if each not in own]
        matched, unmatched = dict[int, CheckedObject](), list[CheckedObject]()
        for labels in (own, copies):
            labelled = [_as_it_lies(each, name, picture) for each in labels]
            places = same_objects(boxes, labelled)
            for i, j in places.items():
                matched.setdefault(i, labels[j])
            left = sorted(set(range(len(labels))) - set(places.values()))
            unmatched += [labels[j]._replace(box=labelled[j]) for j in left if not same_objects([labelled[j]], boxes)]
        return matched, unmatched


def _as_it_lies(checked: CheckedObject, name: str, picture: PictureHash | None) -> Box | None:
    turn = checked.picture.turn_to(picture) if checked.picture and picture else None
    if not checked.box or turn is None or turn == 1:
        return checked.box
    found = layout(Photo(name))
    return turned_box(checked.box, turn, found[0]) if found else checked.box
