"""Search: mean average precision, each test photo a query among the others, and a query's time on 100,000 rows.

It needs the birds200 model that table3.py leaves.
"""

import numpy as np
from common import DATA, best_time, trained

from fieldmark import Recognizer, index, load, read_labelled
from fieldmark.core.arrays import unit
from fieldmark.methods import configured
from fieldmark.tasks.search.index import Index


def mean_average_precision(scores, paths):
    labels = np.unique([path.split("/")[-2] for path in paths], return_inverse=True)[1]
    np.fill_diagonal(scores, -np.inf)
    relevant = (labels[np.argsort(-scores, axis=1)] == labels[:, None])[:, :-1]
    precision = relevant.cumsum(axis=1) / np.arange(1, len(labels))
    return 100 * np.mean((precision * relevant).sum(axis=1) / np.maximum(relevant.sum(axis=1), 1))


def measure(name, found, region=None):
    scorer = found.space.scorer(found.rows, None)
    precision = mean_average_precision(np.stack([scorer(row) for row in found.rows]), found.paths)
    rows = np.arange(100_000) % len(found.rows)
    large = Index(found.space, [found.paths[row] for row in rows], found.rows[rows], found.boxes[rows])
    times = [1000 * best_time(lambda k=k: large.nearest(found.rows[0], k)) for k in dict.fromkeys([None, region])]
    print(f"| {name} | {precision:.1f} | {' / '.join(f'{time:.0f}' for time in times)} |", flush=True)


birds, scenes = DATA / "birds200" / "test", DATA / "scene15"
print("| Features | mAP, % | Query, ms: whole / by part |\n|---|---|---|")
measure("`birds200`, a `parts` model", index(birds, load(trained("birds200"))), 1)
measure("`birds200`, no model", index(birds))

probe = Recognizer("probe")
photos = read_labelled(birds.parent, "test")
tokens = unit(
    np.stack(
        [
            found.vectors[0]
            for found in configured(probe.method, probe.settings).extractor.extract(photos, probe.runner, "")
        ]
    )
)
precision = mean_average_precision(tokens @ tokens.T, [photo.name for photo in photos])
print(f"| `birds200`, cosine of the publisher's float32 class token | {precision:.1f} | |", flush=True)
measure("`scene15`, a `pyramid` model", index(scenes / "test", Recognizer("pyramid").fit(read_labelled(scenes))), 1)
