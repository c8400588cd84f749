"""`fieldmark explain`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fieldmark.cli import show
from fieldmark.cli.options import Json, Model, NoBoxes, Photos, Weights, open_model

LISTED = 8
"""Parts that get a line each. The rest are small change, and share one."""


def explain(
    model: Model,
    photo: Annotated[Path, Argument(metavar="PHOTO", help="The photo whose answer you want to understand.")],
    versus: Annotated[
        str | None, Option(metavar="CLASS", help="The class to compare the answer with; the second best by default.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.png", help="Also draw the explanation.")
    ] = None,
    json: Json = False,
    box: Annotated[str | None, Option(metavar="X,Y,WIDTH,HEIGHT", help="Where the object is, in pixels.")] = None,
    photos: Photos = None,
    no_boxes: NoBoxes = False,
    backbone: Weights = None,
) -> None:
    """Show what in a photo decided its label."""
    from fieldmark.photos.photo import Photo, typed_box
    from fieldmark.views import canvas
    from fieldmark.views.plate import plate

    recognizer = open_model(model, {}, backbone, not no_boxes, photos)
    if output:
        canvas.require_replaceable(output)
        show.writable(output)
    explanation = recognizer.explain(Photo(photo, typed_box(box) if box and not no_boxes else None), versus)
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
