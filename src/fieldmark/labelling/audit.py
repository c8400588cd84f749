"""Drawing a project's audit, and the figures that rest on it."""

from collections import Counter
from collections.abc import Mapping
from itertools import takewhile
from typing import Any

import numpy as np

from fieldmark.labelling.estimates import Audit, whole_numbers
from fieldmark.labelling.pile import Pile
from fieldmark.labelling.state import State
from fieldmark.record.decisions import Decision, Decisions

FEWEST = 10
"""An audit of fewer photos gives no figures."""


class Audits:
    def __init__(self, pile: Pile, decisions: Decisions) -> None:
        self.pile, self.decisions, self.file = pile, decisions, pile.file
        self._last: tuple[object, tuple[State, Audit] | None] = None, None

    def _latest(self) -> tuple[list[int], int, int]:
        """The last audit's photos in the order drawn, the last decision before it, and the pile's size then."""
        last = "SELECT after, pile FROM audits ORDER BY id DESC"
        rows = self.file.query(f"SELECT object, after, pile FROM audits WHERE (after, pile) = ({last}) ORDER BY id")
        return ([row[0] for row in rows], rows[0][1], rows[0][2]) if rows else ([], 0, 0)

    def waiting(self, decisions: Mapping[int, Decision]) -> list[int]:
        photos, after, _ = self._latest()
        return [photo for photo in photos if photo not in decisions or decisions[photo].number <= after]

    def draw(self, state: State, count: int, rng: np.random.Generator) -> list[int]:
        """`count` photos to label. They add to the last audit, unless other labels or photos have come since."""
        photos, after, size = self._latest()
        drawn = set(photos)
        later = any(each.label and each.first > after and n not in drawn for n, each in state.decisions.items())
        waiting = self.waiting(state.decisions)
        if later or size != len(state.numbers):
            drawn, waiting, after = set(), [], self.file.query("SELECT coalesce(max(id), 0) FROM decisions")[0][0]
        new = state.numbers[rng.permutation(state.open_rows(drawn))[: max(count - len(waiting), 0)]].tolist()
        with self.file.transaction() as change:
            rows = [(photo, after, len(state.numbers)) for photo in new]
            change.executemany("INSERT INTO audits (object, after, pile) VALUES (?, ?, ?)", rows)
        return waiting + new

    def _audit(self, state: State) -> tuple[State, Audit] | None:
        """The project as it stood when the audit was done, and the audit; None if there is none that holds."""
        key = state.key, self._latest()
        last = self._last
        if last[0] != key:  # it takes ten fits, and the accuracy and the counts both need it
            last = self._last = key, self._judge(state)
        return last[1]

    def _judge(self, state: State) -> tuple[State, Audit] | None:
        (photos, _, size), waiting = self._latest(), set(self.waiting(state.decisions))
        # Only those up to the first that is waiting are a random sample: people do the easy ones first.
        done = list(takewhile(lambda photo: photo not in waiting, photos))
        if size != len(state.numbers) or len(done) < FEWEST or not all(photo in state.rows for photo in done):
            return None
        until = max(state.decisions[photo].first for photo in done)
        if any(each.label and each.first > until for each in state.decisions.values()):
            state = State(self.pile, self.decisions, until)
        return (
            (state, Audit(state.guesses, np.array([state.rows[photo] for photo in done])))
            if state.guesses.model
            else None
        )

    def accuracy(self, state: State) -> dict[str, Any]:
        figures: dict[str, Any] = {"accuracy": None, "interval": None, "audited": 0, "labels_since": 0}
        if state.checked and not len(state.guesses.unlabelled):
            return figures | {"accuracy": 1.0, "interval": [1.0, 1.0]}
        if not (found := self._audit(state)):
            return figures
        then, audit = found
        share, since = audit.accuracy(), len(state.guesses.labelled) - len(then.guesses.labelled)
        return {
            "accuracy": share.value,
            "interval": [share.low, share.high],
            "audited": audit.size,
            "labels_since": since,
        }

    def estimates[Part](self, state: State, parts: Mapping[Part, list[int]]) -> dict[Part, dict[str, list[int]]]:
        """For each part of the pile, given by its objects: each class's count with the ends of its interval.

        There are none before an audit, unless every object is labelled.
        """
        audit, since = None, 0
        if len(state.guesses.unlabelled):
            if not (found := self._audit(state)):
                return {}
            then, audit = found
            since = len(state.guesses.labelled) - len(then.guesses.labelled)
            if then is not state:  # the same sample judges today's guesses, which know the later labels and classes
                audit = Audit(state.guesses, np.array([state.rows[n] for n in then.numbers[audit.rows].tolist()]))
        labels = {number: each.label for number, each in state.decisions.items() if each.label}
        estimates = {}
        for part, numbers in parts.items():
            checked = Counter(labels[number] for number in numbers if number in labels)
            estimates[part] = {name: [n] * 3 for name, n in checked.items()}
            rows = np.array([state.rows[number] for number in numbers if number in state.rows], int)
            unlabelled = sum(number in state.rows and number not in labels for number in numbers)
            if not (audit and unlabelled):
                continue
            rest = audit.counts(since, rows)
            values = whole_numbers(np.array([each.value for each in rest]), unlabelled)
            for name, value, estimate in zip(state.guesses.classes.tolist(), values, rest, strict=True):
                figures = value, min(round(estimate.low), value), max(round(estimate.high), value)
                estimates[part][name] = [checked[name] + figure for figure in figures]
        return estimates
