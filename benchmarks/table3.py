"""The paper's Table 3, on birds200, through the command and from an empty cache.

python benchmarks/table3.py [METHOD...]
"""

import os
import sys
import tempfile

from common import DATA, RESULTS
from paper import BIRDS, COMMAND_HEADER, by_command

PUBLISHED = {
    "llc": 18.0,
    "mkl": 19.0,
    "forest": 19.2,
    "portmanteau": 22.4,
    "kdes-pyramid": 26.4,
    "templates": 28.2,
    "parts-classic": "",
    "parts": "",
}

print(f"{BIRDS}\n\n{COMMAND_HEADER}")
for method in sys.argv[1:] or PUBLISHED:
    with tempfile.TemporaryDirectory(dir=RESULTS) as os.environ["FIELDMARK_CACHE"]:
        print(f"| `{method}` | {PUBLISHED[method]} | {by_command(DATA / 'birds200', method)} |", flush=True)
