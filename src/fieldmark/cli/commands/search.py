"""`fieldmark search`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fieldmark.cli import show
from fieldmark.cli.options import Backbone, Cluster, Device, Jobs, Json, NoBoxes, learning, open_model, running


def search(
    query: Annotated[Path, Argument(metavar="QUERY", help="The photo to find others like.")],
    folder: Annotated[Path, Option("--in", metavar="FOLDER", help="The photos to search, with sub-folders.")],
    model: Annotated[Path | None, Option(metavar="MODEL", help="Compare as this model does.")] = None,
    part: Annotated[
        str | None, Option(metavar="N|NAME", help="Compare only this part, by its number or name in 'explain'.")
    ] = None,
    top: Annotated[int, Option(min=1, metavar="K", help="How many photos to give.")] = 10,
    json: Json = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.png", help="Also draw the photos found.")
    ] = None,
    no_boxes: NoBoxes = False,
    backbone: Backbone = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    device: Device = "cpu",
) -> None:
    """Find the photos in a folder that are most like one."""
    from fieldmark.photos.photo import Photo
    from fieldmark.recognizer import Recognizer
    from fieldmark.tasks.search.folder_index import index
    from fieldmark.tasks.search.index import describe_query
    from fieldmark.tasks.search.spaces import space_of
    from fieldmark.views import canvas

    with running(jobs, cluster, device) as options:
        if model:
            recognizer = open_model(model, options, Path(backbone) if backbone else None, not no_boxes)
        else:
            recognizer = Recognizer(**options, **learning("parts", None, backbone))
        if output:
            canvas.require_replaceable(output)
            show.writable(output)
        row, region, box = describe_query(space_of(recognizer), query, part)  # first, since it may fail
        hits = index(folder, recognizer).nearest(row, region, top + 1)
        hits = [hit for hit in hits if not (output and output.exists() and output.samefile(hit.path))][:top]
        if output:
            from fieldmark.views.sheets import contact_sheet

            canvas.save(contact_sheet(Photo(query), hits, None if region is None else box), output)
        if json:
            show.as_json([{"path": hit.path, "score": hit.score} for hit in hits])
        else:
            show.say(*(f"{hit.score:.3f}  {hit.path}" for hit in hits))
