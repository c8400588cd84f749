"""Events: one class at one camera, until a gap with none of that class."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fieldmark.photos.bursts import STOPPED_CLOCK

EVENT_GAP = 30.0
"""Minutes. It is what most camera-trap studies use."""


class Sighting(NamedTuple):
    """One object in one picture."""

    label: str
    camera: tuple
    time: float | None
    burst: str
    picture: str
    part: tuple[str, ...]
    """Where an event that starts with it is counted."""


def events(sightings: Sequence[Sighting], gap: float) -> Iterator[tuple[Sighting, int]]:
    """Each event's first sighting, and its individuals: the most in any one of its pictures.

    Sightings that are `gap` seconds apart or more are different events. With no time, an event is a burst; and with no
    gap, a picture.
    """
    instants = Counter((camera, time) for camera, time, _ in {(s.camera, s.time, s.picture) for s in sightings})
    timed, untimed = defaultdict(list), defaultdict(list)
    for each in sightings:
        if gap and each.time is not None and instants[each.camera, each.time] <= STOPPED_CLOCK:
            timed[each.label, each.camera].append((each.time, each))
        else:
            untimed[each.label, each.burst if gap else (each.picture, each.part)].append(each)
    for event in [*untimed.values(), *(run for own in timed.values() for run in _runs(own, gap))]:
        yield event[0], max(Counter(each.picture for each in event).values())


def _runs(timed: Iterable[tuple[float, Sighting]], gap: float) -> list[list[Sighting]]:
    runs: list[list[Sighting]] = []
    last = None
    for time, sighting in sorted(timed, key=lambda pair: pair[0]):
        if last is None or time - last >= gap:
            runs.append([])
        runs[-1].append(sighting)
        last = time
    return runs
