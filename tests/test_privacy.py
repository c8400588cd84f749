"""Nothing leaves the machine, and a model file names nobody."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from pictures import write_classes

import fieldmark
from fieldmark.model.photo_folders import top_folders

WATCHED = """
import os, sys

def watch(event, details):
    assert event not in ("socket.connect", "socket.getaddrinfo", "socket.sendto"), details
    if event == "import" and details[0] == "onnxruntime":
        assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"

sys.addaudithook(watch)
from fieldmark.cli.app import run
photos, backbone = sys.argv[1:]
assert run(["train", photos, "-o", "m", "--backbone", backbone]) == run(["evaluate", "m", photos]) == 0
"""


def test_a_run_contacts_nobody_and_leaves_no_device_id(shapes, backbone, tmp_path):
    """ONNX Runtime's own sockets are not Python's; it writes its device id before it opens any."""
    kept = {name: value for name, value in os.environ.items() if name.startswith("FIELDMARK") or name == "PATH"}
    subprocess.run(
        [sys.executable, "-c", WATCHED, shapes, backbone], env=kept | {"HOME": str(tmp_path)}, cwd=tmp_path, check=True
    )
    left = [
        path for path in tmp_path.rglob("*") if path.is_file() and "fieldmark" not in path.relative_to(tmp_path).parts
    ]
    assert left == [tmp_path / "m"]


@pytest.mark.skipif(os.name == "nt", reason="these are POSIX paths")
@pytest.mark.parametrize("card", ["/media/ann/card", "/home/bob/birds", "/Volumes/card"])
def test_names_start_below_any_folder_that_tells_whose_they_are(card):
    tops = [Path("/home/ann/photos"), Path(card)]
    expected = {top / name: top for top in tops for name in "ab"}
    assert top_folders(list(expected)) == expected


def test_photos_from_two_places_name_no_user_and_are_found_again(cli, quick, tmp_path, monkeypatch):
    monkeypatch.setenv("LOGNAME", "ann-the-user")
    sources = [tmp_path / "home/ann-the-user/photos", tmp_path / "media/ann-the-user/card"]
    for seed, source in enumerate(sources):
        write_classes(source, {"a": 3, "b": 3}, seed)
    cli("train", *sources, "-o", path := sources[0].parent / "m", *quick)
    with zipfile.ZipFile(path) as archive:
        assert b"ann-the-user" not in archive.read("model.json")
    assert all(fieldmark.load(path).predictor_.examples.picture(row) for row in range(12))
