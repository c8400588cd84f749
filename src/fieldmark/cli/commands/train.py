"""`fieldmark train`."""

import zipfile
from pathlib import Path
from typing import Annotated

from typer import Option

from fieldmark.cli import show
from fieldmark.cli.options import (
    Backbone,
    ClassLevel,
    Cluster,
    Columns,
    Data,
    Device,
    Find,
    Jobs,
    Method,
    NoBoxes,
    Seed,
    Settings,
    learning,
    named_columns,
    refuse_with_find,
    running,
)
from fieldmark.core.errors import InputError
from fieldmark.core.wording import counted


def train(
    data: Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    method: Method = "parts",
    find: Find = False,
    unlabelled: Annotated[
        list[Path] | None, Option(metavar="PATH", help="Photos with no labels, to learn from where that helps.")
    ] = None,
    settings: Settings = None,
    backbone: Backbone = None,
    seed: Seed = 0,
    with_photos: Annotated[
        bool,
        Option("--with-photos", help="Keep small copies of the photos in the model, so that it can explain anywhere."),
    ] = False,
    no_boxes: NoBoxes = False,
    column: Columns = None,
    class_level: ClassLevel = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    device: Device = "cpu",
) -> None:
    """Make a model from labelled photos, and estimate its accuracy."""
    from fieldmark.core.project_header import is_project
    from fieldmark.formats.sources import read_labelled, read_unlabelled
    from fieldmark.methods import recipe_for
    from fieldmark.photos.listing import MAX_PHOTOS
    from fieldmark.recognizer import Recognizer

    if not _may_replace(output):
        raise InputError(f"{output} exists and is not a model, so it will not be replaced; name another file.")
    if find:
        refuse_with_find(no_boxes=no_boxes, class_level=class_level)
    with running(jobs, cluster, device) as options:
        model = Recognizer(
            **options, **learning(method, settings, backbone), find=find, seed=seed, with_photos=with_photos
        )
        photos = read_labelled(
            data,
            "train",
            boxes=not no_boxes,
            columns=named_columns(column),
            class_level=class_level,
            most=MAX_PHOTOS,
            find=find,
        )
        show.writable(output)
        projects = list(filter(is_project, data))
        piles = [*(unlabelled or []), *(projects if recipe_for(method).encoder.pools else [])]
        model.fit(photos, unlabelled=read_unlabelled(piles, boxes=not no_boxes) if piles else [])
        if projects:
            model.predictor_.withdraw_estimate()
        model.save(output)
        if model.predictor_.graph and cluster is None:  # compiled now, so that the first answer comes at once
            model.predictor_.graph.session(device)
    if find:
        objects, count = (model.estimate_["finding"][name] for name in ("objects", "photos"))
        marked = f"{counted(objects, 'object')} of {counted(len(model.classes_), 'class')} in {counted(count, 'photo')}"
        show.say(f"Trained to find and name objects, on {marked}: {output}")
    else:
        count = len(model.predictor_.examples.digests)
        show.say(f"Trained on {count:,} photos of {len(model.classes_):,} classes, by the method {method}: {output}")
    show.estimate(model.estimate_)


def _may_replace(path: Path) -> bool:
    from fieldmark.model.file import MANIFEST

    if not path.is_file() or path.suffix == ".fieldmark" or path.stat().st_size == 0:
        return True
    return zipfile.is_zipfile(path) and zipfile.Path(path, MANIFEST).exists()
