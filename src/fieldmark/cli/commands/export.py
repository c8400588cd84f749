"""`fieldmark export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fieldmark.cli import show
from fieldmark.cli.options import Weights
from fieldmark.core.errors import InputError
from fieldmark.core.project_header import is_project
from fieldmark.core.wording import counted

ANSWERS = (".csv", ".jsonl", ".json")


def export(
    source: Annotated[Path, Argument(metavar="MODEL|PROJECT", help="A file that 'train' or 'label' made.")],
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="For a model, an .onnx file. For a project, a .csv or .jsonl file; or .json, for Timelapse.",
        ),
    ],
    backbone: Weights = None,
) -> None:
    """Write a project's answers, or a model as an ONNX file for a phone or a web page."""
    if is_project(source):
        _export_answers(source, output)
        return
    from fieldmark.recognizer import load
    from fieldmark.tasks.export import export

    if output.exists() and output.suffix.lower() != ".onnx":
        raise InputError(f"{output} exists and is not an .onnx file, so it will not be replaced; name another file.")
    show.writable(output)
    export(load(source, backbone=backbone), output)
    show.say(f"Exported {output}, {output.stat().st_size / 1e6:.0f} MB.")


def _export_answers(source: Path, output: Path) -> None:
    from fieldmark.formats.safekeeping import claimed
    from fieldmark.labelling.project import Project
    from fieldmark.output.project_answers import write_answers

    if output.suffix.lower() not in ANSWERS:
        raise InputError(
            f"{source} is a project, not a model. For its answers, name a .csv, .jsonl or .json file; for a model, "
            f"run 'fieldmark train {source} -o MODEL' first."
        )
    show.writable(output)
    with claimed(output), Project(source, verbose=True) as project:
        answers = project.answers()
        write_answers(output, answers)
        show.missing_files(project.missing(), source)
    show.say(f"Exported {counted(len(answers), 'answer')} to {output}.")
