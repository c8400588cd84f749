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
    Find,
    Jobs,
    Json,
    Method,
    NoBoxes,
    Settings,
    learning,
    named_columns,
    refuse_with_find,
    running,
)
from fieldmark.core.wording import counted


def check(
    data: Data,
    json: Json = False,
    method: Method = "parts",
    find: Find = False,
    settings: Settings = None,
    backbone: Backbone = None,
    no_boxes: NoBoxes = False,
    column: Columns = None,
    class_level: ClassLevel = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    device: Device = "cpu",
) -> None:
    """Find bad files, duplicates, likely wrong labels and unmarked objects."""
    from fieldmark.formats.sources import read_labelled
    from fieldmark.photos.listing import MAX_PHOTOS
    from fieldmark.tasks import check as checking

    if find:
        refuse_with_find(no_boxes=no_boxes, class_level=class_level)
    photos = read_labelled(
        data,
        None,
        boxes=not no_boxes,
        columns=named_columns(column),
        class_level=class_level,
        most=MAX_PHOTOS,
        find=find,
    )
    with running(jobs, cluster, device) as options:
        findings = checking.check(photos, **options, **learning(method, settings, backbone), find=find)
    if json:
        show.as_json([asdict(finding) for finding in findings])
        return
    for finding in findings:
        show.say(f"{finding.kind}: {finding.message}", *(f"    {path}" for path in finding.paths))
    count = len({photo.source for photo in photos}) if find else len(photos)
    show.say(f"Checked {counted(count, 'photo')}: {counted(len(findings), 'finding')}. Nothing was changed.")
