"""Float32 tokens beside transformers', for every backbone. `--write` renews the tests' reference values."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel
from transformers.image_utils import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from transformers.utils import cached_file

from fieldmark.describe.backbone.weights import PUBLISHED

TESTS = Path(__file__).parents[1] / "tests"
sys.path.append(str(TESTS))
from pictures import card, tiny_backbone, tiny_vit, tokens  # noqa: E402


def normalised(pixels, source):
    stated = {"image_mean": IMAGENET_DEFAULT_MEAN, "image_std": IMAGENET_DEFAULT_STD}
    if "vit" in source:
        stated = json.loads(Path(cached_file(source, "preprocessor_config.json")).read_text())
    return torch.from_numpy((pixels / 255 - stated["image_mean"]) / stated["image_std"]).float().permute(2, 0, 1)[None]


def main():
    with tempfile.TemporaryDirectory() as folder:
        sources = {f"tiny-{n}": str(tiny_backbone(Path(folder, str(n)), n)) for n in (0, 4)}
        sources |= {"tiny-vit": str(tiny_vit(Path(folder, "vit")))} | {
            name.partition("/")[2]: name for name in PUBLISHED
        }
        reference = {}
        for name, source in sources.items():
            theirs = AutoModel.from_pretrained(source).eval()
            options = {"interpolate_pos_encoding": True} if "vit" in name else {}
            for columns, rows in ((16, 16), (22, 7)):
                width, height = columns * theirs.config.patch_size, rows * theirs.config.patch_size
                with torch.inference_mode():
                    expected = theirs(normalised(card(width, height), source), **options)[0][0].numpy()
                summary, (patches,), _ = tokens(source, [card(width, height)])
                expected = np.vstack([expected[0], expected[-len(patches) :]])
                error = np.linalg.norm(np.vstack([summary, patches]) - expected) / np.linalg.norm(expected)
                print(f"{name}, {width}x{height}: relative error {error:.1e}")
                reference.setdefault(name, {})[f"{width}x{height}"] = (
                    expected[[0, 1, -1], :6].astype(float).round(4).tolist()
                )
    if "--write" in sys.argv:
        (TESTS / "reference_tokens.json").write_text(json.dumps(reference) + "\n")


if __name__ == "__main__":
    main()
