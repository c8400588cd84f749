"""Float32 tokens beside transformers', for every backbone. `--write` renews the tests' reference values."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel

from fieldmark.describe.backbone.describer import Backbone
from fieldmark.describe.backbone.transformer import DEVIATION, MEAN
from fieldmark.describe.backbone.weights import PUBLISHED

TESTS = Path(__file__).parents[1] / "tests"
sys.path.append(str(TESTS))
from pictures import card, tiny_backbone  # noqa: E402

with tempfile.TemporaryDirectory() as folder:
    sources = {f"tiny-{n}": str(tiny_backbone(Path(folder, str(n)), n)) for n in (0, 4)}
    reference = {}
    for name, source in (sources | {name.removeprefix("facebook/"): name for name in PUBLISHED}).items():
        theirs, ours = (
            AutoModel.from_pretrained(source).eval(),
            Backbone(backbone=source, precision="float32").transformer(),
        )
        for width, height in ((224, 224), (308, 98)):
            pixels = card(width, height)
            with torch.inference_mode():
                expected = theirs(torch.from_numpy((pixels - MEAN) / DEVIATION).permute(2, 0, 1)[None])[0][0].numpy()
            tokens = ours.run(pixels, [12])
            expected = np.vstack([expected[0], expected[-len(tokens.owner) :]])
            error = np.linalg.norm(np.vstack([tokens.summary, tokens.layers[0]]) - expected) / np.linalg.norm(expected)
            print(f"{name}, {width}x{height}: relative error {error:.1e}")
            reference.setdefault(name, {})[f"{width}x{height}"] = (
                expected[[0, 1, -1], :6].astype(float).round(4).tolist()
            )
if "--write" in sys.argv:
    (TESTS / "reference_tokens.json").write_text(json.dumps(reference) + "\n")
