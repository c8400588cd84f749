"""`fieldmark predict`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fieldmark.cli import show
from fieldmark.cli.options import Cluster, Device, Jobs, Model, NoBoxes, Weights, open_model, running
from fieldmark.core.errors import InputError


def predict(
    model: Model,
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Photos, folders, a table or MegaDetector's JSON.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="A .csv or .jsonl file; an earlier one is brought up to date."),
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Start the output file anew.")] = False,
    top: Annotated[int, Option(min=1, metavar="K", help="How many guesses to give.")] = 1,
    sort_into: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also copy each photo to a folder for its answer.")
    ] = None,
    min_confidence: Annotated[float, Option(min=0, max=1, metavar="P", help="For MegaDetector's boxes.")] = 0.2,
    no_boxes: NoBoxes = False,
    backbone: Weights = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    device: Device = "cpu",
) -> None:
    """Label photos: a CSV row for each photo or box."""
    from fieldmark.output.answer_file import AnswerFile, claimed
    from fieldmark.output.sorting import Sorter, outside
    from fieldmark.output.writing import print_answers, update_answers
    from fieldmark.photos.sources import read_unlabelled

    with running(jobs, cluster, device) as options:
        recognizer = open_model(model, options, backbone, not no_boxes)
        photos = read_unlabelled(paths, boxes=not no_boxes, min_confidence=min_confidence)
        photos = outside(sort_into, photos, paths) if sort_into else photos
        recognizer.predictor_.require_boxes(photos)
        top, sorter = min(top, len(recognizer.classes_)), sort_into and Sorter(sort_into)
        note = sorter.note if sorter else lambda photo, row: None
        if output:
            if output.exists() and any(output.samefile(path) for path in paths):
                raise InputError(f"{output} is also an input; name another output file.")
            show.writable(output)
            with claimed(output):
                file = AnswerFile(output, recognizer.fingerprint_, top, overwrite=overwrite)
                update_answers(file, recognizer, photos, top, note)
        else:  # rows and a progress bar cannot share a terminal
            print_answers(recognizer.set_params(verbose=not sys.stdout.isatty()), photos, top, note)
    if sorter:
        sorter.sort()
