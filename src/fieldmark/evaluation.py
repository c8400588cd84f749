"""How often a model is right on labelled photos."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import Any

from fieldmark.errors import InputError
from fieldmark.photos.photo import Photo, some
from fieldmark.recognizer import Recognizer

log = logging.getLogger(__name__)


def evaluate(model: Recognizer, photos: Sequence[Photo]) -> dict[str, Any]:
    """Accuracies of the best guesses, whatever their status. Classes match by name.

    Photos that cannot be read, or whose class was never trained, are counted apart.
    """
    model.require_boxes(photos)
    classes = [str(label) for label in model.classes_]
    known, trained = set(classes), set(model.examples_.digests)
    never_trained = Counter(str(photo.label) for photo in photos if str(photo.label) not in known)
    if never_trained.total() == len(photos):
        raise InputError(
            f"None of these classes was trained ({some(list(never_trained))}); the model has {some(classes)}."
        )
    total, right, statuses = Counter[str](), Counter[str](), Counter[str]()
    top5, seen, unreadable = 0, 0, []
    for answer in model.answers([photo for photo in photos if str(photo.label) in known]):
        if answer.status == "error":
            log.warning(f"Left out {answer.photo.name}: {answer.message}.")
            unreadable.append(answer.photo.name)
            continue
        truth, guesses = str(answer.photo.label), [str(label) for label, _ in answer.ranking(5)]
        total[truth] += 1
        right[truth] += guesses[0] == truth
        top5 += truth in guesses
        statuses[answer.status] += 1
        seen += answer.digest in trained
    if not total:
        raise InputError("None of the photos can be read.")
    if never_trained:
        log.warning(f"Never trained, so left out of the accuracy: {some(list(never_trained))}.")
    if seen:
        log.warning(f"{seen} of these photos were trained on, which makes the accuracy too high.")
    return {
        "accuracy": right.total() / total.total(),
        "mean_class_accuracy": sum(right[label] / total[label] for label in total) / len(total),
        "top5_accuracy": top5 / total.total(),
        "per_class": {label: right[label] / total[label] if total[label] else None for label in classes},
        "photos": total.total(),
        "photos_per_class": {label: total[label] for label in classes},
        "statuses": dict(statuses),
        "never_trained": dict(never_trained),
        "seen_in_training": seen,
        "unreadable": unreadable,
    }
