"""The options that commands share, and what they mean to a `Recognizer`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from fieldmark.core.errors import InputError

if TYPE_CHECKING:
    from fieldmark.recognizer import Recognizer

Model = Annotated[Path, Argument(metavar="MODEL", help="A model file made by 'fieldmark train'.")]
_DATA = "Class folders, a label table, or an export: COCO, YOLO, Pascal VOC, Camtrap DP, Label Studio, CVAT and more."
Data = Annotated[list[Path], Argument(metavar="DATA...", help=_DATA)]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
NoBoxes = Annotated[bool, Option("--no-boxes", help="Ignore boxes and use whole photos.")]
Columns = Annotated[
    list[str] | None, Option("--column", metavar="ROLE=NAME", help="A table's column for a role, as in label=Species.")
]
ClassLevel = Annotated[
    int | None, Option(min=1, max=2, metavar="N", help="2 if the class folders lie inside stations' folders.")
]
Jobs = Annotated[int | None, Option(min=1, max=1024, metavar="N", help="Threads; one per core by default.")]
Method = Annotated[str, Option(metavar="NAME", help="One of those that 'fieldmark methods' lists.")]
Weights = Annotated[Path | None, Option("--backbone", metavar="FOLDER", help="Where the model's DINOv2 weights are.")]
Backbone = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="dinov2-small (the default), dinov2-base, dinov2-with-registers-small, "
        "dinov2-with-registers-base, or a folder with the publisher's files.",
    ),
]
Settings = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N")]
Photos = Annotated[
    Path | None, Option(metavar="FOLDER", exists=True, file_okay=False, help="Where the training photos are now.")
]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler whose workers read the photos.")]
Device = Annotated[str, Option(metavar="NAME", help="Where the backbone runs: cpu or cuda.")]

logging.getLogger("fieldmark.photos").setLevel(logging.INFO)  # the command says what it took each source for


def named_columns(pairs: list[str] | None) -> dict[str, str]:
    if wrong := [pair for pair in pairs or [] if "=" not in pair]:
        raise InputError(f"--column takes ROLE=NAME, as in label=Species, not {wrong[0]!r}.")
    return {role.strip().lower(): name for role, _, name in (pair.partition("=") for pair in pairs or [])}


@contextmanager
def running(jobs: int | None, address: str | None, device: str) -> Iterator[dict[str, Any]]:
    """Where the work runs. A cluster is reached first, so that a wrong address costs nothing."""
    from fieldmark.run.cluster import connect

    with nullcontext() if address is None else connect(address) as client:
        yield {"n_jobs": jobs, "cluster": client, "device": device, "verbose": True}


def learning(method: str, pairs: list[str] | None, backbone: str | None) -> dict[str, Any]:
    settings = {}
    for pair in pairs or []:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not {pair!r}; 'fieldmark methods' lists the keys.")
        settings[key.strip().replace("-", "_")] = value.strip()
    return {"method": method, "settings": settings | ({"backbone": backbone} if backbone else {})}


def open_model(
    path: Path, running: dict[str, Any], backbone: Path | None, boxes: bool, photos: Path | None = None
) -> "Recognizer":
    """`running` holds the `Recognizer`'s options for where the work runs."""
    from fieldmark.model.feature_check import reference_features
    from fieldmark.recognizer import load

    model = load(path, photos=photos, backbone=backbone).set_params(**running)
    model.uses_boxes_ &= boxes
    if model.predictor_.graph and model.device == "cpu" and model.cluster is None:
        model.predictor_.graph.open_meanwhile()
    extractor = model.recipe_.extractor.on(model.device)
    if model.device != "cpu" and model.cluster is None:  # a missing device is refused before any output is replaced
        for describer in extractor.describers:
            reference_features(describer)
    return model
