"""CUB-200-2011 and Stanford Dogs, as their authors publish them."""

from pathlib import Path

from fieldmark.core.errors import InputError
from fieldmark.formats.documents import read_xml
from fieldmark.photos.listing import Listing
from fieldmark.photos.names import class_name
from fieldmark.photos.photo import Photo


def read_published(folder: Path, split: str | None) -> Listing | None:
    """The set in this folder, or None if it is neither."""
    for name, marks, reader in (
        ("CUB-200-2011", ("images.txt", "image_class_labels.txt"), _cub),
        # Many sets have folders of these names, so only the lists tell.
        ("Stanford Dogs", ("Images", "Annotation", "train_list.mat"), _dogs),
        ("Stanford Dogs", ("Images", "Annotation", "lists/train_list.mat"), _dogs),
    ):
        if all((folder / mark).exists() for mark in marks):
            try:
                return Listing(reader(folder, split), form=name)
            except (OSError, ValueError, KeyError) as error:
                raise InputError(
                    f"{folder} looks like {name} but is incomplete ({error}); unpack all of it."
                ) from error
    return None


def _cub(folder: Path, split: str | None) -> list[Photo]:
    def column(name: str) -> dict[str, str]:
        lines = (folder / f"{name}.txt").read_text(encoding="utf-8-sig").splitlines()
        return dict(line.strip().split(maxsplit=1) for line in lines if line.strip())

    names, labels, boxes = column("classes"), column("image_class_labels"), column("bounding_boxes")
    is_training = column("train_test_split")
    photos = []
    for key, file in column("images").items():
        if split is None or (is_training[key] == "1") == (split == "train"):
            x, y, width, height = map(float, boxes[key].split())
            photos.append(Photo(folder / "images" / file, (x, y, width, height), label=class_name(names[labels[key]])))
    return photos


def _dogs(folder: Path, split: str | None) -> list[Photo]:
    """One box a photo, the first in its annotation, so that counts match the published split."""
    from scipy.io import loadmat

    lists = folder / "lists" if (folder / "lists").is_dir() else folder
    photos = []
    for part in [split] if split else ["train", "test"]:
        with (lists / f"{part}_list.mat").open("rb") as file:
            names = [Path(str(cell[0])) for cell in loadmat(file)["file_list"].ravel()]
        for name in names:
            annotation = read_xml(folder / "Annotation" / name.with_suffix(""))
            left, top, right, bottom = (
                float(annotation.findtext(f"object/bndbox/{tag}", "")) for tag in ("xmin", "ymin", "xmax", "ymax")
            )
            box = (left, top, right - left + 1, bottom - top + 1)
            photos.append(Photo(folder / "Images" / name, box, label=class_name(name.parent.name)))
    return photos
