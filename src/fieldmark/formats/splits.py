"""How a source sets its photos apart: into training and test photos, and into groups that no fold may split."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fieldmark.core.errors import InputError
from fieldmark.photos.bursts import camera_folder
from fieldmark.photos.names import class_name
from fieldmark.photos.photo import Photo

SPLITS = {
    "train": "train", "training": "train", "test": "test", "testing": "test",
    "val": "val", "valid": "val", "validation": "val",
}  # fmt: skip


def camera_groups(photos: list[Photo], folders: Sequence[str]) -> list[Photo]:
    """With each photo's folder as its group. One camera alone would leave nothing to hold out, and gives no groups."""
    classes = {photo.label for photo in photos}
    cameras = {}
    for folder in set(folders):
        parts = [part for part in folder.replace("\\", "/").split("/") if part and class_name(part) not in classes]
        cameras[folder] = camera_folder("/".join(parts)) or "."
    if len(set(cameras.values())) < 2:
        return photos
    return [replace(photo, group=cameras[folder]) for photo, folder in zip(photos, folders, strict=True)]


def choose_split(available: set[str], wanted: str | None, source: Path) -> set[str]:
    """Which of a source's splits serve for "train", for "test", or (None) for looking at everything."""
    if wanted is None:
        return available
    for name in ("train",) if wanted == "train" else ("test", "val"):
        if name in available:
            return {name}
    missing = "train" if wanted == "train" else "test or val"
    raise InputError(f"{source} has no {missing} split; name data that has one, or the folder of the split to use.")
