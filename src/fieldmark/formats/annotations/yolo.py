"""YOLO: a text file for each photo, with boxes, polygons or poses, and one list of the classes' names."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from fieldmark.core.errors import InputError
from fieldmark.formats.annotations.annotated import AnnotatedPhoto, classes_in
from fieldmark.formats.annotations.entries import Entry, Mark
from fieldmark.formats.annotations.yolo_lines import Layout, Line, Pose, UnclearShapeError
from fieldmark.formats.annotations.yolo_splits import splits_of
from fieldmark.formats.documents import expecting, number, read_text, text
from fieldmark.formats.folders.walking import photos_in
from fieldmark.formats.paths import Finder, respelled

NAME_LISTS = ("classes.txt", "obj.names", "labels/classes.txt")
type Row = tuple[int, float, Line]
"""The number of a line in its file, its class, and the rest of it."""


def yolo_list(folder: Path) -> Path | None:
    """The file that names the classes, if the folder holds YOLO's labels."""
    settings = [file for file in sorted(folder.glob("*.y*ml")) if file.is_file() and b"names" in file.read_bytes()]
    lists = [*settings, *(folder / name for name in NAME_LISTS if (folder / name).is_file())]
    if lists and any((folder / "labels").glob("*")) | any(folder.glob("*/labels")):
        return lists[0]
    beside = (file for pattern in ("*.jp*g", "*.JPG", "*.png", "obj_*/*") for file in folder.glob(pattern))
    return lists[0] if lists and any(file.with_suffix(".txt").exists() for file in beside) else None


def read_yolo(file: Path) -> Iterator[Entry]:
    settings = _settings(file)
    names = settings["names"]
    names = {int(i): text(name) for i, name in (names.items() if isinstance(names, dict) else enumerate(names))}
    root = file.parent.parent if file.parent.name == "labels" else file.parent
    finder = Finder(root / file.name)
    photos = [Path(photo.source) for photo in photos_in(root).photos]
    label_files = [_label_file(root, photo) for photo in photos]
    rows = {labels: _rows(labels) for labels in label_files if labels}
    layout = _layout(file, settings, [line for own in rows.values() for _, _, line in own])
    for photo, labels, split in zip(photos, label_files, splits_of(photos, root, settings, finder), strict=True):
        marks = _marks(labels, rows[labels], names, layout) if labels else []
        yield Entry(str(photo.relative_to(root)), finder, marks, split, relative=True, complete=labels is not None)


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


def _label_file(root: Path, photo: Path) -> Path | None:
    path = photo.relative_to(root)
    in_labels = Path(*("labels" if part == "images" else part for part in path.parts))
    files = (respelled(root / each.with_suffix(".txt")) for each in (in_labels, path))
    return next((file for file in files if file.is_file()), None)


def _rows(file: Path) -> list[Row]:
    rows = []
    with expecting("YOLO's labels", file):
        for row, line in enumerate(read_text(file).splitlines(), 1):
            if words := line.split():
                index, *values = map(number, words)
                rows.append((row, index, Line(values, ends_whole=words[-1].isdecimal())))
    return rows


def _layout(file: Path, settings: dict[str, Any], lines: list[Line]) -> Layout:
    pose = Pose(*map(int, settings["kpt_shape"])) if "kpt_shape" in settings else None
    try:
        return Layout(lines, pose, polygons=settings.get("task") in ("segment", "obb"))
    except UnclearShapeError:
        raise InputError(
            f"{file}: its labels could be boxes with keypoints, or polygons. Say which in data.yaml, with a line such "
            "as 'kpt_shape: [17, 2]' for 17 points of two numbers each, or with 'task: segment'."
        ) from None


def _marks(file: Path, rows: list[Row], names: dict[int, str], layout: Layout) -> list[Mark]:
    marks = []
    with expecting("YOLO's labels", file):
        for row, index, line in rows:
            found = layout.read(line)
            if index not in names or not found:
                raise ValueError(f"line {row} needs a class from 0 to {len(names) - 1}, then shares from 0 to 1")
            marks.append(Mark(names[int(index)], *found))
    return marks


def write_yolo(folder: Path, photos: Sequence[AnnotatedPhoto], names: Sequence[str]) -> None:
    """For photos that lie in the folder's images/ under these names. A guess's line ends in its confidence."""
    import yaml

    classes = {name: index for index, name in enumerate(classes_in(photos))}
    settings = {"train": "images", "val": "images", "names": dict(enumerate(classes))}
    (folder / "data.yaml").write_bytes(yaml.safe_dump(settings, allow_unicode=True, sort_keys=False, encoding="utf-8"))
    (folder / "labels").mkdir()
    for photo, name in zip(photos, names, strict=True):
        if photo.guessed_empty:  # an empty file would say that a person saw nothing there
            continue
        lines, (across, down) = [], photo.size
        for label, box, score in photo.annotations:
            assert box
            x, y, width, height = box
            shares = (x + width / 2) / across, (y + height / 2) / down, width / across, height / down
            confidence = "" if score is None else f" {score:.4f}"  # with no decimals, it would be read as a track
            lines.append(f"{classes[label]} {' '.join(f'{share:.6f}' for share in shares)}{confidence}\n")
        (folder / "labels" / f"{Path(name).stem}.txt").write_bytes("".join(lines).encode())
