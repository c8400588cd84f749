"""`fieldmark explain`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fieldmark.cli import show
from fieldmark.cli.options import Json, Model, NoBoxes, Photos, Weights, open_model
from fieldmark.core.errors import InputError

LISTED = 8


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
    """Show what in a photo decided for one class and against another."""
    from fieldmark.photos.photo import Photo
    from fieldmark.views import canvas
    from fieldmark.views.plate import plate

    recognizer = open_model(model, {}, backbone, not no_boxes, photos)
    if output:
        canvas.require_replaceable(output)
        show.writable(output)
    explanation = recognizer.explain(Photo(photo, _box(box) if box and not no_boxes else None), versus)
    if output:
        canvas.save(plate(explanation), output)
        show.missing_photos(recognizer.predictor_.examples.has_photos)
    if json:
        show.as_json(explanation.to_dict())
        return
    x, y = explanation.peak
    show.say(explanation.headline, explanation.summary, f"The evidence is strongest at x {x:.0f}, y {y:.0f}.")
    placed = [part for part in explanation.parts if part.box]
    rest = placed[LISTED:] if len(placed) > LISTED + 1 else []
    show.say("Shares of the evidence, + for the answer and - for the rival:")
    for part in (part for part in explanation.parts if part not in rest):
        show.say(f"{part.share:+6.0%}  {part.title}" + (f" at {list(part.box)}" if part.box else ""))
    if rest:
        show.say(f"{sum(part.share for part in rest):+6.0%}  {len(rest)} other parts together")


def _box(text: str) -> tuple[float, float, float, float]:
    try:
        x, y, width, height = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--box takes four numbers, X,Y,WIDTH,HEIGHT, not {text!r}.") from None
    return x, y, width, height
