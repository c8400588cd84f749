"""`fieldmark counts`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fieldmark.cli import show
from fieldmark.cli.options import Json


def counts(
    answers: Annotated[
        Path, Argument(metavar="PROJECT|ANSWERS", help="A project, or a .csv or .jsonl file that predict wrote.")
    ],
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Count apart by a column of the answers, or by day, month, year or folder."),
    ] = None,
    json: Json = False,
) -> None:
    """Count the photos and bursts of each class."""
    from fieldmark.photos.project_file import is_project
    from fieldmark.tasks.counts import count, read_answers, with_estimates

    by = list(dict.fromkeys(by or []))
    if is_project(answers):
        from fieldmark.labelling.project import Project
        from fieldmark.output.table import rows

        with Project(answers, verbose=True) as project:
            lines = with_estimates(count(rows(project.answers()), by), {} if by else project.counts())
    else:
        lines = count(read_answers(answers), by)
    (show.as_json if json else show_counts)(lines)


def show_counts(lines: list[dict[str, Any]]) -> None:
    if not lines:
        show.say("There are no answers to count.")
        return
    names = [name for name in lines[0] if name != "status"]
    shown = [line | {"label": line["label"] or f"({line['status']})"} for line in lines]
    table = [names, *(["-" if line[name] in (None, "") else str(line[name]) for name in names] for line in shown)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    sides = [">" if isinstance(lines[0][name], int) else "<" for name in names]
    for cells in table:
        show.say("  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(cells, sides, widths, strict=True)))
