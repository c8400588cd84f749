"""The classical methods on birds200, as in Yang et al.'s Table 3: accuracy, time, memory and size.

python benchmarks/classical_birds.py [METHOD...]
"""

import sys

from helpers.scoring import by_command

METHODS = ("llc", "mkl", "forest", "portmanteau", "kdes-pyramid", "templates", "parts-classic")

if __name__ == "__main__":
    for method in sys.argv[1:] or METHODS:
        print(by_command("birds200", method), flush=True)
