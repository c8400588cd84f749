"""`fieldmark demo`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from fieldmark.cli import show
from fieldmark.cli.commands.evaluate import evaluate
from fieldmark.cli.commands.explain import explain
from fieldmark.cli.commands.train import train
from fieldmark.core.errors import InputError

HOME = Path("fieldmark-demo")


def demo(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Where the birds and the results go.")] = HOME,
) -> None:
    """Draw some look-alike birds, then train, test and explain."""
    from concurrent.futures import ThreadPoolExecutor

    from fieldmark.demo import birds

    birds.claim(folder)
    show.tell(f"Drawing {len(birds.SPECIES)} kinds of look-alike warbler in {folder}.")
    with ThreadPoolExecutor(1) as meanwhile:  # so that waiting for a network that is not there costs little
        drawing, method = meanwhile.submit(_draw, folder), _best_method()
        drawing.result()

    train([folder / "train"], model := folder / "warblers.fieldmark", method)
    picture, page = folder / "explanation.png", folder / "report.html"
    show.say("", "On birds that it has not seen:")
    evaluate(model, [folder / "test"], report=page)
    show.say("")
    explain(model, _clearest(model, sorted(folder.glob("test/*/0[12].jpg"))), output=picture)
    show.say("", f"Open {page} for the report, and {picture} to see which parts decided.")
    when = "" if method == "parts" else " once the weights can be downloaded"
    show.say(f"To label a pile of drawn birds{when}, run: fieldmark label {folder / 'survey.db'} {folder / 'pile'}")


def _draw(folder: Path) -> None:
    from fieldmark.demo import birds, survey, trays

    birds.write_birds(folder)
    birds.write_pile(folder / "pile")
    survey.write_survey(folder / "survey")
    trays.write_trays(folder / "trays")


def _best_method() -> str:
    from fieldmark.describe.backbone import weights
    from fieldmark.describe.backbone.describer import Backbone

    try:
        weights.converted(Backbone.backbone, Backbone.precision)
    except InputError:
        show.tell("DINOv2's weights cannot be downloaded, so this uses parts-classic, which is less accurate.")
        return "parts-classic"
    return "parts"


def _clearest(model: Path, photos: list[Path]) -> Path:
    """The photo in which one part has the largest share of the evidence."""
    from fieldmark.recognizer import load

    recognizer = load(model)
    return max(photos, key=lambda photo: recognizer.explain(photo).parts[0].share)
