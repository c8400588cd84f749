"""`fieldmark discover`."""

import io
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fieldmark.cli import show
from fieldmark.cli.options import (
    Backbone,
    Cluster,
    Columns,
    Device,
    Jobs,
    NoBoxes,
    Seed,
    Settings,
    learning,
    named_columns,
    open_model,
    running,
)
from fieldmark.core.errors import InputError


def discover(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Photos, or a table or MegaDetector's JSON of them.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where the pictures and tables go.")],
    model: Annotated[
        Path | None, Option("--model", metavar="MODEL", help="Show this model's parts instead of learning new ones.")
    ] = None,
    method: Annotated[
        str | None, Option(metavar="NAME", help="parts (the default), parts-classic or templates.")
    ] = None,
    settings: Settings = None,
    backbone: Backbone = None,
    seed: Seed = 0,
    no_boxes: NoBoxes = False,
    column: Columns = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    device: Device = "cpu",
) -> None:
    """Show a model's parts, or find parts in unlabelled photos."""
    from PIL import Image

    from fieldmark.formats.folders import sorting
    from fieldmark.formats.sources import read_unlabelled
    from fieldmark.tasks import discover as discovery
    from fieldmark.views import canvas, figures, part_tables, plots, sheets

    if model and (method or settings or seed):
        raise InputError("A model brings its own parts, so leave out --method, --set and --seed.")
    photos = sorting.outside(
        output, read_unlabelled(folder, boxes=not no_boxes, columns=named_columns(column)), [folder]
    )
    gallery, matrix, *tables = paths = [
        output / name for name in ("gallery.png", "cooccurrence.png", "cooccurrence.csv", "parts.csv")
    ]
    for path in paths:
        show.writable(path)
    for path in (gallery, matrix):
        canvas.require_replaceable(path)
    if taken := [path for path in tables if path.exists() and not gallery.exists()]:
        raise InputError(
            f"{taken[0]} exists and is not from discover, so it will not be replaced; name another folder."
        )
    with running(jobs, cluster, device) as options:
        if model:
            found = discovery.discover(
                photos, open_model(model, options, Path(backbone) if backbone else None, not no_boxes)
            )
        else:
            found = discovery.discover(photos, **options, **learning(method or "parts", settings, backbone), seed=seed)
    canvas.save(sheets.gallery(found), gallery)
    canvas.save(Image.open(io.BytesIO(figures.rendered(plots.cooccurrence(found), "png"))), matrix)
    part_tables.write_cooccurrence(tables[0], found.names, found.cooccurrence)
    part_tables.write_boxes(tables[1], found.photos, found.names, found.frames, found.boxes, found.fitness)
    parts, count = len(found.names), len(found.photos)
    done = f"Found the model's {parts} parts in {count}" if model else f"Learned {parts} parts from {count}"
    show.say(f"{done} photos:", *(f"    {path}" for path in paths))
    if model:
        show.tell(f"To name one, run: fieldmark name {model} 1=bill")
    else:
        show.tell("These parts are new, so their numbers are no model's. To see a model's own, pass --model.")
