"""`fieldmark name`."""

from typing import Annotated

from typer import Argument

from fieldmark.cli import show
from fieldmark.cli.options import Json, Model
from fieldmark.core.errors import InputError

_HELP = "A part's number or name, and what to call it, as in 3=bill. 3= takes its name away."


def name(
    model: Model,
    names: Annotated[list[str] | None, Argument(metavar="PART=NAME", help=_HELP)] = None,
    json: Json = False,
) -> None:
    """Name a model's parts, or list them."""
    from fieldmark.model import file as model_file
    from fieldmark.model.part_names import named, part_numbers, renamed
    from fieldmark.model.registry import stage_from_tree

    if wrong := [pair for pair in names or [] if "=" not in pair]:
        raise InputError(f"A name is given as PART=NAME, as in 3=bill, not {wrong[0]!r}.")
    # The file's tree is edited, so that neither the backbone nor the training photos need be at hand.
    tree = model_file.read(model)
    try:
        *_, locator, _, _ = tree["stages"]
        defaults, given = stage_from_tree(locator).names(), dict(tree["part_names"])
    except (KeyError, TypeError, ValueError) as error:
        raise model_file.damaged(model, error) from error
    if names:
        given = renamed(defaults, given, dict(pair.split("=", 1) for pair in names))
        show.writable(model)
        model_file.write(model, tree | {"part_names": given})
    parts = [(n, text) for n, text in zip(part_numbers(defaults), named(defaults, given), strict=True) if n]
    if json:
        show.as_json([{"number": number, "name": text} for number, text in parts])
    else:
        show.say(*[f"{number:3}  {text}" for number, text in parts] or ["This model has no parts."])
