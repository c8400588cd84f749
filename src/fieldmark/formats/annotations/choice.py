"""Telling an export's format from what its file or folder holds."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fieldmark.core.errors import InputError
from fieldmark.formats.annotations.camtrap_dp import PACKAGE, is_camtrap_dp, read_camtrap_dp
from fieldmark.formats.annotations.coco import is_coco, read_coco
from fieldmark.formats.annotations.cvat import read_cvat
from fieldmark.formats.annotations.entries import Entry, as_listing
from fieldmark.formats.annotations.label_studio import is_label_studio, read_label_studio
from fieldmark.formats.annotations.roboflow import CLASSES, read_roboflow
from fieldmark.formats.annotations.voc import image_sets, read_voc
from fieldmark.formats.annotations.yolo import NAME_LISTS, read_yolo, yolo_list
from fieldmark.formats.documents import expecting, read_json, read_xml
from fieldmark.formats.paths import Finder, split_in
from fieldmark.formats.splits import SPLITS
from fieldmark.photos.listing import Listing, Request

FORMATS = (
    "class folders, a table (CSV or .xlsx), COCO, COCO Camera Traps, YOLO, Pascal VOC, Camtrap DP, Label Studio's "
    "full JSON, CVAT for images, Roboflow's _classes.csv, Timelapse's CSV, CUB-200-2011 and Stanford Dogs"
)
ANNOTATION_FOLDERS = ("annotations", "annotation", "labels")
_JSON = (
    ("COCO", is_coco, read_coco),
    ("Label Studio", is_label_studio, read_label_studio),
    ("Camtrap DP", is_camtrap_dp, read_camtrap_dp),
)
_XML = {"annotation": ("Pascal VOC", read_voc), "annotations": ("CVAT", read_cvat)}


def unknown_format(path: Path) -> InputError:
    return InputError(f"{path} is in no format that is read. Those are {FORMATS}; and for predict, the output of "
                      "MegaDetector and SpeciesNet.")  # fmt: skip


def is_export(file: Path) -> bool:
    return file.suffix.lower() in (".json", ".xml", ".yaml", ".yml") or file.name in (CLASSES, *NAME_LISTS)


def read_export_file(file: Path, request: Request, document: Any = None) -> Listing:
    """`document` is the file's JSON, for a caller that has read it already."""
    if not (found := _entries(file, _finder(file), document)):
        if isinstance(document, list) and any(isinstance(each, dict) and "detections" in each for each in document):
            raise InputError(
                f"{file} is a plain list, as Microsoft's MegaDetector command writes; only the batch format of "
                "lila.science/megadetector-output-format is read. Give the boxes as a table instead."
            )
        raise unknown_format(file)
    return as_listing(file, *found, request)


def read_export_folder(folder: Path, request: Request) -> Listing | None:
    """None if it holds no export."""
    if names := yolo_list(folder):
        with expecting("YOLO", names):
            return as_listing(folder, "YOLO", read_yolo(names), request)
    forms, entries, finders, listed = [], [], dict[tuple, Finder](), image_sets(folder)
    files = list(_candidates(folder))
    for file in files:
        # The thousands of files of Pascal VOC share one finder, so that their folder is listed once.
        if (key := (file.parent, file.suffix == ".xml" or file.name)) not in finders:
            finders[key] = _finder(file)
        if not (found := _entries(file, finders[key])):
            continue
        form, own = found
        split = split_in(str(file.parent.relative_to(folder)))
        if form == "Pascal VOC":
            split = split or listed.get(file.stem, "")
        elif len(files) > 1:
            split = split or split_in(file.stem)
        for entry in own:
            entry.split = entry.split or split
        forms.append(form)
        entries += own
    return as_listing(folder, " and ".join(dict.fromkeys(forms)), entries, request) if forms else None


def _finder(file: Path) -> Finder:
    """Annotations that have a folder of their own lie beside the photos' folder."""
    above = [parent.parent for parent in file.parents[:2] if parent.name.lower() in ANNOTATION_FOLDERS]
    return Finder(file, above)


def _candidates(folder: Path, depth: int = 2) -> Iterator[Path]:
    """The files that may be exports. Those of other programs, whole or not, are passed over unparsed."""
    for path in sorted(folder.iterdir()):
        suffix = path.suffix.lower()
        if path.name.startswith("."):
            continue
        if depth and path.name.lower() in (*SPLITS, *ANNOTATION_FOLDERS) and path.is_dir():
            yield from _candidates(path, depth - 1)
        elif (suffix in (".json", ".xml") or path.name == CLASSES) and path.is_file():
            sign = {PACKAGE: b"observations", CLASSES: b""}.get(path.name, b"annotation")
            if sign in path.read_bytes().replace(b"\0", b""):  # in UTF-16 too
                yield path


def _entries(file: Path, finder: Finder, document: Any = None) -> tuple[str, list[Entry]] | None:
    if file.name == CLASSES:
        return "Roboflow's classes", list(read_roboflow(file))
    if file.suffix.lower() == ".json":
        document = read_json(file) if document is None else document
        for form, fits, read in _JSON:
            if fits(document):
                with expecting(form, file):
                    return form, list(read(file, document, finder))
        return None
    if file.suffix.lower() == ".xml":
        if (root := read_xml(file)).tag not in _XML:
            return None
        form, read_root = _XML[root.tag]
        with expecting(form, file):
            return form, list(read_root(file, root, finder))
    with expecting("YOLO", file):
        return "YOLO", list(read_yolo(file))
