"""The `fieldmark` command. Each command imports its own work, so that `--help` is quick."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fieldmark.errors import InputError

app = typer.Typer(
    help="Tell look-alike categories apart from a few photos per class, and see which parts decided.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Model = Annotated[Path, Argument(metavar="MODEL", help="A model file made by 'fieldmark train'.")]
_DATA = "Class folders, train/ and test/ folders of them, a label table, CUB-200-2011 or Stanford Dogs."
Data = Annotated[list[Path], Argument(metavar="DATA...", help=_DATA)]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
NoBoxes = Annotated[bool, Option("--no-boxes", help="Ignore boxes and use whole photos.")]
Jobs = Annotated[int | None, Option(min=1, max=1024, metavar="N", help="Threads; one per core by default.")]
Method = Annotated[str, Option(metavar="NAME", help="One of those that 'fieldmark methods' lists.")]
Weights = Annotated[Path | None, Option("--backbone", metavar="FOLDER", help="Where the model's DINOv2 weights are.")]
Backbone = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="dinov2-small (the default), dinov2-base, dinov2-with-registers-small, "
        "dinov2-with-registers-base, or a folder with the publisher's files.",
    ),
]


@app.command()
def demo(folder: Annotated[Path, Argument(metavar="[FOLDER]")] = Path("fieldmark-demo")) -> None:
    """Train, evaluate and explain on drawn birds; no download."""
    from fieldmark.cli import training

    training.demo(folder)


@app.command()
def train(
    data: Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    method: Method = "parts",
    settings: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting.")] = None,
    backbone: Backbone = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, metavar="N")] = 0,
    with_photos: Annotated[bool, Option("--with-photos", help="Embed thumbnails, for explanations elsewhere.")] = False,
    no_boxes: NoBoxes = False,
    jobs: Jobs = None,
) -> None:
    """Learn classes from labelled photos, and estimate the accuracy."""
    from fieldmark.cli import training

    training.train(data, output, method, settings or [], backbone, seed, with_photos, not no_boxes, jobs)


@app.command()
def predict(
    model: Model,
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Photos, folders, a table or MegaDetector's JSON.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="A .csv or .jsonl file; this model's own is resumed."),
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the output file.")] = False,
    top: Annotated[int, Option(min=1, metavar="K", help="How many guesses to give.")] = 1,
    sort_into: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also copy each photo to a folder for its answer.")
    ] = None,
    min_confidence: Annotated[float, Option(min=0, max=1, metavar="P", help="For MegaDetector's boxes.")] = 0.2,
    no_boxes: NoBoxes = False,
    backbone: Weights = None,
    jobs: Jobs = None,
) -> None:
    """Label photos: a CSV row for each photo or box."""
    from fieldmark.cli import answering

    recognizer = answering.open_model(model, jobs, backbone)
    answering.predict(recognizer, paths, output, overwrite, top, sort_into, min_confidence, not no_boxes)


@app.command()
def evaluate(
    model: Model, data: Data, json: Json = False, no_boxes: NoBoxes = False, backbone: Weights = None, jobs: Jobs = None
) -> None:
    """Measure a model's accuracy on labelled photos."""
    from fieldmark.cli import answering

    answering.evaluate(answering.open_model(model, jobs, backbone), data, json, not no_boxes)


@app.command()
def explain(
    model: Model,
    photo: Annotated[Path, Argument(metavar="PHOTO")],
    versus: Annotated[str | None, Option(metavar="CLASS", help="The rival; the runner-up by default.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE.png", help="Draw the explanation.")] = None,
    json: Json = False,
    box: Annotated[str | None, Option(metavar="X,Y,WIDTH,HEIGHT", help="Where the object is, in pixels.")] = None,
    photos: Annotated[
        Path | None, Option(metavar="FOLDER", exists=True, file_okay=False, help="Where the training photos are now.")
    ] = None,
    no_boxes: NoBoxes = False,
    backbone: Weights = None,
) -> None:
    """Show which parts decided for one class and against another."""
    from fieldmark.cli import answering

    answering.explain(
        answering.open_model(model, None, backbone, photos), photo, versus, output, json, box, not no_boxes
    )


@app.command()
def check(
    data: Data,
    json: Json = False,
    method: Method = "parts",
    backbone: Backbone = None,
    no_boxes: NoBoxes = False,
    jobs: Jobs = None,
) -> None:
    """Find bad files, duplicates and likely wrong labels."""
    from fieldmark.cli import training

    training.check(data, json, method, backbone, not no_boxes, jobs)


@app.command()
def info(model: Model, json: Json = False) -> None:
    """Describe a model file."""
    from fieldmark.cli import show

    show.info(model, json)


@app.command()
def methods() -> None:
    """List each method, its source and its settings."""
    from fieldmark.cli import show

    show.methods()


def run(arguments: list[str]) -> int:
    """Run a command and return its exit status. Input that cannot be used gets one line."""
    try:
        return app(arguments or ["--help"], prog_name="fieldmark", standalone_mode=False) or 0
    except InputError as error:
        message = str(error)
    except typer.TyperException as error:
        message = f"{error.format_message()} See --help."
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        message = f"{error.filename or 'A file'} cannot be used: {error.strerror or error}."
    except MemoryError:
        message = "There is not enough memory; use fewer photos, fewer --jobs or smaller settings."
    print("Error:", *message.split(), file=sys.stderr)
    return 2


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(run(sys.argv[1:]))
