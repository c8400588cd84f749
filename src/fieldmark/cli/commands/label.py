"""`fieldmark label`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fieldmark.cli import show
from fieldmark.cli.options import Backbone, ClassLevel, Columns, Device, Jobs, NoBoxes, named_columns
from fieldmark.core.errors import InputError
from fieldmark.core.wording import counted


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
    author: Annotated[
        str | None, Option("--as", metavar="NAME", help="Whose decisions these are; by default your user name.")
    ] = None,
    forget_missing: Annotated[
        bool, Option("--forget-missing", help="Take photos whose files are gone for good out of the pile.")
    ] = False,
    no_boxes: NoBoxes = False,
    column: Columns = None,
    class_level: ClassLevel = None,
    backbone: Backbone = None,
    jobs: Jobs = None,
    device: Device = "cpu",
) -> None:
    """Label a pile of photos in a web page, naming only a few."""
    from fieldmark.formats.sources import read_labelled, read_unlabelled
    from fieldmark.labelling.project import Project
    from fieldmark.labelling.session import Session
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
    with Project(project, backbone=backbone, author=author, n_jobs=jobs, device=device) as opened:
        opened.file.require_writable()
        opened.record.add(photos, complete=True)
        opened.add_labels(labels)
        if forget_missing:
            show.say(f"Took {counted(opened.forget_missing(), 'missing photo')} out of the pile.")
        with Session(opened) as session:
            run_server(create_labelling_app(session), "127.0.0.1", port)
