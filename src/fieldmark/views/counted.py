"""Pictures of what was counted, as `predict --draw` makes them."""

import io
import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from PIL import Image

from fieldmark.core.errors import PhotoError
from fieldmark.core.files import replacing
from fieldmark.core.wording import counted
from fieldmark.formats.folders.drawn_folder import DrawnFolder, Mark, key, sealed
from fieldmark.model.finding import LARGE
from fieldmark.photos.decode import decode, pixel_count
from fieldmark.photos.names import class_name, printable
from fieldmark.photos.photo import Photo
from fieldmark.record.named_files import NamedFile
from fieldmark.run.runner import Runner
from fieldmark.views.boxes import Key, Outline, class_colour, draw_outlines, drawing_size, with_legend

log = logging.getLogger(__name__)
DOUBTFUL = ("unsure", "unknown")
DETAIL = 3500
"""A photo is shrunk as it is read, while it keeps this many pixels squared."""
MOST_THREADS = 4
"""So that more cores do not mean more memory. Where a picture is `LARGE`, one thread draws all."""


def draw_counted(folder: Path, files: Sequence[NamedFile], classes: Iterable[object], runner: Runner) -> None:
    """A picture for each file. A class has one colour in all of them. One that would not change is left as it is."""
    labels = {class_name(str(naming.label)) for file in files for naming in file.namings if naming.label is not None}
    names = dict.fromkeys([*(class_name(str(name)) for name in classes), *sorted(labels)])
    colours = {name: class_colour(number) for number, name in enumerate(names)}
    drawn, jobs = DrawnFolder(folder, (file.name for file in files)), []
    for file in files:
        picture = key(file.picture.pixels if file.picture else file.name)
        mark = Mark(picture, key(file.name, file.picture and file.picture.digest, _content(file, colours)))
        path, earlier = drawn.place(file.name, picture)
        if mark != earlier:
            jobs.append((file, path, mark))

    def draw(job: tuple[NamedFile, Path, Mark]) -> bool:
        file, path, mark = job
        try:
            page = counted_picture(file, colours)
        except PhotoError as error:
            log.warning(f"Could not draw {file.name}: {error}.")
            return False
        page.save(data := io.BytesIO(), "JPEG", quality=88, subsampling=0, comment=mark.comment)
        with replacing(path, durable=False, like=Path(file.name)) as out:
            out.write(sealed(data.getvalue(), mark))
        return True

    is_large = any(pixel_count(Photo(file.name)) > LARGE for file, _, _ in jobs)
    runner = replace(runner, cluster=None, jobs=1 if is_large else min(runner.threads, MOST_THREADS))
    failures = list(runner.map(draw, jobs, "Drawing")).count(False)
    log.warning(f"{folder} shows what was counted in {counted(len(files) - failures, 'photo')}.")


def counted_picture(file: NamedFile, colours: Mapping[str, str]) -> Image.Image:
    title, outlines, keys = _content(file, colours)
    picture = decode(Photo(file.name), DETAIL)
    image = picture.image.resize(drawing_size(picture.size, [each.box for each in outlines]), Image.Resampling.BICUBIC)
    draw_outlines(image, picture.size, outlines)
    return with_legend(image, title, printable(str(Path(*Path(file.name).parts[-2:]))), keys)


def _content(file: NamedFile, colours: Mapping[str, str]) -> tuple[str, list[Outline], list[Key]]:
    """The title, the boxes and the legend. Doubtful objects count under their best guess, as in `counts`."""
    objects = [
        (class_name(str(naming.label)), naming.status, box)
        for naming, box in zip(file.namings, file.boxes, strict=True)
        if naming.label is not None
    ]
    statuses = {label: Counter[str]() for label in sorted({label for label, _, _ in objects})}
    for label, status, _ in objects:
        statuses[label]["doubtful" if status in DOUBTFUL else status] += 1
    outlines = [
        Outline(box, colours[label], status in DOUBTFUL, _tag(label, status) if len(colours) > 1 else "")
        for label, status, box in objects
        if box
    ]
    keys = [Key(_class_line(label, own), colours[label] if outlines else None) for label, own in statuses.items()]
    if any(outline.dashed for outline in outlines):
        keys.append(Key("dashed: doubtful", "#b9b19f", dashed=True))
    keys += [Key(f"The detector found a {other}") for other in file.others]
    title = counted(len(objects), "object").capitalize() if outlines or not objects else "The whole photo"
    return title, outlines, keys


def _tag(label: str, status: str) -> str:
    return label + ("?" if status in DOUBTFUL else " ✓" if status == "checked" else "")


def _class_line(label: str, statuses: Counter[str]) -> str:
    notes = ", ".join(f"{statuses[status]:,} {status}" for status in ("doubtful", "checked") if statuses[status])
    return f"{label}: {statuses.total():,}" + (f" ({notes})" if notes else "")
