"""`fieldmark predict`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fieldmark.cli import show
from fieldmark.cli.options import (
    Cluster,
    Columns,
    Device,
    Jobs,
    Model,
    NoBoxes,
    Weights,
    named_columns,
    open_model,
    running,
)
from fieldmark.core.errors import InputError


def predict(
    model: Model,
    paths: Annotated[
        list[Path], Argument(metavar="PATH", help="Photos, folders, a table, an export or a detector's JSON.")
    ],
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .csv or .jsonl file, which a rerun brings up to date; or .json, for Timelapse.",
        ),
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Start the output file anew. One that you have edited is copied first.")
    ] = False,
    top: Annotated[int, Option(min=1, metavar="K", help="How many guesses to give for each photo.")] = 1,
    sort_into: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also copy each photo to a folder for its answer.")
    ] = None,
    draw: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also draw each photo with its boxes and counts.")
    ] = None,
    xmp: Annotated[bool, Option("--xmp", help="Also write each label to a .xmp file, for photo managers.")] = False,
    min_confidence: Annotated[
        float | None,
        Option(
            min=0,
            max=1,
            metavar="P",
            help="The least confidence of a detector's box; by default what its file recommends, or else 0.2.",
        ),
    ] = None,
    burst_gap: Annotated[
        float | None, Option(min=0, metavar="SECONDS", help="The longest pause within a burst; 5 by default.")
    ] = None,
    column: Columns = None,
    no_boxes: NoBoxes = False,
    backbone: Weights = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    device: Device = "cpu",
) -> None:
    """Label new photos with a model."""
    with running(jobs, cluster, device) as options:
        recognizer = open_model(model, options, backbone, not no_boxes)
        # These load while the model's graph opens.
        from fieldmark.formats.detections.batch_json import is_ours
        from fieldmark.formats.folders.drawn_folder import is_drawn, require_folder
        from fieldmark.formats.folders.sorting import Sorter, outside
        from fieldmark.formats.keywords.sidecars import failure_message, update_sidecars
        from fieldmark.formats.safekeeping import claimed
        from fieldmark.formats.sources import read_unlabelled
        from fieldmark.output.corrections import photo_sources
        from fieldmark.output.view import View
        from fieldmark.output.writing import label_source, print_answers, update_answers, write_json
        from fieldmark.photos.bursts import GAP
        from fieldmark.record.label_source import LabelSource
        from fieldmark.record.named_files import NamedFiles

        photos = read_unlabelled(
            photo_sources(paths, output),
            boxes=not no_boxes,
            min_confidence=min_confidence,
            columns=named_columns(column),
        )
        photos = outside(sort_into, photos, paths) if sort_into else photos
        if draw:
            require_folder(draw)
            photos = [photo for photo in photos if not is_drawn(photo.name)]  # a shell's pattern may name them
        if recognizer.finds_:  # a photo that comes with boxes has only those named
            boxed = {photo.name for photo in photos if photo.box}
            photos = [photo for photo in photos if photo.box or photo.name not in boxed]
        recognizer.predictor_.require_boxes(photos)
        top, gap = min(top, len(recognizer.classes_)), GAP if burst_gap is None else burst_gap
        sorter = Sorter(sort_into) if sort_into else None
        named, source = NamedFiles() if sorter or xmp or draw else None, LabelSource()
        if output:
            if output.exists() and any(output.samefile(path) for path in paths):
                raise InputError(f"{output} is also an input; name another output file.")
            show.writable(output)
            with claimed(output):
                if output.suffix.lower() != ".json":
                    is_new = overwrite or not output.exists()
                    view = View(output, photos, paths, recognizer, top, overwrite=overwrite)
                    update_answers(view, recognizer, named, gap)
                    source = label_source(view, is_new=is_new)
                elif overwrite or not output.exists() or is_ours(output):
                    source = write_json(output, recognizer, photos, top, named, paths)
                else:
                    raise InputError(f"{output} exists and holds no answers; name another file or pass --overwrite.")
        else:  # rows and a progress bar cannot share a terminal
            print_answers(recognizer.set_params(verbose=not sys.stdout.isatty()), photos, top, named, gap)
    files = list(named or ())
    failures = update_sidecars(files, source) if xmp else []
    if sorter:
        sorter.sort(files, source)
    if draw:
        from fieldmark.views.counted import draw_counted

        draw_counted(draw, files, recognizer.classes_.tolist(), recognizer.runner)
    if failures:
        raise InputError(failure_message(failures))
