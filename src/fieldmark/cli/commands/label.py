"""`fieldmark label`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fieldmark.cli import show
from fieldmark.cli.options import Backbone, ClassLevel, Columns, Device, Jobs, NoBoxes, named_columns
from fieldmark.core.errors import InputError


def label(
    project: Annotated[
        Path, Argument(metavar="PROJECT", help="The file that keeps your work; it is created if it is missing.")
    ],
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="PATH", help="Photos to add: files, folders, a table or a detector's JSON."),
    ] = None,
    labelled: Annotated[
        list[Path] | None,
        Option("--from", metavar="DATA", help="Labels that you already have, in any form that 'train' reads."),
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="The page's port; 0 picks a free one.")] = 0,
    no_boxes: NoBoxes = False,
    column: Columns = None,
    class_level: ClassLevel = None,
    backbone: Backbone = None,
    jobs: Jobs = None,
    device: Device = "cpu",
) -> None:
    """Label a pile of photos in a web page, naming only a few."""
    from fieldmark.labelling.project import Project
    from fieldmark.labelling.session import Session
    from fieldmark.photos.sources import read_labelled, read_unlabelled
    from fieldmark.web.labelling import create_labelling_app
    from fieldmark.web.server import run_server

    if project.is_dir():
        raise InputError(
            f"{project} is a folder; name the project file first, as in 'fieldmark label survey.db {project}'."
        )
    if not (project.exists() or paths or labelled):
        raise InputError(f"There is no project {project}; to start one, name a folder of photos after it.")
    boxes, columns = not no_boxes, named_columns(column)
    photos = read_unlabelled(paths, boxes=boxes, columns=columns) if paths else []
    labels = []
    if labelled:
        labels = read_labelled(labelled, None, boxes=boxes, columns=columns, class_level=class_level, pile=paths or [])
    show.writable(project)
    with Project(project, backbone=backbone, n_jobs=jobs, device=device) as opened:
        opened.file.require_writable()
        opened.add(photos)
        opened.add_labels(labels)
        with Session(opened) as session:
            run_server(create_labelling_app(session), "127.0.0.1", port)
