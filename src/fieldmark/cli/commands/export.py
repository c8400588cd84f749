"""`fieldmark export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fieldmark.cli import show
from fieldmark.cli.options import Model, Weights
from fieldmark.core.errors import InputError


def export(
    model: Model,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The .onnx file to write.")],
    backbone: Weights = None,
) -> None:
    """Write a model as an ONNX file, for a phone or a web page."""
    from fieldmark.recognizer import load
    from fieldmark.tasks.export import export

    if output.exists() and output.suffix.lower() != ".onnx":
        raise InputError(f"{output} exists and is not an .onnx file, so it will not be replaced; name another file.")
    show.writable(output)
    export(load(model, backbone=backbone), output)
    show.say(f"Exported {output}, {output.stat().st_size / 1e6:.0f} MB.")
