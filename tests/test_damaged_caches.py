"""Whatever is damaged in a cache is computed or fetched again, and changes no answer."""

import hashlib
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from manual import PAGES

from fieldmark.core.trees import fingerprint
from fieldmark.describe.backbone import weights
from fieldmark.run.graphs import open_graph
from fieldmark.run.store import Shelf


@pytest.fixture
def caches(tmp_path, monkeypatch):
    for name in ("FIELDMARK_CACHE", "FIELDMARK_WEIGHTS"):
        monkeypatch.setenv(name, str(tmp_path / "caches"))
    return tmp_path / "caches"


def zero_a_block(path):
    data = bytearray(path.read_bytes())
    start, length = len(data) // 2, min(4096, -(-len(data) // 4))
    data[start : start + length] = bytes(length)
    path.write_bytes(data)


def test_no_damage_to_an_entry_goes_unnoticed(caches, rng):
    """Features, search indexes and unfinished training are all entries of a shelf."""
    shelf, tree = Shelf("any", 1e9), {"name": "fox", "count": 12, "vectors": rng.random((3, 4)), "none": np.ones(0)}
    shelf.put("key", tree)
    path = shelf.file("key")
    whole = path.read_bytes()
    assert fingerprint(shelf.get("key")) == fingerprint(tree)
    for i, byte in enumerate(whole):
        for damaged in (whole[:i], whole[:i] + bytes([byte ^ 1]) + whole[i + 1 :], whole[:i].ljust(len(whole), b"\0")):
            path.write_bytes(damaged)
            found = shelf.get("key")
            assert found is None or fingerprint(found) == fingerprint(tree)


def test_a_compiled_graph_with_damaged_weights_is_compiled_again(caches, rng):
    matrix, picture, traces = rng.random((3, 9000), np.float32), np.ones((1, 1, 3), np.uint8), []

    def function(image):
        traces.append(image)
        return {"y": image.astype(np.float32) @ matrix}

    open_graph("key", function, "cpu")
    zero_a_block(max(caches.rglob("*.*"), key=lambda path: path.stat().st_size))
    for _ in range(2):
        assert open_graph("key", function, "cpu")(picture)["y"] == pytest.approx(picture @ matrix)
    assert len(traces) == 2


@pytest.mark.parametrize("name", ["float32*", "depth*"])
def test_damaged_converted_weights_are_converted_again(caches, backbone, name):
    def contents():
        return weights.depth(str(backbone), "float32"), fingerprint(weights.converted(str(backbone), "float32"))

    before = contents()
    zero_a_block(next(caches.rglob(name)))
    assert contents() == before


@contextmanager
def serving(reply):
    """A server of this test's own. `reply` gives the status, headers and body for a path."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = reply(self.path)
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def convert_from_hub(backbone, home, blocked=False):
    """From a stand-in for the hub, which like the real one sends for the weights elsewhere."""
    files = {name: (backbone / name).read_bytes() for name in weights.FILES}
    checksum, revision = hashlib.sha256(files["model.safetensors"]).hexdigest(), "1" * 40

    def hub(path):
        name = path.rpartition("/")[2]
        headers = {"X-Repo-Commit": revision, "ETag": hashlib.sha256(files[name]).hexdigest()}
        if name == "config.json":
            return 200, headers, files[name]
        linked = {"X-Linked-Etag": checksum, "X-Linked-Size": len(files[name])}
        return 302, headers | linked | {"Location": f"http://localhost:{storage}/file"}, b""

    code = f"""if True:
        from fieldmark.core.trees import fingerprint
        from fieldmark.describe.backbone import weights
        weights.PUBLISHED["tiny/one"] = weights.Release({revision!r}, {checksum!r})
        print(fingerprint(weights.converted("tiny/one", "float32")))"""
    reply = (403, {}, b"Blocked") if blocked else (200, {}, files["model.safetensors"])
    with serving(lambda _: reply) as storage, serving(hub) as port:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        environment |= {"HF_HOME": str(home), "HF_ENDPOINT": f"http://127.0.0.1:{port}", "no_proxy": "*"}
        done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    return done, f"localhost:{storage}"


def test_a_damaged_download_is_fetched_again(caches, backbone, tmp_path):
    first, _ = convert_from_hub(backbone, tmp_path / "hub")
    assert first.returncode == 0, first.stderr
    for name in weights.FILES:
        zero_a_block(next(tmp_path.glob(f"hub/**/snapshots/*/{name}")))
        next(caches.rglob("float32*")).unlink()
        again, _ = convert_from_hub(backbone, tmp_path / "hub")
        assert again.stdout == first.stdout, again.stderr


def test_a_blocked_download_names_the_host_that_failed_and_all_that_the_manual_lists(caches, backbone, tmp_path):
    done, storage = convert_from_hub(backbone, tmp_path / "hub", blocked=True)
    message = done.stderr.splitlines()[-1]
    assert f"{storage} answered with status 403" in message and "127.0.0.1" not in message, done.stderr
    hosts = [word.strip(".,") for word in message.split() if ".hf.co" in word]
    assert "cas-server.xethub.hf.co" in hosts and all(f"`{host}`" in PAGES["docs/reference/files.md"] for host in hosts)
