"""Choosing and sketching the training photos that a model will remember."""

import io
from pathlib import Path

import numpy as np

from fieldmark.core.arrays import as_float32, flat
from fieldmark.core.paging import take
from fieldmark.core.pca import principal_axes
from fieldmark.core.sampling import stratified_sample
from fieldmark.core.scratch import in_strips
from fieldmark.core.threads import thread_map
from fieldmark.core.types import Array
from fieldmark.model.examples import THUMBNAIL, Examples
from fieldmark.model.photo_folders import private_names
from fieldmark.photos.decode import decode
from fieldmark.photos.photo import Photo
from fieldmark.run.runner import Runner
from fieldmark.training.encoded_set import EncodedSet

SKETCH = 32
"""Axes for each region: enough to find a similar part, in 32 bytes."""
AXES_FROM = 300
"""So few axes settle on this many photos."""
MOST = 25_000
"""Of more training photos than this, an even sample are examples."""


def _names(photos: list[Photo]) -> tuple[list[str | None], Array, list[Path | None]]:
    """Each photo's path below a folder, which of the folders that is, and the folders."""
    places = private_names(photos)
    numbers = {folder: i for i, folder in enumerate(sorted({place[0] for place in places if place}))}
    folder_of = np.array([numbers[place[0]] if place else -1 for place in places])
    return [place[1] if place else None for place in places], folder_of, [*numbers]


def choose_examples(data: EncodedSet, labels: Array, seed: int, thumbnails: Runner | None = None) -> Examples:
    """With a runner for `thumbnails`, those are embedded."""
    kept = stratified_sample(labels, MOST, seed)
    names, folder_of, folders = _names(photos := [data.photos[row] for row in kept])
    sample = take(flat(data.vectors), np.linspace(0, len(labels) - 1, min(len(labels), 2 * AXES_FROM)).astype(int))
    means = sample.mean(axis=0, dtype=np.float32)
    sample = sample[:: -(-len(sample) // AXES_FROM)]
    axes = thread_map(lambda k: principal_axes(as_float32(sample[:, k]) - means[k], SKETCH)[0], range(len(means)))
    examples = Examples(
        names,
        folder_of,
        [data.frames[row].digest for row in np.r_[kept, np.setdiff1d(np.arange(len(labels)), kept)]],
        labels[kept],
        np.array([data.frames[row].box for row in kept]),
        np.stack([data.regions[row].visible_boxes for row in kept]).astype(np.float16),
        means,
        np.stack(axes).astype(np.float16),
        np.zeros(0),
        data.groups[kept],
        folders=folders,
    )
    examples.sketches = in_strips(
        lambda rows: np.rint(127 * examples.sketch(take(data.vectors, rows))).astype(np.int8), kept, 128
    )
    if thumbnails:
        files = list(thumbnails.map(thumbnail, photos, "Making thumbnails"))
        examples.thumbnails = np.frombuffer(b"".join(files), np.uint8)
        examples.thumbnail_ends = np.cumsum([0, *map(len, files)])
    return examples


def thumbnail(photo: Photo) -> bytes:
    """A small JPEG of the photo's box, with none of its metadata."""
    image, file = decode(photo, THUMBNAIL).image, io.BytesIO()
    image.thumbnail((THUMBNAIL, THUMBNAIL))
    image.save(file, "JPEG", quality=80)
    return file.getvalue()
