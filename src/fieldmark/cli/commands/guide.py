"""`fieldmark guide`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fieldmark.cli import show
from fieldmark.cli.options import Device, Jobs, Json, Model, Photos, Weights, open_model, running


def guide(
    model: Model,
    classes: Annotated[
        list[str] | None,
        Argument(metavar="CLASS", help="The classes to compare; by default those that look most alike."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.html", help="Write the guide with pictures.")
    ] = None,
    json: Json = False,
    top: Annotated[int | None, Option(min=1, metavar="N", help="How many look-alike pairs; 20 by default.")] = None,
    photos: Photos = None,
    backbone: Weights = None,
    jobs: Jobs = None,
    device: Device = "cpu",
) -> None:
    """Show what tells each look-alike pair of classes apart."""
    from fieldmark.core.files import replacing
    from fieldmark.tasks.guide import pairs
    from fieldmark.views.guide import guide_page
    from fieldmark.views.pages import require_replaceable

    if output:
        require_replaceable(output, "guide")
        show.writable(output)
    with running(jobs, None, device) as options:
        found = pairs.guide(open_model(model, options, backbone, True, photos), *classes or (), top=top or pairs.TOP)
    if output:
        with replacing(output) as file:
            file.write(guide_page(found).encode())
    if json:
        show.as_json(found.to_dict())
        return
    for entry in found.pairs:
        show.say(*entry.lines)
    if found.left_out:
        show.say(f"{found.left_out} more look-alike pairs are left out; name their classes, or raise --top.")
    show.tell(f"Open {output} to see these parts." if output else "To see these parts, add -o guide.html.")
