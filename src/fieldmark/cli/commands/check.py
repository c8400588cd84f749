"""`fieldmark check`."""

from dataclasses import asdict

from fieldmark.cli import show
from fieldmark.cli.options import (
    Backbone,
    ClassLevel,
    Cluster,
    Columns,
    Data,
    Device,
    Jobs,
    Json,
    Method,
    NoBoxes,
    learning,
    named_columns,
    running,
)
from fieldmark.core.wording import counted


def check(
    data: Data,
    json: Json = False,
    method: Method = "parts",
    backbone: Backbone = None,
    no_boxes: NoBoxes = False,
    column: Columns = None,
    class_level: ClassLevel = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    device: Device = "cpu",
) -> None:
    """Find bad files, duplicates and likely wrong labels."""
    from fieldmark.formats.sources import read_labelled
    from fieldmark.photos.listing import MAX_PHOTOS
    from fieldmark.tasks import check as checking

    photos = read_labelled(
        data, None, boxes=not no_boxes, columns=named_columns(column), class_level=class_level, most=MAX_PHOTOS
    )
    with running(jobs, cluster, device) as options:
        findings = checking.check(photos, **options, **learning(method, None, backbone))
    if json:
        show.as_json([asdict(finding) for finding in findings])
        return
    for finding in findings:
        show.say(f"{finding.kind}: {finding.message}", *(f"    {path}" for path in finding.paths))
    show.say(f"Checked {counted(len(photos), 'photo')}: {counted(len(findings), 'finding')}. Nothing was changed.")
