"""YOLO: a text file for each photo, with boxes, polygons or poses, and one list of the classes' names."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fieldmark.core.errors import InputError
from fieldmark.photos.exports.entries import Entry, Mark, around
from fieldmark.photos.readers.documents import expecting, number, read_text, text
from fieldmark.photos.readers.folders import photos_in
from fieldmark.photos.readers.paths import Finder, split_in

NAME_LISTS = ("classes.txt", "obj.names", "labels/classes.txt")


def yolo_list(folder: Path) -> Path | None:
    """The file that names the classes, if the folder holds YOLO's labels."""
    settings = [file for file in sorted(folder.glob("*.y*ml")) if file.is_file() and b"names" in file.read_bytes()]
    lists = [*settings, *(folder / name for name in NAME_LISTS if (folder / name).is_file())]
    if lists and any((folder / "labels").glob("*")) | any(folder.glob("*/labels")):
        return lists[0]
    beside = (file for pattern in ("*.jp*g", "*.JPG", "*.png", "obj_*/*") for file in folder.glob(pattern))
    return lists[0] if lists and any(file.with_suffix(".txt").exists() for file in beside) else None


def read_yolo(file: Path) -> Iterator[Entry]:
    """The settings' own paths are mostly another machine's, so the splits are told by the folders' names."""
    settings = _settings(file)
    names = settings["names"]
    names = {int(i): text(name) for i, name in (names.items() if isinstance(names, dict) else enumerate(names))}
    root = file.parent.parent if file.parent.name == "labels" else file.parent
    finder = Finder(root / file.name)
    for photo in photos_in(root).photos:
        path = Path(photo.source).relative_to(root)
        in_labels = Path(*("labels" if part == "images" else part for part in path.parts))
        files = [root / each.with_suffix(".txt") for each in (in_labels, path)]
        marks = next((_marks(each, names, "kpt_shape" in settings) for each in files if each.is_file()), [])
        yield Entry(str(path), finder, marks, split_in(str(path.parent)), relative=True)


def _settings(file: Path) -> Any:
    import yaml

    if file.suffix.lower() not in (".yaml", ".yml"):
        return {"names": read_text(file).rstrip().splitlines()}
    try:
        settings = yaml.load(read_text(file), yaml.BaseLoader)  # it makes only text, so 007 and no stay as they are
    except yaml.YAMLError as error:
        raise InputError(f"{file} is not valid YAML ({error}); export it again.") from error
    if isinstance(settings["names"], str):
        raise TypeError("names is not a list")
    return settings


def _marks(file: Path, names: dict[int, str], poses: bool) -> list[Mark]:
    """A line with one number too many ends in a model's confidence."""
    marks = []
    with expecting("YOLO's labels", file):
        for row, line in enumerate(read_text(file).splitlines(), 1):
            if not line.strip():
                continue
            index, *values = map(number, line.split())
            values = values[:4] if poses else values
            guess, values = len(values) % 2 == 1, values[: len(values) // 2 * 2]
            if index not in names or len(values) < 4 or max(values) > 2:  # a box may overrun, but not by so much
                raise ValueError(f"line {row} needs a class from 0 to {len(names) - 1}, then shares from 0 to 1")
            if len(values) == 4:
                x, y, width, height = values
                box = (x - width / 2, y - height / 2, width, height)
            else:
                box = around(values[::2], values[1::2])
            marks.append(Mark(names[int(index)], box, guess))
    return marks
