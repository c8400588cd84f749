"""A project's answers and counts, as the command, the page and Python all give them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from fieldmark.core.scratch import in_strips
from fieldmark.labelling.audit import Audits
from fieldmark.labelling.state import State
from fieldmark.model.answer import Answer
from fieldmark.record.counts import Part, count_things, things_in
from fieldmark.record.rows import rows
from fieldmark.record.types import MISSING

MODEL = "project"
"""Stands for a model's fingerprint."""


def answers_of(state: State) -> list[Answer]:
    """One for each of the state's `listed` entries."""
    guesses, answers = state.guesses, []
    classes = np.array(sorted({*guesses.classes.tolist(), *(d.label for d in state.decisions.values() if d.label)}))
    certain = np.eye(len(classes), dtype=np.float32)
    chances = in_strips(guesses.probabilities, np.arange(len(state.rows))) if guesses.model else certain
    for entry in state.listed:
        photo, decision, row = entry.photo, state.decisions.get(entry.object or 0), state.rows.get(entry.object or 0)
        message = "; ".join(filter(None, [photo.company, "" if entry.file.present else MISSING]))
        known = partial(Answer, entry.readable_photo, message=message, box=entry.box, facts=entry.file.known_facts)
        if decision and decision.label:
            probabilities = certain[classes.searchsorted(decision.label)]
            answers.append(known("checked", classes=classes, probabilities=probabilities))
        elif photo.empty:
            answers.append(known(photo.others[0] if photo.others else "empty"))
        elif row is None:
            answers.append(known("error", message=entry.problem or "it has not been described yet"))
        elif guesses.model:
            status, novelty = str(guesses.table["status"][row]), float(guesses.table["novelty"][row])
            answers.append(known(status, classes=guesses.classes, probabilities=chances[row], novelty=novelty))
        else:
            answers.append(known("unknown", message=message or "guesses need labels of two classes"))
    return answers


def count_lines(
    state: State, audits: Audits, by: Sequence[str] = (), event_gap: float | None = None
) -> list[dict[str, Any]]:
    """As `count` gives them. After an audit, a class's line has an `estimate` of its objects, from `low` to `high`."""
    views = [(f"{each.file.picture or -each.file.number}", each.file.turn) for each in state.listed]
    things = things_in(rows(answers_of(state), MODEL), by, views)
    lines = count_things(things, by, event_gap)
    if "path" in map(str.lower, by):  # a sample says nothing of single photos
        return lines
    objects: dict[Part, list[int]] = defaultdict(list)
    for thing in things:
        if number := state.listed[thing.row].object:
            objects[thing.part].append(number)
    if not (estimates := audits.estimates(state, objects)):
        return lines
    for line in lines:
        figures = estimates.get(tuple(line[name] for name in by), {}).get(line["label"], [None] * 3)
        line.update(zip(("estimate", "low", "high"), figures, strict=True))
    return lines


def class_counts(lines: Sequence[dict[str, Any]], state: State) -> dict[str, dict[str, Any]]:
    """The whole pile's lines by their class, with `checked` and `guessed` in objects."""
    counts = {}
    for line in lines:
        if name := line["label"]:
            audited, checked = line.get("estimate") is not None, state.checked[name]
            counts[name] = {
                "count": line["estimate"] if audited else line["objects"],
                "interval": [line["low"], line["high"]] if audited else None,
                "checked": checked,
                "guessed": line["objects"] - checked,
                "individuals": line["individuals"],
                "events": line["events"],
            }
    return counts
