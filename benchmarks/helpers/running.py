"""Where results go, and running and timing things."""

import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

HERE = Path(__file__).parents[1]
PEERS, RESULTS = HERE / "peers", HERE / "results"
RESULTS.mkdir(exist_ok=True)
os.environ["FIELDMARK_CACHE"] = str(RESULTS / "cache")
FIELDMARK = Path(sys.executable).with_name("fieldmark")


def run_named(*parts: Callable[[], object]) -> None:
    """Run the parts that the command line names, or all of them."""
    sys.stdout.reconfigure(line_buffering=True)
    by_name = {part.__name__: part for part in parts}
    if unknown := set(sys.argv[1:]) - by_name.keys():
        sys.exit(f"There is no part {unknown.pop()}; choose from {', '.join(by_name)}.")
    for name in sys.argv[1:] or by_name:
        by_name[name]()


def trained(name: str) -> Path:
    """The default method's model of a set, which `record_answers.py new` leaves."""
    return RESULTS / f"new-{name}.fieldmark"


@contextmanager
def empty_cache() -> Iterator[Path]:
    """A new folder, which holds the feature cache of this process and its children meanwhile."""
    with tempfile.TemporaryDirectory(dir=RESULTS) as folder, patch.dict(os.environ, FIELDMARK_CACHE=f"{folder}/cache"):
        yield Path(folder)


def seconds_for(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_time(work: Callable[[], object], repeats: int = 5) -> float:
    """The shortest of several runs, in seconds, after one to warm up."""
    work()
    return min(seconds_for(work) for _ in range(repeats))


def print_processor_speed() -> None:
    square = np.ones((2000, 2000), np.float32)
    print(f"A float32 matrix product: {2 * 2000**3 / best_time(lambda: square @ square) / 1e9:.0f} GFLOP/s")


def limit_memory(gigabytes: float) -> None:
    """As `ulimit -v`, for this process and its children."""
    resource.setrlimit(resource.RLIMIT_AS, (round(gigabytes * 1e9),) * 2)


class Finished(NamedTuple):
    seconds: float
    gigabytes: float
    """The peak of resident memory."""
    out: str


def process(*command: object) -> Finished:
    """Run a whole process."""
    with tempfile.TemporaryFile("w+") as out:
        start = time.perf_counter()
        child = subprocess.Popen([str(word) for word in command], stdout=out)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            raise subprocess.CalledProcessError(status, command[:5])
        out.seek(0)
        return Finished(seconds, usage.ru_maxrss / 1e6, out.read())


@contextmanager
def serving(*words: object) -> Iterator[str]:
    """The address that `fieldmark serve` or `label` prints, for as long as it runs."""
    with subprocess.Popen([FIELDMARK, *map(str, words), "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.kill()


def in_own_process(function: Callable[[int], object], argument: int) -> Finished:
    """Run a function of the running script, so that its memory is measured alone."""
    code = f"from {Path(sys.argv[0]).stem} import {function.__name__} as run; run({argument})"
    return process(sys.executable, "-c", f"import sys; sys.path.insert(0, {str(HERE)!r}); {code}")
