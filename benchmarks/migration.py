"""Whether an earlier release's models keep their answers. It needs that release's record from record_answers.py.

python benchmarks/migration.py RECORD
"""

import sys

import numpy as np

import fieldmark
from helpers.running import RESULTS
from helpers.sets import at_fifteen, labels


def main(record):
    for name in ("birds-uncropped", "leaves", "cars"):
        photos, then = at_fifteen(name)[1][::2], np.load(RESULTS / f"{record}-{name}.npz")
        now, before = fieldmark.load(RESULTS / f"{record}-{name}.fieldmark").predict(photos), then["label"][::2]
        ok, truth = then["status"][::2] == "ok", labels(photos)
        print(
            f"{name}: {np.sum((now == before)[ok])} of {ok.sum()} ok labels stay; "
            f"{np.sum(before == truth)} of {len(photos)} were right, and {np.sum(now == truth)} are",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1])
