"""`fieldmark export`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from fieldmark.cli import show
from fieldmark.cli.options import Weights
from fieldmark.core.errors import InputError
from fieldmark.core.project_header import is_project
from fieldmark.core.wording import counted

ANSWERS = (".csv", ".jsonl", ".json")
Format = Literal["coco", "yolo"]


def export(
    source: Annotated[
        Path, Argument(metavar="MODEL|PROJECT|ANSWERS", help="A file that 'train', 'label' or 'predict' made.")
    ],
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="FILE|FOLDER",
            help="For a model, an .onnx file. For answers, a .csv or .jsonl file; .json, for Timelapse or COCO; or a "
            "new folder, which also gets copies of the photos.",
        ),
    ],
    form: Annotated[
        Format | None, Option("--format", help="Write the boxes and labels for a labelling or training tool.")
    ] = None,
    backbone: Weights = None,
) -> None:
    """Write answers for another tool, or a model as an ONNX file for a phone or a web page."""
    from fieldmark.formats.tables.files import TABLES

    if not source.exists():
        raise InputError(f"{source} does not exist; check the path.")
    is_table = source.suffix.lower() in (*TABLES, *ANSWERS)
    if not (is_project(source) or is_table):
        if form:
            raise InputError(f"{source} is no project or file of answers, which --format is for; run predict first.")
        _export_model(source, output, backbone)
    elif form:
        _export_annotations(source, output, form)
    elif is_project(source):
        _export_project(source, output)
    else:
        _export_for_timelapse(source, output)


def _export_model(source: Path, output: Path, backbone: Path | None) -> None:
    from fieldmark.recognizer import load
    from fieldmark.tasks.export import export

    if output.exists() and output.suffix.lower() != ".onnx":
        raise InputError(f"{output} exists and is not an .onnx file, so it will not be replaced; name another file.")
    show.writable(output)
    export(load(source, backbone=backbone), output)
    show.say(f"Exported {output}, {output.stat().st_size / 1e6:.0f} MB.")


def _export_project(source: Path, output: Path) -> None:
    from fieldmark.formats.safekeeping import claimed
    from fieldmark.labelling.project import Project
    from fieldmark.output.project_answers import write_answers

    if output.suffix.lower() not in ANSWERS:
        raise InputError(
            f"{source} is a project, not a model. For its answers, name a .csv, .jsonl or .json file, or give "
            f"--format; for a model, run 'fieldmark train {source} -o MODEL' first."
        )
    show.writable(output)
    with claimed(output), Project(source, verbose=True) as project:
        answers = project.answers()
        write_answers(output, answers)
        show.missing_files(project.missing(), source)
    show.say(f"Exported {counted(len(answers), 'answer')} to {output}.")


def _export_for_timelapse(source: Path, output: Path) -> None:
    from fieldmark.output.exporting import export_timelapse
    from fieldmark.run.runner import Runner

    if output.suffix.lower() != ".json":
        raise InputError(f"{source} holds answers; name a .json file for Timelapse, or give --format coco or yolo.")
    with _writing(output, "timelapse"):
        answers = export_timelapse(output, _rows(source), source, Runner(verbose=True))
    show.say(f"Exported {counted(answers, 'answer')} to {output}.")


def _export_annotations(source: Path, output: Path, form: Format) -> None:
    from fieldmark.output.exporting import annotated_photos, export_coco, export_yolo, with_boxes_only
    from fieldmark.run.runner import Runner

    if output.suffix.lower() in (".csv", ".jsonl", ".onnx", ".txt", ".yaml", ".zip") or (
        form == "yolo" and output.suffix.lower() == ".json"
    ):
        wanted = "a new folder" if form == "yolo" else "a .json file or a new folder"
        raise InputError(f"{form.upper()} cannot be written to {output}; name {wanted}.")
    with _writing(output, form):
        photos = annotated_photos(_rows(source), source, Runner(verbose=True))
        if form == "yolo":
            photos = with_boxes_only(photos)
            export_yolo(output, photos)
        else:
            export_coco(output, photos)
    scores = [annotation.score for photo in photos for annotation in photo.annotations]
    checked = scores.count(None)
    show.say(
        f"Exported {counted(len(photos), 'photo')} with {counted(len(scores), 'object')} to {output}: "
        f"{checked:,} checked, and {len(scores) - checked:,} marked as a model's guesses."
    )


@contextmanager
def _writing(output: Path, form: str) -> Iterator[None]:
    from fieldmark.formats.safekeeping import claimed
    from fieldmark.output.exporting import require_replaceable

    require_replaceable(output, form)
    if not output.is_dir():
        show.writable(output)
    with claimed(output):
        yield


def _rows(source: Path) -> list[dict[str, Any]]:
    from fieldmark.formats.tables.counts_file import read_answers
    from fieldmark.labelling.project import Project
    from fieldmark.record.rows import rows

    if not is_project(source):
        return list(read_answers(source))
    with Project(source, verbose=True) as project:
        return rows(project.answers())
