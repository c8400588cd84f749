"""What tells two of a project's classes apart, judged on people's labels alone."""

import threading
from collections.abc import Sequence

from fieldmark.core.errors import InputError, PhotoError
from fieldmark.labelling.pile import Pile
from fieldmark.labelling.state import State
from fieldmark.photos.identity import stamp
from fieldmark.photos.photo import Photo
from fieldmark.run.extractor import Encoded, Extractor
from fieldmark.tasks.guide.comparing import compare
from fieldmark.tasks.guide.entry import Entry
from fieldmark.tasks.guide.sample import Specimen

EACH = 20
"""Photos of a class in its guide. They are the first that were labelled, so that the guide soon stops changing."""

type Chosen = dict[str, list[tuple[Photo, int]]]
"""Each class's photos, with the number of each one's burst."""


def _first_labelled(state: State, name: str) -> list[int]:
    numbers = [number for number, each in state.decisions.items() if each.label == name and state.can_show(number)]
    return sorted(numbers, key=lambda number: state.decisions[number].first)[:EACH]


class Guides:
    """The field guide's entries. Each is kept until its photos, their files or the project's parts change."""

    def __init__(self, pile: Pile) -> None:
        self.pile = pile
        self._lock = threading.Lock()
        self._entries: dict[tuple[str, str], tuple[object, Entry]] = {}

    def entry(self, state: State, one: str, other: str) -> Entry:
        if not self.pile.space:
            raise InputError("A guide needs photos that have been described.")
        extractor, bursts = self.pile.space.extractor, self.pile.bursts()
        chosen = {
            name: [
                (state.entries[number].photo, bursts.get(number, -number)) for number in _first_labelled(state, name)
            ]
            for name in (one, other)
        }
        stamps = [stamp(photo.source) for photos in chosen.values() for photo, _ in photos]
        key = (extractor, chosen, stamps)
        with self._lock:
            known = self._entries.get((one, other))
            if known and known[0] == key:
                return known[1]
            entry = self._compare(extractor, chosen)
            self._entries[one, other] = key, entry
            return entry

    def _compare(self, extractor: Extractor, chosen: Chosen) -> Entry:
        def encode(photos: Sequence[Photo]) -> list[Encoded | PhotoError]:
            return list(extractor.extract(photos, self.pile.record.runner, ""))

        specimens = {}
        for name, members in chosen.items():
            results = encode([photo for photo, _ in members])
            specimens[name] = [
                Specimen(photo, photo.name, encoded, encoded.frame.box, burst)
                for (photo, burst), encoded in zip(members, results, strict=True)
                if isinstance(encoded, Encoded)
            ]
        return compare(specimens, encode, extractor.locator.names())
