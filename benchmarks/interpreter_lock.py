"""How much of its time `predict` holds Python's lock, which would keep it from using many cores."""

import re
import subprocess
import tempfile
from pathlib import Path

from helpers.running import FIELDMARK, trained
from helpers.sets import at_fifteen, at_most

PHOTOS = 300


def main(name="birds200", rate=250):
    """py-spy counts the moments at which any thread holds the interpreter's lock, once the command is answering."""
    photos = [photo.path for photo in at_most(at_fifteen(name)[1], PHOTOS)]
    with tempfile.NamedTemporaryFile("r") as stacks:
        spy = [FIELDMARK.with_name("py-spy"), "record", "--format=raw", f"--rate={rate}", "--nonblocking"]
        counts = []
        for only in (["--gil"], []):
            subprocess.run(
                [*spy, *only, "-o", stacks.name, "--", FIELDMARK, "predict", trained(name), *photos],
                capture_output=True,
            )
            lines = [line for line in Path(stacks.name).read_text().splitlines() if "importlib" not in line]
            counts.append(sum(int(line.split()[-1]) for line in lines if re.search("print_answers|_worker", line)))
    print(
        f"The lock is held in {counts[0]} samples, of {counts[1]} in which a thread works: {counts[0] / counts[1]:.1%}"
    )


if __name__ == "__main__":
    main()
