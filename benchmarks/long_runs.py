"""`predict` on many photos, under kills, and on a cluster.

python benchmarks/long_runs.py [listing] [kills] [cluster]
"""

import json
import subprocess
import sys
import tempfile
import time
import tracemalloc
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from fieldmark import read_unlabelled
from helpers.running import FIELDMARK, best_time, empty_cache, process, run_named, trained
from helpers.sets import DATA

MODEL, PHOTOS = trained("birds200"), sorted((DATA / "birds200").glob("*/*/*"))


@contextmanager
def workplace(count):
    """A folder with an empty cache, and the command that labels `count` photos into its out.csv."""
    with empty_cache() as folder:
        yield folder, [FIELDMARK, "predict", MODEL, *PHOTOS[:count], "-o", folder / "out.csv"]


def listing():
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


def kills(count=1000):
    with workplace(count) as (folder, predict):
        process(*predict)
        whole = (folder / "out.csv").read_bytes()
    with workplace(count) as (folder, predict):
        rows = []
        for moment in np.random.default_rng(0).uniform(0.2, 2, 20):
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
    run_named(listing, kills, cluster)
