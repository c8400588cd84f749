"""Pascal VOC: an XML file for each photo."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from fieldmark.formats.annotations.entries import Entry, Mark, stated_size
from fieldmark.formats.documents import number, read_text, text
from fieldmark.formats.paths import Finder


def read_voc(file: Path, root: Element, finder: Finder) -> Iterator[Entry]:
    """The photo with the file's own name comes first, since renaming both leaves `filename` behind."""
    marks = []
    for thing in root.findall("object"):
        box = None
        if thing.find("bndbox") is not None:
            left, top, right, bottom = (
                number(thing.findtext(f"bndbox/{tag}", "")) for tag in ("xmin", "ymin", "xmax", "ymax")
            )
            (left, right), (top, bottom) = sorted([left, right]), sorted([top, bottom])
            box = (left - 1, top - 1, right - left + 1, bottom - top + 1)  # pixels count from 1, both ends included
        marks.append(Mark(text(thing.findtext("name")), box))
    stated = root.findtext("filename", "").strip()
    names = [stated, file.stem] if Path(stated).stem == file.stem else [file.stem, stated]
    name = next((name for name in names if finder.has(name)), stated or file.stem)
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
    yield Entry(name, finder, marks, size=size, upright=root.findtext("owner/name") == "Label Studio")


def image_sets(folder: Path) -> dict[str, str]:
    """The split of each photo that ImageSets/Main lists, by its name without the extension."""
    lists = {"trainval": "train", "train": "train", "val": "val", "test": "test"}
    files = {folder / "ImageSets" / "Main" / f"{name}.txt": split for name, split in lists.items()}
    return {
        line.strip(): split for file, split in files.items() if file.is_file() for line in read_text(file).splitlines()
    }
