"""`fieldmark counts`."""

import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fieldmark.cli import show
from fieldmark.cli.options import Json
from fieldmark.core.errors import InputError

log = logging.getLogger(__name__)


def counts(
    answers: Annotated[
        Path, Argument(metavar="PROJECT|ANSWERS", help="A project, or a .csv or .jsonl file that predict wrote.")
    ],
    by: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="Count apart by a column of the answers, or by path, folder, hour, day, month or year.",
        ),
    ] = None,
    event_gap: Annotated[
        float | None,
        Option(
            min=0,
            metavar="MINUTES",
            help="The pause that ends an event; 30 by default. With 0, every photo shows other individuals.",
        ),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.csv", help="Write the counts to a file, zeros included.")
    ] = None,
    json: Json = False,
) -> None:
    """Count the photos, individuals and events of each class."""
    from fieldmark.core.project_header import is_project
    from fieldmark.formats.tables.counts_file import read_answers, write_counts
    from fieldmark.record.counts import count
    from fieldmark.record.events import EVENT_GAP

    by, gap = list(dict.fromkeys(by or [])), EVENT_GAP if event_gap is None else event_gap
    if output and output.suffix.lower() != ".csv":
        raise InputError(f"The output {output} must end in .csv.")
    if is_project(answers):
        from fieldmark.labelling.project import Project

        with Project(answers, verbose=True) as project:
            lines = project.count_table(by, event_gap)
            show.missing_files(project.missing(), answers)
    else:
        lines = count(read_answers(answers), by, event_gap)
    if output:
        show.writable(output)
        write_counts(output, lines, by)
    if json:
        show.as_json(lines)
    elif output:
        show.say(f"Wrote the counts to {output}.")
    else:
        show_counts(lines)
    _name_units(lines, gap)


def _name_units(lines: list[dict[str, Any]], gap: float) -> None:
    photos, objects, individuals = (sum(line[name] for line in lines) for name in ("photos", "objects", "individuals"))
    if objects > photos:
        estimates = "estimate, low and high count objects" if "estimate" in lines[0] else "objects counts boxes"
        log.warning(f"The columns photos and checked count whole photos; {estimates}.")
    if individuals != objects and gap:
        log.warning(
            f"Photos from one camera with under {gap:g} minutes between them are taken to show the same individuals. "
            "If each shows others, as slides or leaves do, pass --event-gap 0."
        )


def show_counts(lines: list[dict[str, Any]]) -> None:
    if not lines:
        show.say("There are no answers to count.")
        return
    names = [name for name in lines[0] if name != "status"]
    shown = [line | {"label": line["label"] or f"({line['status']})"} for line in lines]
    table = [names, *(["-" if line[name] in (None, "") else str(line[name]) for name in names] for line in shown)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    sides = [">" if any(isinstance(line[name], int) for line in lines) else "<" for name in names]
    for cells in table:
        show.say("  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(cells, sides, widths, strict=True)))
