"""`predict` on many photos, under kills, and on a cluster. It needs the birds200 model that answers.py leaves.

python benchmarks/long_runs.py [growth] [kills] [cluster]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from common import DATA, FIELDMARK, best_time, process, trained

from fieldmark import read_unlabelled

MODEL, PHOTOS = trained("birds200"), sorted((DATA / "birds200").glob("*/*/*"))


@contextmanager
def workplace(count):
    """A folder with an empty cache, and the command that labels `count` photos into its out.csv."""
    with tempfile.TemporaryDirectory() as name:
        os.environ["FIELDMARK_CACHE"] = f"{name}/cache"
        yield Path(name), [*FIELDMARK, "predict", MODEL, *PHOTOS[:count], "-o", f"{name}/out.csv"]


def growth():
    found = {}
    for count in (1, 600, 6000):
        with workplace(count) as (_, predict):
            found[count] = process(*predict)[:2]
    for count in (600, 6000):
        (seconds, memory), start = found[count], found[1][0]
        print(
            f"{count} photos: {1000 * seconds / count:.1f} ms each, or {1000 * (seconds - start) / count:.1f} without "
            f"the {start:.1f} s of starting; {memory:.3f} GB"
        )
    with tempfile.TemporaryDirectory() as name:
        for n in range(200_000):
            if n % 1000 == 0:
                (folder := Path(name, f"camera-{n // 1000:03}")).mkdir()
            (folder / f"IMG_{n:07}.JPG").touch()
        seconds = best_time(lambda: read_unlabelled(name), 1)
        tracemalloc.start()
        read_unlabelled(name)
        each = tracemalloc.get_traced_memory()[1] / 200_000
        tracemalloc.stop()
    print(f"Listing 200,000 files: {seconds:.1f} s, and {each:.0f} bytes each")


def kills(count=1300):
    with workplace(count) as (folder, predict):
        process(*predict)
        whole = (folder / "out.csv").read_bytes()
    with workplace(count) as (folder, predict):
        rows = []
        for moment in np.random.default_rng(0).uniform(0.2, 4.5, 20):
            with suppress(subprocess.TimeoutExpired):
                subprocess.run(predict, timeout=moment, capture_output=True, check=True)
                sys.exit("It finished before the twentieth kill; use more photos.")
            rows.append((folder / "out.csv").read_bytes().count(b"\n") if (folder / "out.csv").exists() else 0)
        process(*predict)
        same = (folder / "out.csv").read_bytes() == whole
    print(f"Killed at {rows} lines; the file is the same: {same}")


@contextmanager
def dask(folder):
    file, quiet = folder / "scheduler.json", {"stderr": subprocess.DEVNULL}
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    start = [sys.executable, "-m", "dask"]
    processes = [subprocess.Popen([*start, "scheduler", "--port", "0", *local], **quiet)]
    processes += [subprocess.Popen([*start, "worker", "--nthreads=1", "--no-nanny", *local], **quiet) for _ in range(2)]
    try:
        time.sleep(5)
        yield json.loads(file.read_text())["address"], processes[1]
    finally:
        for each in processes:
            each.kill()


def cluster(count=1500):
    with workplace(count) as (folder, predict):
        here, whole = process(*predict)[0], (folder / "out.csv").read_bytes()
    with workplace(count) as (folder, predict), dask(folder) as (address, worker):
        there, same = process(*predict, "--cluster", address)[0], (folder / "out.csv").read_bytes() == whole
        print(
            f"{count} photos: {here:.1f} s here, {there:.1f} s on two workers ({there / here - 1:+.0%}); same: {same}"
        )
        (folder / "out.csv").unlink()
        run = subprocess.Popen([*predict, "--cluster", address])
        while not (folder / "out.csv").exists() or (folder / "out.csv").stat().st_size < len(whole) / 3:
            time.sleep(0.01)
        worker.kill()
        print(f"With a worker killed: status {run.wait()}; same: {(folder / 'out.csv').read_bytes() == whole}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("growth", "kills", "cluster"):
        {"growth": growth, "kills": kills, "cluster": cluster}[name]()
