"""A drawn camera-trap survey: bursts of frames with their times, and the file that a detector would write."""

import json
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.ExifTags import IFD, Base

from fieldmark.demo.birds import SIDE, SPECIES, backdrop, draw_bird

STATIONS, DAYS, VISITS = ("north", "south"), 2, 3
FRAMES = 3
"""Of a burst, a second apart."""
STAYS = 0.7
"""The chance that the bird is still there in a burst's last frame."""
WIDTH, HEIGHT = 600, 400


def write_survey(folder: Path, seed: int = 2) -> None:
    """A folder for each station, and `detections.json` in MegaDetector's format."""
    rng, entries = np.random.default_rng(seed), []
    for station in STATIONS:
        (folder / station).mkdir(parents=True, exist_ok=True)
        foliage = np.asarray(backdrop(rng).resize((SIDE, SIDE)))
        view = Image.fromarray(np.pad(foliage, ((0, HEIGHT - SIDE), (0, WIDTH - SIDE), (0, 0)), "symmetric"))
        for visit, (day, hour) in enumerate(product(range(DAYS), range(VISITS))):
            species, (x, y) = SPECIES[rng.integers(len(SPECIES))], rng.integers((WIDTH - SIDE, HEIGHT - SIDE)).tolist()
            for second in range(FRAMES):
                frame, found = view.copy(), []
                if second < FRAMES - 1 or rng.random() < STAYS:
                    frame.paste(draw_bird(species, rng, view.crop((x, y, x + SIDE, y + SIDE))).picture, (x, y))
                    box = np.divide((x, y, SIDE, SIDE), (WIDTH, HEIGHT) * 2).round(4).tolist()
                    found.append({"category": "1", "conf": 0.95, "bbox": box})
                name = f"{station}/IMG_{visit * FRAMES + second + 1:04}.JPG"
                taken = datetime(2024, 5, 1, 6) + timedelta(days=day, hours=hour, seconds=second)
                (exif := Image.Exif()).get_ifd(IFD.Exif)[Base.DateTimeOriginal] = f"{taken:%Y:%m:%d %H:%M:%S}"
                frame.save(folder / name, quality=92, exif=exif)
                entries.append({"file": name, "detections": found})
    (folder / "detections.json").write_text(json.dumps({"images": entries}, indent=1), encoding="utf-8")
