"""MegaDetector's batch output: a photo for each animal box."""

import json
from pathlib import Path

from fieldmark.core.errors import InputError
from fieldmark.photos.photo import Listing, Photo
from fieldmark.photos.readers.folders import listed_path

MIN_CONFIDENCE = 0.2
CATEGORIES = {"1": "animal", "2": "person", "3": "vehicle"}
NOT_ANIMALS = {"person": "person", "human": "person", "vehicle": "vehicle"}


def read_detections(file: Path, min_confidence: float = MIN_CONFIDENCE) -> Listing:
    photos = []
    try:
        output = json.loads(file.read_bytes())
        if isinstance(output, list):
            raise InputError(
                f"{file} is a plain list, as Microsoft's MegaDetector command writes; only the batch format of "
                "lila.science/megadetector-output-format is read. Give the boxes as a table instead."
            )
        categories = {key: name.lower() for key, name in output.get("detection_categories", CATEGORIES).items()}
        for frame in output["images"]:
            path = listed_path(frame["file"], file)
            if frame.get("failure") or frame["detections"] is None:
                photos.append(Photo(path, problem=f"MegaDetector failed on it ({frame.get('failure')})"))
                continue
            boxes, seen = [], set()
            for detection in frame["detections"]:
                kind = NOT_ANIMALS.get((CATEGORIES | categories)[str(detection["category"])])
                if not kind and detection["conf"] >= min_confidence:
                    boxes.append(detection["bbox"])
                # Asking for surer animals must not hide a person.
                elif kind and detection["conf"] >= min(min_confidence, MIN_CONFIDENCE):
                    seen.add(kind)
            others = tuple(sorted(seen))
            found = [Photo(path, (float(x), float(y), float(w), float(h)), True, others=others) for x, y, w, h in boxes]
            photos += found or [Photo(path, empty=True, others=others)]
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{file} is not MegaDetector's batch output ({type(error).__name__}: {error}).") from error
    return Listing(photos)
