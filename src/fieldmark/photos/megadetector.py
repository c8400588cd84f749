"""MegaDetector's batch output: a photo for each animal box."""

import json
from pathlib import Path

from fieldmark.errors import InputError
from fieldmark.photos.folders import listed_path
from fieldmark.photos.photo import Listing, Photo

MIN_CONFIDENCE = 0.2


def read_detections(file: Path, min_confidence: float = MIN_CONFIDENCE) -> Listing:
    photos = []
    try:
        output = json.loads(file.read_bytes())
        if isinstance(output, list):
            raise InputError(
                f"{file} is a plain list, as Microsoft's MegaDetector command writes; only the batch format of "
                "lila.science/megadetector-output-format is read. Give the boxes as a table instead."
            )
        categories = output.get("detection_categories", {"1": "animal"})
        animals = {key for key, name in categories.items() if name.lower() == "animal"}
        if not animals:
            raise ValueError("it has no category named animal")
        for frame in output["images"]:
            path = listed_path(frame["file"], file)
            if frame.get("failure") or frame["detections"] is None:
                photos.append(Photo(path, problem=f"MegaDetector failed on it ({frame.get('failure')})"))
                continue
            boxes = [
                d["bbox"] for d in frame["detections"] if str(d["category"]) in animals and d["conf"] >= min_confidence
            ]
            found = [Photo(path, (float(x), float(y), float(w), float(h)), relative=True) for x, y, w, h in boxes]
            photos += found or [Photo(path, empty=True)]
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{file} is not MegaDetector's batch output ({type(error).__name__}: {error}).") from error
    return Listing(photos)
