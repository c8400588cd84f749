"""A project while a person works on it: photos are described and the model refitted in the background.

Nothing here waits for either. Each call uses the last `State` that was finished, with the decisions as they are now.
"""

import logging
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from fieldmark.core.errors import InputError
from fieldmark.core.types import Array
from fieldmark.labelling.guides import Guides
from fieldmark.labelling.project import Project
from fieldmark.labelling.state import State
from fieldmark.record.decisions import Decision

log = logging.getLogger(__name__)
FIRST_GROUPS, GROUP = 12, 6
"""With no labels, so many typical photos are offered, each with its neighbours in a group of this size."""
ROUND, ROUND_EACH, ROUND_MOST = 24, 3, 150
"""Photos offered from one fit: at least so many, and more for each class, so that groups of one class can form."""
GRID = 24
"""The most photos that a person can judge at a glance."""
GROWN = 1.2
"""While photos are being described, the model is refitted whenever there are this many times as many."""
CHOICES = 5
"""Classes offered for a group, on the keys 1 to 5."""
WATCH, WATCH_SHARE = 2, 0.02
"""The files are looked at again after so many seconds, or later if that would take more than this share of the time."""
RETRY = 3
"""Seconds before work that failed is tried again: the disk may have room by then."""


@dataclass(frozen=True)
class Offer:
    """Photos to decide together."""

    numbers: list[int]
    proposal: str | None
    audit: bool = False


def _reported(error: Exception, before: str) -> str:
    """The error's message, which is logged unless it repeats the one before."""
    message = str(error) or type(error).__name__
    if message != before:
        log.warning(message, exc_info=None if isinstance(error, InputError) else error)
    return message


class Session:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._describing_trouble = self._fitting_trouble = ""
        self._steps: Iterator[None] | None = None
        self._retry_at = self._watch_at = 0.0
        self._described = -1
        """The record's revision when all its photos were last described."""
        self._awaits_new: bool | None = None
        """Whether added photos are on their way, and none is ready to be offered. None until that is known."""
        self.state: State | None = None
        self.describing, self.guides = True, Guides(project.pile)
        self._round: list[int] = []
        self._next_round: list[int] = []
        self._first_round = False
        self._wake, self._stopping = threading.Event(), False
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *failure: object) -> None:
        self._stopping = True
        self._wake.set()
        self._thread.join()

    def changed(self) -> None:
        self._wake.set()

    @property
    def fresh(self) -> bool:
        """Whether the guesses follow from every photo and label."""
        described = not self.describing and self._described == self.project.record.revision
        return bool(described and self.state and self.state.key == self.project.revision())

    def catch_up(self, patience: float = 10) -> None:
        """Look at every file, and if any has changed, give the guesses so many seconds to follow."""
        revision = self.project.record.revision
        self.project.record.refresh()
        if self.project.record.revision != revision:
            self.changed()
            end = time.monotonic() + patience
            while not (self.fresh or self.trouble) and time.monotonic() < end:
                time.sleep(0.05)

    @property
    def trouble(self) -> str:
        """Why work in the background has failed, until it succeeds."""
        return self._describing_trouble or self._fitting_trouble

    def _work(self) -> None:
        """An error ends neither kind of work, since its cause may pass, and labels can still be stored."""
        while not self._stopping:
            self._wake.clear()
            if time.monotonic() >= self._retry_at:
                try:
                    self._watch_files()
                    if self.describing:
                        self._describe_some()
                except Exception as error:
                    self._describing_trouble = _reported(error, self._describing_trouble)
                    self._steps, self._retry_at = None, time.monotonic() + RETRY
            try:
                if self._needs_refit():
                    self._refit()
                self._fitting_trouble = ""
            except Exception as error:
                self._fitting_trouble = _reported(error, self._fitting_trouble)
            if not (self._stopping or (self.describing and self._steps)):
                self._wake.wait(RETRY if self._fitting_trouble else 1)  # and look for other programs' labels

    def _watch_files(self) -> None:
        """Cards are unplugged, and photos tagged or deleted, while the page is open."""
        if self.describing:
            return
        if (began := time.monotonic()) >= self._watch_at:
            self.project.record.refresh()
            self._watch_at = began + max(WATCH, (time.monotonic() - began) / WATCH_SHARE)
        self._describing_trouble = ""
        if self._described != self.project.record.revision:
            self.describing, self._steps, self._awaits_new = True, None, None

    def _describe_some(self) -> None:
        pile = self.project.pile
        if self._awaits_new is None:
            self._awaits_new = self.project.progress.start_batch()
        self._steps = self._steps or pile.work(quick_start=True)
        revision = pile.revision
        if next(self._steps, StopIteration) is StopIteration:
            # A file that changed meanwhile starts the work anew.
            self._described = -1 if pile.record.unread() else pile.record.revision
            self.describing = False
        if pile.revision != revision or not self.describing:
            self._describing_trouble = ""

    def _needs_refit(self) -> bool:
        if not self.describing:
            return bool(self._awaits_new) or not self.fresh
        count = len(self.project.pile.vectors)
        if not self.state:
            return count > 0
        growth = 1 if self._awaits_new else GROWN
        return self.state.key[0] != self.project.revision()[0] or count > growth * len(self.state.rows)

    def _refit(self) -> None:
        state = State(self.project.pile, self.project.decisions)
        count = min(max(ROUND, ROUND_EACH * len(state.guesses.classes)), ROUND_MOST)
        if state.guesses.model:
            _ = state.guesses.table
        new = self.project.progress.new_photos() & state.rows.keys()
        offers = state.suggest(count if state.guesses.model else FIRST_GROUPS, [], new)
        if self._awaits_new and (new or not self.describing):
            self._awaits_new = False
        # A round is dealt into groups by class, so new photos come first only in a round of their own.
        self._next_round = [] if self._awaits_new else [number for number in offers if number in new] or offers
        self.state = state

    def offer(self, decisions: Mapping[int, Decision]) -> Offer | None:
        """The audit's photos come first. A round is finished before the next begins, so that groups stay put."""
        if not (state := self.state):
            return None
        names = {each.label for each in decisions.values()}
        if waiting := [n for n in self.project.audits.waiting(decisions) if state.can_show(n)]:
            guess = state.guess(waiting[0])
            return Offer(
                [n for n in waiting if state.guess(n) == guess][:GRID], guess if guess in names else None, True
            )
        if not (left := [number for number in self._round if number not in decisions and state.can_show(number)]):
            left = self._round = [n for n in self._next_round if n not in decisions and state.can_show(n)]
            self._first_round = not state.guesses.model
        if not left:
            return None

        def proposal(number: int) -> str | None:
            fits = state.guesses.model and state.guesses.table["status"][state.rows[number]] != "unknown"
            return guess if fits and not self._first_round and (guess := state.guess(number)) in names else None

        if name := proposal(left[0]):
            return Offer([number for number in left if proposal(number) == name][:GRID], name)
        rows = state.open_rows([*decisions, *left])
        near = rows[
            np.argsort(-(state.guesses.vectors @ state.guesses.vectors[state.rows[left[0]]])[rows])[: GROUP - 1]
        ]
        return Offer([left[0], *state.numbers[near].tolist()], None)

    def likeliest(self, numbers: list[int], names: Collection[str | None]) -> list[str]:
        """The classes that these photos are most like."""
        if not (
            (state := self.state)
            and state.guesses.model
            and (rows := [state.rows[n] for n in numbers if n in state.rows])
        ):
            return sorted(filter(None, names))[:CHOICES]
        ranked = state.guesses.classes[np.argsort(-state.guesses.scores[rows].mean(axis=0))].tolist()
        return [name for name in ranked if name in names][:CHOICES]

    def sheet(self, decisions: Mapping[int, Decision]) -> dict[str, Array]:
        """Each described photo's `number`, `label`, `status` and `confidence`. A class that has gone since the last fit
        is no label."""
        state = self.state
        numbers = state.numbers if state else np.zeros(0, int)
        labels, statuses = np.full(len(numbers), None, object), np.full(len(numbers), "unknown", "U7")
        confidences, names = np.zeros(len(numbers)), {each.label for each in decisions.values()}
        if state and state.guesses.model:
            table = state.guesses.table
            classes = np.array([name if name in names else None for name in state.guesses.classes.tolist()], object)
            labels, statuses[:], confidences[:] = classes[table["guess"]], table["status"], table["confidence"]
        for number, (label, *_) in decisions.items():
            if state and (row := state.rows.get(number)) is not None:
                statuses[row] = "checked" if label else "skipped"
                if label and label != labels[row]:  # the model disagrees, which is worth a second look
                    labels[row], confidences[row] = label, 0
        return {"number": numbers, "label": labels, "status": statuses, "confidence": confidences}
