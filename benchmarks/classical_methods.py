"""The classical methods on birds200 and the whole of Stanford Dogs, as in Yang et al.'s Tables 3 and 4.

    python benchmarks/classical_methods.py birds200|dogs [METHOD...]

It runs `fieldmark train` and `evaluate` as processes that start with an empty cache.
"""

import json
import sys

from helpers.running import FIELDMARK, RESULTS, empty_cache, print_processor_speed, process
from helpers.sets import DATA

METHODS = {
    "birds200": ("llc", "mkl", "forest", "portmanteau", "kdes-pyramid", "templates", "parts-classic"),
    "dogs": ("pyramid", "kdes-pyramid", "templates", "parts-classic"),
}


def measure(name, method):
    model = RESULTS / f"{name}-{method}.fieldmark"
    with empty_cache():
        training = process(FIELDMARK, "train", DATA / name, "-o", model, "--method", method)
        testing = process(FIELDMARK, "evaluate", model, DATA / name, "--json")
    found = json.loads(testing.out)
    print(
        f"{method} on {name}: {found['accuracy']:.1%}; trained in {training.seconds:.0f} s and "
        f"{training.gigabytes:.1f} GB; {found['photos'] / testing.seconds:.0f} photos a second; "
        f"{model.stat().st_size / 1e6:.0f} MB",
        flush=True,
    )


if __name__ == "__main__":
    print_processor_speed()
    for method in sys.argv[2:] or METHODS[sys.argv[1]]:
        measure(sys.argv[1], method)
