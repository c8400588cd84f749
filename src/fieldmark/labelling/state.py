"""A project at one moment: its described photos, their labels, and the guesses that follow from those."""

import math
from collections.abc import Collection
from functools import partial

import numpy as np

from fieldmark.core.arrays import as_float32
from fieldmark.core.scratch import in_strips
from fieldmark.core.types import Array
from fieldmark.labelling.decisions import Decisions
from fieldmark.labelling.files import Files
from fieldmark.labelling.guesses import Guesses
from fieldmark.labelling.pile import Pile
from fieldmark.model.answer import Answer


class State:
    """Row i of `guesses` is the photo `numbers[i]`. With `until`, labels given after that decision are ignored."""

    def __init__(self, pile: Pile, decisions: Decisions, until: float = math.inf) -> None:
        with pile.file.lock:
            revision, self.decisions = decisions.standing()
            self.key, files, vectors = (
                (revision, pile.revision, pile.files.revision),
                pile.files.all(),
                dict(pile.vectors),
            )
        self.files = {each.content: each for each in sorted(files, key=lambda each: not each.problem) if each.content}
        """A file of each photo; one that can be read, if there is one."""
        labels = {n: each.label for n, each in self.decisions.items() if each.label and each.first <= until}
        self.numbers = np.array(sorted(vectors.keys() & (self.files.keys() | labels.keys())), int)
        self.rows = {number: row for row, number in enumerate(self.numbers.tolist())}
        stored = [vectors[number] for number in self.rows]
        compact = np.frombuffer(b"".join(row[0] for row in stored), np.float16).reshape(len(stored) or 1, -1)
        burst_of = pile.bursts()
        bursts = np.array([burst_of.get(number, -number) for number in self.rows], int)
        self.guesses = Guesses(as_float32(compact[: len(stored)]), [labels.get(number) for number in self.rows], bursts)

    def guess(self, number: int) -> str | None:
        row = self.rows.get(number)
        return (
            str(self.guesses.classes[self.guesses.scores[row].argmax()])
            if row is not None and self.guesses.model
            else None
        )

    def open_rows(self, passed_over: Collection[int] = ()) -> Array:
        """The rows that have no label and can be shown, less those of these photos."""
        rows = self.guesses.unlabelled
        unusable = [number for number, each in self.files.items() if each.problem]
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


def answers_of(state: State, files: Files) -> list[Answer]:
    guesses, digests, answers = state.guesses, files.digests(), []
    classes = np.array(sorted({*guesses.classes.tolist(), *(d.label for d in state.decisions.values() if d.label)}))
    certain = np.eye(len(classes), dtype=np.float32)
    chances = in_strips(guesses.probabilities, np.arange(len(state.rows))) if guesses.model else certain
    for each in files.all():
        photo, decision, row = each.photo, state.decisions.get(each.content or 0), state.rows.get(each.content or 0)
        digest, box = digests.get(each.content or 0, ("", None))
        known = partial(Answer, photo, message=photo.company, box=box, digest=digest)
        if decision and decision.label:
            answers.append(
                known("checked", classes=classes, probabilities=certain[classes.searchsorted(decision.label)])
            )
        elif photo.empty:
            answers.append(known(photo.others[0] if photo.others else "empty"))
        elif row is None:
            answers.append(known("error", message=each.problem or "it has not been described yet"))
        elif guesses.model:
            status, novelty = str(guesses.table["status"][row]), float(guesses.table["novelty"][row])
            answers.append(known(status, classes=guesses.classes, probabilities=chances[row], novelty=novelty))
        else:
            answers.append(known("unknown", message="guesses need labels of two classes"))
    return answers
