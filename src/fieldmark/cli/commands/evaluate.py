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
        find = recognizer.finds_ and not no_boxes
        labelled = read_labelled(
            data, "test", boxes=not no_boxes, columns=named_columns(column), class_level=class_level, find=find
        )
        found = assess(recognizer, labelled)
        if report:  # first, since a reader of the figures may close the pipe early
            show.missing_photos(recognizer.predictor_.examples.has_photos)
            with replacing(report) as file:
                file.write(views.report(found, model.name).encode())
        if json:
            show.as_json(found.summary())
        elif not find:
            _show_naming(found.summary(), found.advice(), "photo")
        else:
            _show_finding(found.summary())
            if len(found.classes) > 1:
                show.say("", "Naming, of the marked objects:")
                _show_naming(found.summary(), found.advice(), "object")


def _show_finding(result: dict[str, Any]) -> None:
    share = {name: show.percent(result[name]) for name in ("recall", "precision", "photo_count_error", "ap50", "map50")}
    show.say(
        f"Found {counted(result['objects_found'], 'object')} in {counted(result['photos_searched'], 'photo')}, "
        f"where {result['objects_marked']:,} are marked.",
        f"Recall: {share['recall']} of the marked objects were found.",
        f"Precision: {share['precision']} of what was found was a marked object.",
        f"Error of the total count: {show.percent(result['count_error'], '+')}; of one photo's: "
        f"{share['photo_count_error']} on average.",
        f"Average precision at an overlap of 0.5: {share['ap50']} without classes (ap50), {share['map50']} with "
        "them (map50).",
    )


def _show_naming(result: dict[str, Any], advice: str, thing: str) -> None:
    (low, high), photos = result["accuracy_interval"], counted(result["photos"], thing)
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
