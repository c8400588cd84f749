"""`fieldmark demo`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from fieldmark.cli import show
from fieldmark.cli.commands.evaluate import evaluate
from fieldmark.cli.commands.explain import explain
from fieldmark.cli.commands.train import train


def demo(folder: Annotated[Path, Argument(metavar="[FOLDER]")] = Path("fieldmark-demo")) -> None:
    """Train, evaluate and explain on drawn birds; no download."""
    from fieldmark.demo.birds import SPECIES, write_birds, write_pile

    show.tell(f"Drawing {len(SPECIES)} look-alike warblers in {folder}. The first run also compiles the inner loops.")
    write_birds(folder)
    write_pile(folder / "pile")
    train([folder], model := folder / "warblers.fieldmark", "parts-classic")
    photo, picture, page = folder / "test" / SPECIES[0] / "01.jpg", folder / "explanation.png", folder / "report.html"
    show.say("", "On birds that it has not seen:")
    evaluate(model, [folder], report=page)
    show.say("")
    explain(model, photo, output=picture)
    show.say("", f"Open {page} for the report, and {picture} to see which parts decided.")
    show.say(f"To label a pile of drawn birds, run: fieldmark label {folder / 'survey.db'} {folder / 'pile'}")
