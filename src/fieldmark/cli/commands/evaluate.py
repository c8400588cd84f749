"""`fieldmark evaluate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from fieldmark.cli import show
from fieldmark.cli.options import (
    ClassLevel,
    Cluster,
    Columns,
    Data,
    Device,
    Jobs,
    Json,
    Model,
    NoBoxes,
    Photos,
    Weights,
    named_columns,
    open_model,
    running,
)
from fieldmark.core.wording import counted


def evaluate(
    model: Model,
    data: Data,
    json: Json = False,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Also write a report with plots and photos.")
    ] = None,
    photos: Photos = None,
    no_boxes: NoBoxes = False,
    column: Columns = None,
    class_level: ClassLevel = None,
    backbone: Weights = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    device: Device = "cpu",
) -> None:
    """Measure a model's accuracy on labelled photos."""
    from fieldmark.core.files import replacing
    from fieldmark.formats.sources import read_labelled
    from fieldmark.tasks.evaluate import assess

    with running(jobs, cluster, device) as options:
        recognizer = open_model(model, options, backbone, not no_boxes, photos)
        if report:
            from fieldmark.views import pages
            from fieldmark.views import report as views

            pages.require_replaceable(report, "report")
            show.writable(report)
        found = assess(
            recognizer,
            read_labelled(data, "test", boxes=not no_boxes, columns=named_columns(column), class_level=class_level),
        )
        if report:  # first, since a reader of the figures may close the pipe early
            show.missing_photos(recognizer.predictor_.examples.has_photos)
            with replacing(report) as file:
                file.write(views.report(found, model.name).encode())
        if json:
            show.as_json(found.summary())
        else:
            _show(found.summary(), found.advice())


def _show(result: dict[str, Any], advice: str) -> None:
    (low, high), photos = result["accuracy_interval"], counted(result["photos"], "photo")
    show.say(
        f"Accuracy: {result['accuracy']:.1%} on {photos} (95% interval {low:.1%} to {high:.1%})",
        f"Mean over classes: {result['mean_class_accuracy']:.1%}",
        f"Among the top five: {result['top5_accuracy']:.1%}",
        "Status: " + ", ".join(f"{count} {status}" for status, count in sorted(result["statuses"].items())),
        advice,
        "",
    )
    for label, accuracy in result["per_class"].items():
        score = "no data" if accuracy is None else f"{accuracy:.1%} of {result['photos_per_class'][label]}"
        show.say(f"{score:>16}  {label}")
    for label in result["never_trained"]:
        show.say(f"{'never trained':>16}  {label}")
