"""The commands that learn from labelled photos."""

import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fieldmark import model_file
from fieldmark.cli import answering, show
from fieldmark.errors import InputError
from fieldmark.photos.sources import read_labelled
from fieldmark.recognizer import Recognizer
from fieldmark.training_set import MAX_PHOTOS


def _may_replace(path: Path) -> bool:
    if not path.is_file() or path.suffix == ".fieldmark" or path.stat().st_size == 0:
        return True
    return zipfile.is_zipfile(path) and zipfile.Path(path, model_file.MANIFEST).exists()


def train(data: list[Path], output: Path, boxes: bool, options: dict[str, Any]) -> Recognizer:
    """`options` are those of `Recognizer`."""
    if not _may_replace(output):
        raise InputError(f"{output} exists and is not a model, so it will not be replaced; name another file.")
    model = Recognizer(**options)
    photos = read_labelled(data, "train", boxes=boxes, most=MAX_PHOTOS)
    show.writable(output)
    model.fit(photos).save(output)
    show.say(
        f"Trained {model.method} on {len(model.examples_.digests)} photos of {len(model.classes_)} classes: {output}"
    )
    show.estimate(model.estimate_)
    return model


def check(data: list[Path], json: bool, boxes: bool, options: dict[str, Any]) -> None:
    from fieldmark.findings import check

    photos = read_labelled(data, None, boxes=boxes, most=MAX_PHOTOS)
    findings = check(photos, **options)
    if json:
        show.as_json([asdict(finding) for finding in findings])
        return
    for finding in findings:
        show.say(f"{finding.kind}: {finding.message}", *(f"    {path}" for path in finding.paths))
    show.say(f"Checked {len(photos)} photos: {len(findings) or 'no'} findings. Nothing was changed.")


def demo(folder: Path) -> None:
    from fieldmark.demo.birds import SPECIES, write_birds

    show.tell(f"Drawing {len(SPECIES)} look-alike warblers in {folder}. The first run also compiles the kernels.")
    write_birds(folder)
    model = train([folder], folder / "warblers.fieldmark", True, {"method": "parts-classic", "verbose": True})
    photo, picture, page = folder / "test" / SPECIES[0] / "01.jpg", folder / "explanation.png", folder / "report.html"
    show.say("", "On birds that it has not seen:")
    answering.evaluate(model, [folder], json=False, boxes=True, page=page)
    show.say("")
    answering.explain(model, photo, None, picture, json=False, box=None)
    show.say("", f"Open {page} for the report, and {picture} to see which parts decided.")
