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
_DATA = "Labelled photos: a folder for each class, a table, a project, or an export such as COCO or YOLO."
Data = Annotated[list[Path], Argument(metavar="DATA", help=_DATA)]
Json = Annotated[bool, Option("--json", help="Print JSON, for a program to read.")]
NoBoxes = Annotated[bool, Option("--no-boxes", help="Use whole photos, even where boxes mark the objects.")]
Find = Annotated[
    bool, Option("--find", help="Every object in DATA's photos is marked, by a box or a point, to be found.")
]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="ROLE=NAME", help="Say which column of a table is which, as in label=Species."),
]
ClassLevel = Annotated[
    int | None,
    Option(
        min=1,
        metavar="N",
        help="1 if the top folders are the classes; 2 if they are sites with classes inside; and so on.",
    ),
]
Jobs = Annotated[
    int | None,
    Option(min=1, max=1024, metavar="N", help="How many photos to work on at once; one per core by default."),
]
Method = Annotated[str, Option(metavar="NAME", help="One of those that 'fieldmark methods' lists.")]
_WEIGHTS = "A folder with the pretrained network's files, for a machine that cannot download them."
Weights = Annotated[Path | None, Option("--backbone", metavar="FOLDER", help=_WEIGHTS)]
Backbone = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The pretrained network: dinov2-small (the default), dinov2-base, dinov2-large, "
        "dinov2-with-registers-small or -base, vit-base-patch16-224, or a folder with such a network's files.",
    ),
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting that 'fieldmark methods' lists.")
]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="For the random choices in learning.")]
Photos = Annotated[
    Path | None,
    Option(metavar="FOLDER", exists=True, file_okay=False, help="Where the training photos are, if they have moved."),
]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Share the work among the machines of this Dask scheduler.")
]
Device = Annotated[str, Option(metavar="NAME", help="cpu, or cuda for an NVIDIA GPU.")]

logging.getLogger("fieldmark.formats").setLevel(logging.INFO)  # the command says what it took each source for


def named_columns(pairs: list[str] | None) -> dict[str, str]:
    if wrong := [pair for pair in pairs or [] if "=" not in pair]:
        raise InputError(f"--column takes ROLE=NAME, as in label=Species, not {wrong[0]!r}.")
    return {role.strip().lower(): name for role, _, name in (pair.partition("=") for pair in pairs or [])}


def refuse_with_find(*, no_boxes: bool, class_level: int | None) -> None:
    for option, given in (("--no-boxes", no_boxes), ("--class-level", class_level)):
        if given:
            raise InputError(f"--find learns from marked objects, and {option} is for whole photos; leave out one.")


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
) -> Recognizer:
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
