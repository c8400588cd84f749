"""Kills, full disks, two runs at once, a cluster and a GPU."""

import errno
import json
import os
import shutil
import socket
import subprocess
import threading
import time
from collections import namedtuple

import numpy as np
import onnxruntime
import pytest
from pictures import specimen
from sklearn.base import clone

import fieldmark
from fieldmark.formats.safekeeping import claimed
from fieldmark.formats.tables.answer_file import AnswerFile
from fieldmark.graph.session import PROVIDERS
from fieldmark.run import cluster
from fieldmark.run.store import Shelf


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("survey"), np.random.default_rng(0)
    for n in range(400):
        specimen(n % 3, rng).save(folder / f"{n:03}.jpg")
    return folder


def rows_in(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0


def wait_for(condition):
    end = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.005)


def test_a_killed_run_is_finished_and_keeps_others_out_while_it_lives(cli, start, model, survey, tmp_path):
    cli("predict", model, survey, "-o", whole := tmp_path / "whole.csv")
    process = start("fieldmark", "predict", model, survey, "-o", out := tmp_path / "out.csv", stderr=subprocess.DEVNULL)
    wait_for(lambda: rows_in(out) > 10)
    process.kill()
    process.wait()
    with claimed(out):
        assert cli("predict", model, survey, "-o", out, "--overwrite").refused("Another run")
    assert "already answers" in cli("predict", model, survey, "-o", out).err
    assert out.read_bytes() == whole.read_bytes() and sorted(tmp_path.iterdir()) == [out, whole]


def test_after_a_full_disk_each_box_has_one_row(cli, model, survey, tmp_path, monkeypatch):
    boxes = [[0, 0, 0.9, 0.9], [0.1, 0.1, 1.2, 0.8], [2, 2, 0.1, 0.1]]
    detections = [{"category": "1", "conf": 0.9, "bbox": box} for box in boxes]
    frames = [{"file": str(survey / f"00{n}.jpg"), "detections": detections[: n % 4]} for n in range(8)]
    (found := tmp_path / "found.json").write_text(json.dumps({"images": frames}))
    cli("predict", model, found, "-o", whole := tmp_path / "whole.csv")
    out, sync = tmp_path / "out.csv", os.fsync

    def until_full(descriptor):
        if rows_in(out) > room:
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    monkeypatch.setattr(AnswerFile, "due", True)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", until_full)
        for room in range(1, 13, 2):
            assert cli("predict", model, found, "-o", out).refused("no room", "again") and rows_in(out) > room
    assert cli("predict", model, found, "-o", out).status == 0 and out.read_bytes() == whole.read_bytes()
    assert not list(tmp_path.glob("*.old*"))


def test_the_cache_leaves_a_nearly_full_disk_alone_and_clears_dead_drafts(tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDMARK_CACHE", str(tmp_path))
    shelf = Shelf("", 10**6, max_age=100, folders=1)
    shelf.put("aged", {})
    old, new, aged = *(tmp_path / f"00/.{letter * 32}.part" for letter in "ab"), next(tmp_path.glob("00/*"))
    old.touch(), new.touch(), os.utime(old, (0, 0)), os.utime(aged, (0, 0))
    Shelf("", 10**6, max_age=100, folders=1).put("fresh", {"x": 1})
    assert not old.exists() and new.exists() and not shelf.holds("aged") and shelf.get("fresh")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: namedtuple("usage", "free")(10**8))
    shelf.put("abcd", {"x": np.zeros(9)})
    assert shelf.get("abcd") is None


def test_two_runs_can_share_a_cache_that_keeps_overflowing(tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDMARK_CACHE", str(tmp_path))
    wrong = []

    def run():
        cache = Shelf("", 20_000, folders=1)
        for n in range(300):
            cache.put(f"ab{n % 40}", {"x": np.full(200, n % 40)})
            wrong.extend(n for entry in [cache.get(f"ab{n % 37}")] if entry and entry["x"].tolist() != [n % 37] * 200)

    threads = [threading.Thread(target=run) for _ in range(2)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    assert not wrong and 0 < sum(path.stat().st_size for path in tmp_path.glob("00/*")) <= 25_000


@pytest.fixture(scope="module")
def dask(start, tmp_path_factory):
    """A scheduler's address and its two worker processes, which run in a folder of their own."""
    folder = tmp_path_factory.mktemp("dask")
    options, file = {"cwd": folder, "stderr": subprocess.DEVNULL}, folder / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    processes = [start("dask", "scheduler", "--port", 0, *local, **options)]
    wait_for(lambda: file.exists() and file.read_text().endswith("}"))
    processes += [start("dask", "worker", "--nthreads", 1, "--no-nanny", *local, **options) for _ in range(2)]
    with cluster.connect(address := json.loads(file.read_text())["address"]) as client:
        client.wait_for_workers(2, timeout=120)
    yield address, processes[1:]
    for process in processes:
        process.kill()


def test_a_cluster_gives_the_local_answers(cli, dask, model, shapes, quick, tmp_path, monkeypatch):
    monkeypatch.chdir(shapes)
    assert cli("predict", model, "test", "--cluster", dask[0]).out == cli("predict", model, "test").out
    assert cli("train", ".", "-o", tmp_path / "m", *quick, "--cluster", dask[0]).status == 0
    there, here = (
        fieldmark.load(file).predict_proba(fieldmark.read_unlabelled("test")) for file in (tmp_path / "m", model)
    )
    np.testing.assert_allclose(there, here, atol=1e-3)
    with cluster.connect(dask[0]) as client:
        recognizer = clone(fieldmark.Recognizer("pyramid", settings={"words": 8}, cluster=client))
        assert recognizer.fit(fieldmark.read_labelled(".")).estimate_["accuracy"] > 0.7
        assert not any(
            "fieldmark" in str(names) for names in client.run(lambda dask_worker: list(dask_worker.plugins)).values()
        )


def test_a_replaced_photo_is_answered_again_by_workers_in_another_folder(cli, dask, model, rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for kind, label in enumerate("ab"):
        specimen(kind, rng).save("photo.png")
        assert cli("predict", model, "photo.png", "-o", "out.jsonl", "--cluster", dask[0]).status == 0
        assert json.loads((tmp_path / "out.jsonl").read_text())["label"] == label


def test_a_worker_that_cannot_see_the_photos_stops_the_run(cli, dask, model, shapes, monkeypatch):
    monkeypatch.setattr(cluster, "_portable", lambda photo: (fieldmark.Photo("/absent/1.jpg"), True))
    assert cli("predict", model, shapes / "test", "--cluster", dask[0]).refused("same paths")


def test_no_answer_is_lost_with_a_worker(dask, model, survey):
    photos, recognizer = fieldmark.read_unlabelled(survey), fieldmark.load(model)
    expected, found = recognizer.predict_proba(photos), []
    for answer in recognizer.set_params(cluster=dask[0]).answers(photos):
        found.append(answer.probabilities)
        if len(found) == 30:
            dask[1][0].kill()
    assert np.array_equal(found, expected)


def test_an_unreachable_scheduler_is_an_error_that_replaces_nothing(cli, model, shapes, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "TIMEOUT", 0.3)
    (out := tmp_path / "out.csv").write_text("mine")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{unused.getsockname()[1]}", "nonsense://", ""):
            assert cli("predict", model, shapes, "-o", out, "--overwrite", "--cluster", address).refused("scheduler")
    assert out.read_text() == "mine"


@pytest.mark.skipif(PROVIDERS["cuda"] in onnxruntime.get_available_providers(), reason="there may be a GPU")
def test_a_device_that_is_not_there_is_an_error(cli, model, shapes, backbone, tmp_path):
    train = ["train", shapes, "-o", tmp_path / "m", "--backbone", backbone]
    assert cli(*train, "--device", "cuda").refused("GPU build") and cli(*train, "--device", "tpu").refused(
        "cpu or cuda"
    )
    assert cli(*train).status == 0
    (out := tmp_path / "out.csv").write_text("mine")
    assert cli("predict", tmp_path / "m", shapes, "--device", "cuda", "-o", out, "--overwrite").refused("GPU build")
    assert cli("predict", model, shapes, "--device", "cuda").refused("no backbone") and out.read_text() == "mine"
