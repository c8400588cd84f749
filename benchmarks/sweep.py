"""Every command, the API and both pages, on inputs that nothing was tuned to, with memory limited as by `ulimit -v`.

python benchmarks/sweep.py [tiny] [large] [usual] [tenfold] [many_classes] [first_run]
"""

import shutil
import time
from functools import partial
from itertools import islice
from unittest.mock import patch
from urllib.parse import urlsplit

import httpx2
import numpy as np
from PIL import Image

import fieldmark
from fieldmark.describe.backbone.describer import QUICK_LOOKS
from helpers.pictures import enlarge, lay_out
from helpers.running import FIELDMARK, empty_cache, limit_memory, process, run_named, seconds_for, serving
from helpers.sets import DATA, first, of_classes, split

GIGABYTES = 8
GLANCE = {"patches": 16, "second_look": 0}
"""With these settings the backbone takes next to no time, and all else is as usual."""


def commands(folder, settings):
    model, test, photo = folder / "model.fieldmark", folder / "test", min(folder.glob("test/*/*"))
    for name, words in {
        "train": [folder, "-o", model, *(f"--set={name}={value}" for name, value in settings.items())],
        "predict": [model, test, "-o", folder / "answers.csv", "--sort-into", folder.parent / "sorted", "--xmp"],
        "counts": [folder / "answers.csv", "--by", "folder"],
        "evaluate": [model, test, "--report", folder / "report.html"],
        "explain": [model, photo, "-o", folder / "why.png"],
        "guide": [model, "-o", folder / "guide.html"],
        "search": [photo, "--in", test, "--model", model, "-o", folder / "alike.png"],
        "discover": [test, "--model", model, "-o", folder.parent / "found"],
        "name": [model, "1=head"],
        "export": [model, "-o", folder / "model.onnx"],
        "info": [model],
    }.items():
        seconds, memory, out = process(FIELDMARK, name, *words)
        more = {"train": f"in {memory:.1f} GB", "evaluate": out.partition("\n")[0]}
        print(f"    {name}: {seconds:.2f} s", more.get(name, ""))
    print(f"    The model has {model.stat().st_size / 1e6:.0f} MB")


def show(what, work, items=(None,)):
    print(f"    {what}: {np.median([seconds_for(partial(work, item)) for item in items]):.3f} s")


def api(folder, settings):
    photos, train = sorted(folder.glob("test/*/*.jpg"))[:5], fieldmark.read_labelled(folder)
    show("check", lambda _: fieldmark.check(train, settings=settings))
    show("load", lambda _: fieldmark.load(folder / "model.fieldmark").predict(photos[:1]))
    model = fieldmark.load(folder / "model.fieldmark")
    show("one answer", lambda photo: model.predict([photo]), photos)
    show(
        "one answer, for a box",
        lambda photo: model.predict([fieldmark.Photo(photo, (0.2, 0.2, 0.6, 0.6), True)]),
        photos,
    )
    show("one explanation", model.explain, photos)
    with patch.dict(QUICK_LOOKS, settings), fieldmark.Project(folder / "labelled.db") as project:
        project.add(folder / "test")
        project.add_labels(train[::3] if len(train) < 5000 else train)
        show("a project's first suggestions", lambda _: project.suggest())
        project.label(photos[0], photos[0].parent.name)
        show("its next ones", lambda _: project.suggest())


def client(address):
    """It keeps the address's token as a cookie."""
    page = httpx2.Client(base_url=f"http://{urlsplit(address).netloc}/api", timeout=600, trust_env=False)
    page.event_hooks["response"] = [httpx2.Response.raise_for_status]
    page.get(address)
    return page


def wait_until(condition):
    while not condition():
        time.sleep(0.05)


def model_page(folder):
    start, photos = time.perf_counter(), [path.read_bytes() for path in sorted(folder.glob("test/*/*.jpg"))[:5]]
    with serving("serve", folder / "model.fieldmark") as address:
        page = client(address)
        print(f"    serve, start: {time.perf_counter() - start:.2f} s")
        for route, field in (("predict", "photos"), ("explain", "photo"), ("similar", "photo")):
            show(f"serve, {route}", lambda photo, r=route, f=field: page.post(r, files={f: photo}), photos)


def first_group(folder):
    start = time.perf_counter()
    with serving("label", folder / "new.db", folder / "test") as address:
        page = client(address)
        wait_until(lambda: page.get("next").json()["photos"])
        print(f"    label, first group: {time.perf_counter() - start:.2f} s")


def labelling_page(folder):
    with serving("label", folder / "labelled.db") as address:
        page = client(address)

        def settle(_=None):
            wait_until(lambda: page.get("status").json()["fresh"])

        def decide(_):
            page.post("labels", json=group | {"photos": group["photos"][:1], "label": group["choices"][0]})
            page.get("next"), page.get("status")

        settle()
        group = page.get("next").json()
        show("label, a decision", decide)
        show("label, new guesses", settle)
        show("label, first reasons", lambda _: page.get(f"photos/{group['photos'][-1]['number']}/why"))
        show("label, results", lambda _: (page.get("results"), page.get("download/answers.csv")))


def measure(title, fill, settings=None):
    print(title)
    with empty_cache() as home:
        fill(folder := home / "photos")
        commands(folder, settings or {})
        first_group(folder)
        api(folder, settings or {})
        model_page(folder)
        labelling_page(folder)


def caltech(folder, classes, each, write=shutil.copy):
    for part, photos in zip(("train", "test"), split("caltech101"), strict=True):
        lay_out(first(of_classes(photos, np.s_[-classes:]), each), folder / part, write)


def individuals(folder, classes=5000):
    """Each class is one photo of a dog: three crops of it to train on, and for every tenth class a fourth to test."""
    rng = np.random.default_rng(0)
    for number, path in enumerate(islice(sorted(DATA.glob("dogs/train/*/*")), 0, 2 * classes, 2)):
        with Image.open(path) as photo:
            for view, part in enumerate(["train"] * 3 + ["test"] * (number % 10 == 0)):
                (place := folder / part / f"dog {number:04}").mkdir(parents=True, exist_ok=True)
                x, y = rng.uniform(0, 0.35, 2) * photo.size
                photo.crop((x, y, x + 0.65 * photo.width, y + 0.65 * photo.height)).save(place / f"{view}.jpg")


def tiny():
    measure("2 classes of 5 photos", partial(caltech, classes=2, each=5))


def large():
    measure("The same at 12 megapixels", partial(caltech, classes=2, each=5, write=enlarge))


def usual():
    measure("10 classes of 15", partial(caltech, classes=10, each=15))


def tenfold():
    measure("100 classes of 15", partial(caltech, classes=100, each=15))


def many_classes():
    measure("5,000 classes of 3, at a glance", individuals, GLANCE)


def first_run():
    """With no compiled loops and no converted weights; the download is not counted."""
    with empty_cache() as home:
        empty = [f"{name}={home / name}" for name in ("FIELDMARK_WEIGHTS", "NUMBA_CACHE_DIR")]
        times = [process("env", *empty, FIELDMARK, "demo", home / "demo").seconds for _ in range(2)]
    print(f"demo: {times[0]:.0f} s the first time, then {times[1]:.0f} s")
    print(f"--help: {process(FIELDMARK, '--help').seconds:.2f} s")


if __name__ == "__main__":
    limit_memory(GIGABYTES)
    run_named(tiny, large, usual, tenfold, many_classes, first_run)
