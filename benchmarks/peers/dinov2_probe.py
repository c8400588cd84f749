"""The peer: DINOv2 through transformers and PyTorch, then logistic regression, as users write it.

    python benchmarks/peers/dinov2_probe.py train FOLDER MODEL.npz
    python benchmarks/peers/dinov2_probe.py predict MODEL.npz FOLDER

It imports nothing from Fieldmark, so that its time as a process is its own.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel

BACKBONE = "facebook/dinov2-small"
BATCH = 8


def describe(paths: Sequence[Path]) -> np.ndarray:
    """The class token and the mean patch token of each photo, shape (n, 2, 384)."""
    processor = AutoImageProcessor.from_pretrained(BACKBONE)
    model = AutoModel.from_pretrained(BACKBONE).eval()
    rows = []
    with torch.inference_mode():
        for start in range(0, len(paths), BATCH):
            photos = [Image.open(path).convert("RGB") for path in paths[start : start + BATCH]]
            tokens = model(**processor(images=photos, return_tensors="pt")).last_hidden_state
            rows.append(torch.stack([tokens[:, 0], tokens[:, 1:].mean(1)], 1).numpy())
    return np.concatenate(rows)


def train(folder: str, model: str) -> None:
    from sklearn.linear_model import LogisticRegression

    paths = sorted(Path(folder).glob("*/*.*"))
    head = LogisticRegression(max_iter=1000).fit(describe(paths)[:, 0], [p.parent.name for p in paths])
    np.savez(model, weights=head.coef_, bias=head.intercept_, classes=head.classes_)


def predict(model: str, folder: str) -> None:
    head, paths = np.load(model), sorted(filter(Path.is_file, Path(folder).rglob("*")))
    best = (describe(paths)[:, 0] @ head["weights"].T + head["bias"]).argmax(1)
    for path, label in zip(paths, head["classes"][best], strict=True):
        print(f"{path},{label}")


if __name__ == "__main__":
    {"train": train, "predict": predict}[sys.argv[1]](*sys.argv[2:])
