"""Search: mean average precision, each test photo a query among the others, and a query's time on 100,000 rows."""

import numpy as np

from fieldmark import Recognizer, index, load, read_labelled
from fieldmark.core.arrays import unit
from fieldmark.tasks.search.index import Index
from helpers.probe import class_tokens
from helpers.running import best_time, trained
from helpers.sets import DATA, at_fifteen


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


def main():
    birds, scenes = DATA / "birds200" / "test", DATA / "scene15"
    print("| Features | mAP, % | Query, ms: whole / by part |\n|---|---|---|")
    measure("`birds200`, a `parts` model", index(birds, load(trained("birds200"))), 1)
    measure("`birds200`, no model", index(birds))
    train, test = at_fifteen("birds200")
    tokens = unit(class_tokens(train + test, "class-tokens-birds200")[len(train) :])
    precision = mean_average_precision(tokens @ tokens.T, [photo.name for photo in test])
    print(f"| `birds200`, cosine of the publisher's float32 class token | {precision:.1f} | |", flush=True)
    measure("`scene15`, a `pyramid` model", index(scenes / "test", Recognizer("pyramid").fit(read_labelled(scenes))), 1)


if __name__ == "__main__":
    main()
