"""What the benchmarks share: where the data lie, timing, and intervals."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

DATA = Path(os.environ.get("FIELDMARK_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
RESULTS = Path(__file__).parent / "results"
RESULTS.mkdir(exist_ok=True)
CACHE = RESULTS / "cache"
os.environ["FIELDMARK_CACHE"] = str(CACHE)
FIELDMARK = [Path(sys.executable).with_name("fieldmark")]
PEER = [sys.executable, Path(__file__).with_name("peer.py")]


def trained(name: str) -> Path:
    """The default method's model of a set, which `answers.py new` leaves."""
    return RESULTS / f"new-{name}.fieldmark"


def best_time(work: Callable[[], object], repeats: int = 5) -> float:
    """The shortest of several runs, in seconds, after one to warm up."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def process(*command: object) -> tuple[float, float, str]:
    """Seconds, peak memory in GB and standard output of a whole process."""
    with tempfile.TemporaryFile("w+") as out:
        start = time.perf_counter()
        child = subprocess.Popen([str(word) for word in command], stdout=out)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            sys.exit(f"Failed: {command}")
        out.seek(0)
        return seconds, usage.ru_maxrss / 1e6, out.read()


def paired(right: np.ndarray, other: np.ndarray) -> str:
    """The difference between two methods' accuracies on the same photos, with its 95% interval."""
    difference = 100 * (right.astype(float) - other)
    mean, reach = difference.mean(), 1.96 * difference.std(ddof=1) / np.sqrt(len(difference))
    return f"{mean:+.1f} ({mean - reach:+.1f} to {mean + reach:+.1f})"
