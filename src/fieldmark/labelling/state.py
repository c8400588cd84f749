"""A project at one moment: its described photos, their labels, and the guesses that follow from those."""

import math
from collections import Counter
from collections.abc import Collection

import numpy as np

from fieldmark.core.types import Array
from fieldmark.labelling.guesses import Guesses
from fieldmark.labelling.pile import Pile
from fieldmark.labelling.stored_vectors import as_array
from fieldmark.record.decisions import Decisions


class State:
    """Row i of `guesses` is the object `numbers[i]`. With `until`, labels given after that decision are ignored."""

    def __init__(self, pile: Pile, decisions: Decisions, until: float = math.inf) -> None:
        with pile.file.lock:
            revision, self.decisions = decisions.standing()
            self.key = revision, pile.revision, pile.record.revision
            self.space = pile.space
            self.listed, vectors = pile.record.entries(), dict(pile.vectors)
        self.entries = {each.object: each for each in sorted(self.listed, key=lambda each: each.usable) if each.object}
        """An entry of each object; one that can be read, if there is one."""
        labels = {n: each.label for n, each in self.decisions.items() if each.label and each.first <= until}
        self.checked = Counter(label for number, label in labels.items() if number in self.entries)
        """How many objects of each class a person has labelled. Those that were forgotten still teach, but no more."""
        self.numbers = np.array(sorted(vectors.keys() & (self.entries.keys() | labels.keys())), int)
        self.rows = {number: row for row, number in enumerate(self.numbers.tolist())}
        compact = as_array(vectors[number] for number in self.rows)
        burst_of = pile.bursts()
        bursts = np.array([burst_of.get(number, -number) for number in self.rows], int)
        self.guesses = Guesses(compact, [labels.get(number) for number in self.rows], bursts)

    def guess(self, number: int) -> str | None:
        row = self.rows.get(number)
        return (
            str(self.guesses.classes[self.guesses.scores[row].argmax()])
            if row is not None and self.guesses.model
            else None
        )

    def can_show(self, number: int) -> bool:
        return number in self.rows and number in self.entries and self.entries[number].usable

    def open_rows(self, passed_over: Collection[int] = ()) -> Array:
        """The rows that have no label and can be shown, less those of these photos."""
        rows = self.guesses.unlabelled
        unusable = [number for number, each in self.entries.items() if not each.usable]
        return rows[~np.isin(self.numbers[rows], [*passed_over, *unusable])]

    def suggest(self, count: int, reserved: Collection[int], first: Collection[int]) -> list[int]:
        """Photos' numbers, beginning with those among `first`. Skipped ones come back only when no others are left."""
        rows = self.open_rows([*reserved, *self.decisions])
        if not len(rows):
            rows = self.open_rows(reserved)
        is_first = np.isin(self.numbers[rows], list(first))
        chosen = self.guesses.suggest(count, rows[is_first])
        if len(chosen) < count:
            chosen += self.guesses.suggest(count - len(chosen), rows[~is_first])
        return self.numbers[chosen].tolist()
