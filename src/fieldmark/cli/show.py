"""Results as text on standard output, and messages on standard error."""

import json
import logging
import os
import re
import warnings
from pathlib import Path
from typing import Any

from fieldmark.core.errors import InputError
from fieldmark.core.wording import counted, some

_PROVISO = "That holds for new photos taken like these. Expect less on another day, site or camera."


def plain(text: str) -> str:
    """Users' names cannot send control codes to the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def say(*lines: str) -> None:
    for line in lines:
        print(plain(line))


def tell(message: str) -> None:
    from fieldmark.run.runner import console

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


def settings(chosen: dict[str, Any]) -> str:
    return " ".join(f"{key}={','.join(map(str, v)) if isinstance(v, list | tuple) else v}" for key, v in chosen.items())


def percent(share: float | None, sign: str = "") -> str:
    return "unknown" if share is None else f"{share:{sign}.1%}"


def _finding_estimate(found: dict[str, Any]) -> None:
    def figure(name: str, meaning: str, sign: str = "") -> str:
        low, high = (percent(end, sign) for end in found[f"{name}_interval"])
        return f"{percent(found[name], sign)} {meaning} (95% interval {low} to {high})."

    say(
        f"Finding, cross-validated on {counted(found['photos'], 'photo')}:",
        "  Recall: " + figure("recall", "of the marked objects were found"),
        "  Precision: " + figure("precision", "of what was found was a marked object"),
        "  Error of the total count: " + figure("count_error", "of the marked number", "+"),
        "  Error of one photo's count: " + figure("photo_count_error", "on average, too high or too low"),
    )


def estimate(found: dict[str, Any]) -> None:
    if "finding" in found:
        _finding_estimate(found["finding"])
        if found["finding"]["one_class"]:
            say(_PROVISO)
            return
        say("Naming, of the marked objects:")
    _naming_estimate(found, "objects" if "finding" in found else "photos")


def _naming_estimate(found: dict[str, Any], things: str) -> None:
    if found.get("hard_cases"):
        say("Estimated accuracy: none, since a project's labels are its hardest photos. An audit measures the pile.")
        return
    if found["accuracy"] is None:
        say(
            "Estimated accuracy: none; there are too few independent photos to test on. Add more of each class; "
            "copies, and photos of one burst or group, count as one."
        )
        return
    low, high = found["interval"]
    say(
        f"Estimated accuracy: {found['accuracy']:.1%} (95% interval {low:.1%} to {high:.1%}), "
        f"cross-validated on {found['photos']} {things}.",
        _PROVISO,
    )
    if found["weakest"]:
        say("Weakest classes: " + ", ".join(f"{label} ({accuracy:.0%})" for label, accuracy in found["weakest"]))
    if found["confused"]:
        say("Most confused: " + ", ".join(f"{one} with {other} ({count})" for one, other, count in found["confused"]))
    if found["not_evaluated"]:
        say(f"Trained but not evaluated, since each has only one independent photo: {some(found['not_evaluated'], 20)}")


def missing_files(paths: list[Path], project: Path) -> None:
    if paths:
        missing = "1 photo is missing:" if len(paths) == 1 else f"{len(paths):,} photos are missing, such as"
        tell(
            f"{missing} {paths[0]}. Missing photos keep their labels and still count, since they may be away on a card "
            f"or drive. If they have moved, give 'fieldmark label {project}' their new folder; if they are gone for "
            "good, give it --forget-missing."
        )
