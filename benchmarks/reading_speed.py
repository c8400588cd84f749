"""Seconds to read COCO files of growing size, with five boxes a photo."""

import json
import tempfile
from functools import partial
from pathlib import Path

import fieldmark
from helpers.running import best_time


def main():
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "coco.json")
        for boxes in (31_250, 62_500, 125_000, 250_000):
            images = [{"id": n, "file_name": f"{n}.jpg", "width": 640, "height": 480} for n in range(boxes // 5)]
            for image in images:
                Path(folder, image["file_name"]).touch()
            annotations = [
                {"id": n, "image_id": n % len(images), "category_id": n % 50, "bbox": [n // len(images), 9, 200, 100]}
                for n in range(boxes)
            ]
            categories = [{"id": n, "name": f"class {n}"} for n in range(50)]
            file.write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))
            print(f"{boxes:,} boxes: {best_time(partial(fieldmark.read_labelled, file), 1):.2f} s")


if __name__ == "__main__":
    main()
