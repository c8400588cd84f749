"""The names of an answer's columns."""

import re

BOX = ("x", "y", "width", "height")
ANSWER_COLUMNS = ("path", "label", "confidence", "runner_up", "novelty", "status", "message", *BOX, "model")
LATER_COLUMNS = ("checked", "taken", "burst", "burst_label", "file_hash")
"""What `predict` writes before and after any further guesses."""
FOUND = "found"
"""The confidence that a box holds an object. Only a model that finds objects writes it, after the others."""


def is_answer_column(name: str) -> bool:
    return name in ANSWER_COLUMNS or name in LATER_COLUMNS or bool(re.fullmatch(r"(label|confidence)_\d+", name))
