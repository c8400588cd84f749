"""The default method on real test photos. Rounding on another processor moves each figure by about a point."""

import numpy as np

import fieldmark
from fieldmark.trust.thresholds import right_in_least_confident_fifth


def test_real_leaves_are_told_apart_and_ok_keeps_its_promise(data):
    """It gets 93% right and calls 79% ok. The bounds leave room for rounding; the probe gets about 80% right."""
    model = fieldmark.Recognizer().fit(fieldmark.read_labelled(data / "leaves", "train"))
    assert model.estimate_["accuracy"] > 0.85

    answers = list(model.answers(fieldmark.read_labelled(data / "leaves", "test")[::4]))
    right = np.array([answer.label == answer.photo.label for answer in answers])
    ok = np.array([answer.status == "ok" for answer in answers])
    confidence = np.array([answer.confidence for answer in answers])
    assert len(answers) == 150 and right.mean() >= 0.89
    assert ok.mean() >= 0.68 and right[ok].mean() >= 0.95
    assert right_in_least_confident_fifth(confidence[ok], right[ok]) >= 0.8

    birds = sorted((data / "birds200" / "train").glob("*/*"))[::150]
    assert {answer.status for answer in model.answers(birds)} == {"unknown"}
