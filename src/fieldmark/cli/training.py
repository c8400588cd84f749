"""The commands that learn from labelled photos."""

import zipfile
from dataclasses import asdict
from pathlib import Path

from fieldmark import model_file
from fieldmark.cli import answering, show
from fieldmark.errors import InputError
from fieldmark.photos.sources import read_labelled
from fieldmark.recognizer import Recognizer


def _settings(pairs: list[str], backbone: str | None) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise InputError(f"--set takes KEY=VALUE, not {pair!r}; 'fieldmark methods' lists the keys.")
    settings = {key.strip().replace("-", "_"): value.strip() for key, _, value in (p.partition("=") for p in pairs)}
    return settings | ({"backbone": backbone} if backbone else {})


def _may_replace(path: Path) -> bool:
    if not path.is_file() or path.suffix == ".fieldmark" or path.stat().st_size == 0:
        return True
    return zipfile.is_zipfile(path) and zipfile.Path(path, model_file.MANIFEST).exists()


def train(
    data: list[Path],
    output: Path,
    method: str,
    settings: list[str],
    backbone: str | None,
    seed: int,
    with_photos: bool,
    boxes: bool,
    jobs: int | None,
) -> Recognizer:
    if not _may_replace(output):
        raise InputError(f"{output} exists and is not a model, so it will not be replaced; name another file.")
    model = Recognizer(
        method, settings=_settings(settings, backbone), seed=seed, with_photos=with_photos, n_jobs=jobs, verbose=True
    )
    photos = read_labelled(data, "train", boxes=boxes)
    show.writable(output)
    model.fit(photos).save(output)
    show.say(f"Trained {method} on {len(model.examples_.labels)} photos of {len(model.classes_)} classes: {output}")
    show.estimate(model.estimate_)
    return model


def check(data: list[Path], json: bool, method: str, backbone: str | None, boxes: bool, jobs: int | None) -> None:
    from fieldmark.findings import check

    photos = read_labelled(data, None, boxes=boxes)
    findings = check(photos, method=method, settings=_settings([], backbone), n_jobs=jobs, verbose=True)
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
    model = train([folder], folder / "warblers.fieldmark", "templates", [], None, 0, False, True, None)
    show.say("", "On birds that it has not seen:")
    answering.evaluate(model, [folder], json=False, boxes=True)
    show.say("")
    photo, picture = folder / "test" / SPECIES[0] / "01.jpg", folder / "explanation.png"
    answering.explain(model, photo, None, picture, json=False, box=None, boxes=True)
    show.say("", f"Open {picture} to see which parts decided.")
