"""Whether more labelling is worth while, and which photos are too new for that to be known."""

import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

from fieldmark.record.decisions import Correction, Decisions
from fieldmark.record.record import Record

RECENT, WORTHWHILE = 40, 0.1
"""Suggested photos are the hardest, so once under this share of so many needed correcting, few mistakes are left."""
BATCH_ENDS = "batch_ends"
"""The setting that lists the number of the last photo before each later batch."""


def _often_corrected(corrections: Sequence[Correction]) -> bool:
    recent = corrections[-RECENT:]
    return len(recent) < RECENT or sum(each.corrected for each in recent) >= WORTHWHILE * RECENT


class Progress:
    """Guesses that were judged before a photo came say nothing of it. So photos that come later form a batch, which
    is new until `RECENT` of its own guesses have been judged, or all of it is decided. Photos are numbered in the
    order in which they were first read, so a batch is a range of numbers."""

    def __init__(self, record: Record, decisions: Decisions) -> None:
        self.record, self.decisions, self.file = record, decisions, record.file

    def _batch_ends(self) -> list[int]:
        return json.loads(self.file.setting(BATCH_ENDS) or "[]")

    def start_batch(self) -> bool:
        """Call it before unread files are read. Returns whether their photos will form a batch."""
        if not (any(each.object is None for each in self.record.usable()) and self.decisions.corrections()):
            return False
        with self.file.transaction() as change:
            ((last_photo,),) = change.execute("SELECT max(id) FROM objects").fetchall()
            self.file.set(BATCH_ENDS, json.dumps(sorted({*self._batch_ends(), last_photo})))
        return True

    def new_photos(self) -> set[int]:
        """The undecided photos of the batches that are still new."""
        ends = self._batch_ends()
        if not ends:
            return set()
        judged = Counter(bisect_left(ends, each.photo) for each in self.decisions.corrections())
        later = {each.object for each in self.record.usable() if each.object and each.object > ends[0]}
        undecided = later - self.decisions.standing()[1].keys()
        return {photo for photo in undecided if judged[bisect_left(ends, photo)] < RECENT}

    def worth_more(self) -> bool:
        ends, corrections = self._batch_ends(), self.decisions.corrections()
        # A new batch's first suggestions come from it alone, so they cannot show that the rest of the pile is done.
        judged, of_whole_pile = Counter[int](), []
        for each in corrections:
            batch = bisect_left(ends, each.photo)
            judged[batch] += 1
            if batch == 0 or judged[batch] > RECENT:
                of_whole_pile.append(each)
        return _often_corrected(corrections) or _often_corrected(of_whole_pile) or bool(self.new_photos())
