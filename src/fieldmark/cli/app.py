"""The `fieldmark` command. Each command imports its own work, so that `--help` is quick."""

import gc
import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from fieldmark.cli.options import (
    Backbone,
    Cluster,
    Data,
    Device,
    Jobs,
    Json,
    Method,
    Model,
    NoBoxes,
    Photos,
    Seed,
    Settings,
    Weights,
    learning,
    running,
)
from fieldmark.errors import InputError

app = typer.Typer(
    help="Tell look-alike categories apart from a few photos per class, and see which parts decided.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("fieldmark", version("fieldmark"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Show the version and exit.")] = False,
) -> None:
    pass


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
    settings: Settings = None,
    backbone: Backbone = None,
    seed: Seed = 0,
    with_photos: Annotated[bool, Option("--with-photos", help="Embed thumbnails, for explanations elsewhere.")] = False,
    no_boxes: NoBoxes = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
    device: Device = "cpu",
) -> None:
    """Learn classes from labelled photos, and estimate the accuracy."""
    from fieldmark.cli import training

    with running(jobs, cluster, device) as options:
        options |= learning(method, settings, backbone) | {"seed": seed, "with_photos": with_photos}
        training.train(data, output, not no_boxes, options)


@app.command()
def predict(
    model: Model,
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Photos, folders, a table or MegaDetector's JSON.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="A .csv or .jsonl file; an earlier one is brought up to date."),
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Start the output file anew.")] = False,
    top: Annotated[int, Option(min=1, metavar="K", help="How many guesses to give.")] = 1,
    sort_into: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also copy each photo to a folder for its answer.")
    ] = None,
    min_confidence: Annotated[float, Option(min=0, max=1, metavar="P", help="For MegaDetector's boxes.")] = 0.2,
    no_boxes: NoBoxes = False,
    backbone: Weights = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    device: Device = "cpu",
) -> None:
    """Label photos: a CSV row for each photo or box."""
    from fieldmark.cli import answering

    with running(jobs, cluster, device) as options:
        recognizer = answering.open_model(model, options, backbone, not no_boxes)
        answering.predict(recognizer, paths, output, overwrite, top, sort_into, min_confidence, not no_boxes)


@app.command()
def evaluate(
    model: Model,
    data: Data,
    json: Json = False,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Also write a report with plots and photos.")
    ] = None,
    photos: Photos = None,
    no_boxes: NoBoxes = False,
    backbone: Weights = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    device: Device = "cpu",
) -> None:
    """Measure a model's accuracy on labelled photos."""
    from fieldmark.cli import answering

    with running(jobs, cluster, device) as options:
        recognizer = answering.open_model(model, options, backbone, not no_boxes, photos)
        answering.evaluate(recognizer, data, json, not no_boxes, report)


@app.command()
def explain(
    model: Model,
    photo: Annotated[Path, Argument(metavar="PHOTO")],
    versus: Annotated[str | None, Option(metavar="CLASS", help="The rival; the runner-up by default.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE.png", help="Draw the explanation.")] = None,
    json: Json = False,
    box: Annotated[str | None, Option(metavar="X,Y,WIDTH,HEIGHT", help="Where the object is, in pixels.")] = None,
    photos: Photos = None,
    no_boxes: NoBoxes = False,
    backbone: Weights = None,
) -> None:
    """Show which parts decided for one class and against another."""
    from fieldmark.cli import answering

    recognizer = answering.open_model(model, {}, backbone, not no_boxes, photos)
    answering.explain(recognizer, photo, versus, output, json, None if no_boxes else box)


@app.command()
def search(
    query: Annotated[Path, Argument(metavar="QUERY", help="A photo.")],
    folder: Annotated[Path, Option("--in", metavar="FOLDER", help="The photos to search, with sub-folders.")],
    model: Annotated[Path | None, Option(metavar="MODEL", help="Compare as this model does.")] = None,
    part: Annotated[str | None, Option(metavar="N", help="Compare only this part, as 'explain' names it.")] = None,
    top: Annotated[int, Option(min=1, metavar="K", help="How many photos to give.")] = 10,
    json: Json = False,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE.png", help="Draw a contact sheet.")] = None,
    no_boxes: NoBoxes = False,
    backbone: Backbone = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    device: Device = "cpu",
) -> None:
    """Find the photos in a folder that are most like one."""
    from fieldmark.cli import answering, looking
    from fieldmark.recognizer import Recognizer

    with running(jobs, cluster, device) as options:
        if model:
            recognizer = answering.open_model(model, options, Path(backbone) if backbone else None, not no_boxes)
        else:
            recognizer = Recognizer(**options, **learning("parts", None, backbone))
        looking.search(recognizer, query, folder, part, top, json, output)


@app.command()
def discover(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Photos, or a table or MegaDetector's JSON of them.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where the pictures and tables go.")],
    method: Annotated[str, Option(metavar="NAME", help="parts, parts-classic or templates.")] = "parts",
    settings: Settings = None,
    backbone: Backbone = None,
    seed: Seed = 0,
    no_boxes: NoBoxes = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
    device: Device = "cpu",
) -> None:
    """Learn parts from photos that have no labels."""
    from fieldmark.cli import looking

    with running(jobs, cluster, device) as options:
        looking.discover(folder, output, not no_boxes, options | learning(method, settings, backbone) | {"seed": seed})


@app.command()
def check(
    data: Data,
    json: Json = False,
    method: Method = "parts",
    backbone: Backbone = None,
    no_boxes: NoBoxes = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
    device: Device = "cpu",
) -> None:
    """Find bad files, duplicates and likely wrong labels."""
    from fieldmark.cli import training

    with running(jobs, cluster, device) as options:
        training.check(data, json, not no_boxes, options | learning(method, None, backbone))


@app.command()
def serve(
    model: Model,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 picks a free one.")] = 8000,
    host: Annotated[str, Option(metavar="ADDRESS", help="0.0.0.0 lets in colleagues, with a token.")] = "127.0.0.1",
    photos: Photos = None,
    no_boxes: NoBoxes = False,
    backbone: Weights = None,
    jobs: Jobs = None,
    device: Device = "cpu",
) -> None:
    """Serve a web page that labels and explains photos."""
    from fieldmark.cli import answering, looking

    with running(jobs, None, device) as options:
        looking.serve(answering.open_model(model, options, backbone, not no_boxes, photos), host, port)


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


def run(arguments: list[str] | None = None) -> int:
    """Run a command and return its exit status. Input that cannot be used gets one line.

    Without `arguments`, Typer reads the process's own, and on Windows expands wildcards as other shells do.
    """
    try:
        return app(arguments, prog_name="fieldmark", standalone_mode=False) or 0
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
    # Imports leave many objects and no garbage. Searching them all, on the way in and out, is a third of a short run.
    gc.set_threshold(2000, 10, 100)
    status = run(None if sys.argv[1:] else ["--help"])
    gc.freeze()
    sys.exit(status)
