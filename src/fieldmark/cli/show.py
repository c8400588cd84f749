"""Results as text on standard output, and messages on standard error."""

import json
import logging
import os
import re
import warnings
from pathlib import Path
from typing import Any

from fieldmark import model_file
from fieldmark.errors import InputError
from fieldmark.photos.photo import some
from fieldmark.run.runner import console

HARDER = 0.05
"""A batch's likely accuracy is often this far off, so only a larger drop is pointed out."""


def plain(text: str) -> str:
    """Users' names cannot send control codes to the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def say(*lines: str) -> None:
    for line in lines:
        print(plain(line))


def tell(message: str) -> None:
    console.print(plain(message))


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


logging.getLogger("fieldmark").addHandler(_Messages())
warnings.filterwarnings("ignore", module="PIL")  # about metadata; a photo that cannot be used is named


def missing_photos(found: bool) -> None:
    if not found:
        tell("The training photos were not found; name their folder with --photos to see examples.")


def as_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def writable(path: Path) -> None:
    """Refuse an output that cannot be written now, not after the work."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"The folder {path.parent} cannot be written to; name another.")


def _settings(settings: dict[str, Any]) -> str:
    return " ".join(
        f"{key}={','.join(map(str, v)) if isinstance(v, list | tuple) else v}" for key, v in settings.items()
    )


def estimate(found: dict[str, Any]) -> None:
    if found["accuracy"] is None:
        say("Estimated accuracy: none; there are too few independent photos a class to hold some out.")
        return
    low, high = found["interval"]
    say(
        f"Estimated accuracy: {found['accuracy']:.1%} (95% interval {low:.1%} to {high:.1%}), "
        f"cross-validated on {found['photos']} photos.",
        "That holds for new photos taken like these. On another day, site or camera expect less, above all if these "
        "were taken in a few sessions and you gave no groups; 'predict' judges each new batch.",
    )
    if found["weakest"]:
        say("Weakest classes: " + ", ".join(f"{label} ({accuracy:.0%})" for label, accuracy in found["weakest"]))
    if found["confused"]:
        say("Most confused: " + ", ".join(f"{one} with {other} ({count})" for one, other, count in found["confused"]))
    if found["not_evaluated"]:
        say(f"Trained but not evaluated, for lack of independent photos: {some(found['not_evaluated'], 20)}")


def likely_accuracy(likely: float | None, estimated: float | None) -> None:
    if likely is not None and estimated is not None:
        tell(
            f"Judging by their margins, about {likely:.0%} of these best guesses are right; "
            f"training estimated {estimated:.0%}."
            + " These photos are harder than the training photos; check some, and train on them too."
            * (likely < estimated - HARDER)
        )


def evaluation(result: dict[str, Any]) -> None:
    low, high = result["accuracy_interval"]
    say(
        f"Accuracy: {result['accuracy']:.1%} on {result['photos']} photos (95% interval {low:.1%} to {high:.1%})",
        f"Mean over classes: {result['mean_class_accuracy']:.1%}",
        f"Among the top five: {result['top5_accuracy']:.1%}",
        "Status: " + ", ".join(f"{count} {status}" for status, count in sorted(result["statuses"].items())),
        "",
    )
    for label, accuracy in result["per_class"].items():
        score = "no data" if accuracy is None else f"{accuracy:.1%} of {result['photos_per_class'][label]}"
        say(f"{score:>16}  {label}")
    for label in result["never_trained"]:
        say(f"{'never trained':>16}  {label}")


def info(path: Path, json: bool) -> None:
    tree = model_file.read(path, arrays=False)
    try:
        found = tree["estimate"]
        facts = {name: tree[name] for name in ("method", "settings", "classes", "format", "model", "uses_boxes")}
        facts |= {"estimated_accuracy": found["accuracy"], "estimated_interval": found["interval"]}
    except (KeyError, TypeError) as error:
        raise model_file.damaged(path, error) from error
    if json:
        as_json(facts)
        return
    say(
        f"Model: {facts['model']}, format {facts['format']}",
        f"Method: {facts['method']}, learned from {'boxes' if facts['uses_boxes'] else 'whole photos'}",
        f"Settings: {_settings(facts['settings'])}",
        f"Classes ({len(facts['classes'])}): {some(facts['classes'], 20)}",
    )
    estimate(found)


def methods() -> None:
    from fieldmark.methods import METHODS

    for name, method in METHODS.items():
        say(
            name,
            f"    {method.summary}",
            f"    Source: {method.source}",
            f"    Settings: {_settings(method.recipe().settings())}",
            "",
        )
